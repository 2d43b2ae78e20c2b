"""The table of models: those of the library, and one for each file in the project's `models/` folder."""

import ast
import importlib
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from maxcosine.errors import InputError

OWN = "models."
LIBRARY_PROJECT = Path(__file__).parents[3]
"""The project whose `src` the user put on PYTHONPATH, if any. Code is never taken from the current folder."""
Base = TypeVar("Base")


@dataclass(frozen=True)
class Traits:
    """What a model declares about itself, as attributes of the same names. Members and exports store it."""

    alignment: Literal["static", "learned"] | None = None
    """The matches that it decides from, if any: the match stage's, or those of its own `align`."""
    reads_positions: bool = True
    """False if it reads only a match's vector, so that a tie between equal vectors does not matter."""

    @classmethod
    def of(cls, model: object) -> "Traits":
        """A layer or a method that happens to have a trait's name declares nothing."""
        alignment: Any = getattr(model, "alignment", None)
        known = isinstance(alignment, str) and alignment in ("static", "learned")
        return cls(alignment if known else None, getattr(model, "reads_positions", True) is not False)


@dataclass(frozen=True)
class Entry:
    title: str
    location: str
    """`module.Class` inside `maxcosine.models`, or `models.NAME` for a project's own file.

    It is imported on demand, so that params load without torch.
    """
    options: dict[str, Any] = field(default_factory=dict)
    space: Literal["single", "both"] = "single"
    """Whether the model reads one library of word vectors or both, fused."""
    project: Path | None = None
    """The project whose `models/` folder holds it. None for one of the library's."""

    @property
    def module(self) -> str:
        return self.location if self.project else f"maxcosine.models.{self.location.rpartition('.')[0]}"

    def load(self, base: type[Base]) -> type[Base]:
        """Import the model's class, which extends `base`."""
        if not self.project:
            return getattr(importlib.import_module(self.module), self.location.rpartition(".")[2])
        if str(self.project) not in sys.path:
            sys.path.insert(0, str(self.project))
        names, file = vars(importlib.import_module(self.module)), self.module.replace(".", "/") + ".py"
        if (names.get("SPACE", "single"), names.get("OPTIONS", {})) != (self.space, self.options):
            raise InputError(
                f"{file} must give SPACE and OPTIONS as plain values, as in OPTIONS = {{'depth': 2}}."
            )
        classes = [c for c in names.values() if isinstance(c, type) and issubclass(c, base)]
        own = [names["MODEL"]] if "MODEL" in names else [c for c in classes if c.__module__ == self.module]
        if len(own) != 1:
            raise InputError(f"{file} must define one subclass of Model, or name one as MODEL.")
        return own[0]


PLUS_PARTS = ("context", "words", "rich", "lexical", "compose")

MODELS = {
    "base": Entry("MaxCosine-LSTM", "maxcosine.MaxCosine"),
    "biEmb": Entry("MaxCosine-LSTM-biEmb", "maxcosine.MaxCosine", space="both"),
    "biWay": Entry("MaxCosine-LSTM-biWay", "maxcosine.MaxCosine", {"bi_way": True}),
    "biEmb-biWay": Entry("MaxCosine-LSTM-biEmb-biWay", "maxcosine.MaxCosine", {"bi_way": True}, "both"),
    "separate": Entry("Separate-LSTM", "separate.Separate"),
    "sequential": Entry("Sequential-LSTM", "conditional.Sequential"),
    "attention": Entry("Attention-LSTM", "conditional.Attention"),
    "word-by-word": Entry("Word-by-Word Attention-LSTM", "conditional.WordByWord"),
    "mlstm": Entry("mLSTM with word embedding", "mlstm.MatchLSTM"),
    "hypothesis-only": Entry("Hypothesis only", "maxcosine.MaxCosine", {"matched": False}),
    "random-match": Entry("MaxCosine-LSTM with a random match", "other_matches.RandomMatch"),
    "soft-match": Entry("MaxCosine-LSTM with a soft match", "other_matches.SoftMatch"),
    "esim": Entry("ESIM", "esim.ESIM"),
    "plus": Entry("MaxCosine-plus", "plus.Plus"),
    "plus-learned": Entry("MaxCosine-plus, learned match", "plus_learned.PlusLearned"),
    **{
        f"plus-no-{part}": Entry(f"MaxCosine-plus, no {part}", "plus.Plus", {part: False})
        for part in PLUS_PARTS
    },
    **{
        f"plus-learned-no-{part}": Entry(
            f"MaxCosine-plus, learned match, no {part}", "plus_learned.PlusLearned", {part: False}
        )
        for part in PLUS_PARTS
    },
}

PAPER_VARIANTS = ("base", "biEmb", "biWay", "biEmb-biWay")
PAPER_BASELINES = ("separate", "sequential", "attention", "word-by-word", "mlstm")


def unstated_traits(model: str) -> Traits:
    """For a member or an export of format 1 or 2, which stored none."""
    if model in PAPER_VARIANTS:
        return Traits("static", reads_positions=False)
    whole = model.partition("-no-")[0]
    return {"plus": Traits("static"), "plus-learned": Traits("learned")}.get(whole, Traits())


def own_models(project: Path) -> dict[str, Entry]:
    """The entries for a project's `models/*.py`, read without running them. `_name.py` is not a model."""
    entries = {}
    for file in sorted(project.glob("models/[!_.]*.py")):
        try:
            tree = ast.parse(file.read_bytes())
            stated = {
                name: ast.literal_eval(node.value)
                for node in tree.body
                if isinstance(node, ast.Assign)
                and (name := ast.unparse(node.targets[0])) in ("SPACE", "OPTIONS")
            }
        except (SyntaxError, ValueError):  # reported with its line when this model is used, and only then
            tree, stated = ast.Module([], []), {}
        title = (ast.get_docstring(tree) or file.stem).splitlines()[0].rstrip(".")
        options, space = stated.get("OPTIONS", {}), stated.get("SPACE", "single")
        entries[file.stem] = Entry(title, OWN + file.stem, options, space, project.absolute())
    return entries


def use_project(project: Path) -> set[str]:
    """Put this project's models in `MODELS`, in place of any other's. Nothing of theirs is run.

    Returns the files that are left out, since they have the name of one of the library's models.
    """
    for name in [name for name, entry in MODELS.items() if entry.project]:
        del MODELS[name]
    own = own_models(project)
    named_twice = own.keys() & MODELS.keys()
    MODELS.update({name: entry for name, entry in own.items() if name not in named_twice})
    return named_twice


def has_model(name: str) -> bool:
    """Whether the code of an export's model is here: in the library, or in the project that holds it."""
    if name not in MODELS and (LIBRARY_PROJECT / "dvc.yaml").is_file():
        use_project(LIBRARY_PROJECT)
    return name in MODELS
