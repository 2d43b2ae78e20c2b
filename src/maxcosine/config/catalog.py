"""The table of models: those of the library, and one for each file in the project's `models/` folder."""

import ast
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

PROJECT = Path(__file__).parents[3]
"""The project whose `src/maxcosine` this is. Code is never taken from the current folder."""
OWN = "models."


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

    @property
    def module(self) -> str:
        own = self.location.startswith(OWN)
        return self.location if own else f"maxcosine.models.{self.location.rpartition('.')[0]}"

    @property
    def reads_matches(self) -> Literal["static", "learned"] | None:
        """The alignment that this model is known to decide from, if any.

        "static" is the match stage's. A "learned" one differs by member, and comes from the model's `align`.
        """
        if self.location == "plus_learned.PlusLearned":
            return "learned"
        static = self.location in ("maxcosine.MaxCosine", "plus.Plus") and self.options.get("matched", True)
        return "static" if static else None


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
        entries[file.stem] = Entry(
            title, OWN + file.stem, stated.get("OPTIONS", {}), stated.get("SPACE", "single")
        )
    return entries


_OWN_MODELS = own_models(PROJECT) if (PROJECT / "dvc.yaml").is_file() else {}
NAMED_TWICE = _OWN_MODELS.keys() & MODELS.keys()
"""Files in `models/` that have the name of one of the library's models. No grid may list these."""
MODELS |= {name: entry for name, entry in _OWN_MODELS.items() if name not in MODELS}
