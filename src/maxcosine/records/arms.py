"""Which members belong together, and what each such group is called."""

import json
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from maxcosine.config.catalog import MODELS
from maxcosine.edits import PARTS
from maxcosine.errors import InputError
from maxcosine.members.record import Record
from maxcosine.records.inputs import Inputs, SplitOrigin, public
from maxcosine.records.provenance import Settings
from maxcosine.storage import Arrays, hashed

Item = TypeVar("Item")
MACHINE = "train.device", "train.threads", "train.precision"
"""These change only the rounding, so they may differ within an arm."""
STOPPING = "train.epochs", "train.patience"
"""Each dropout of an arm may have its own."""
BY_CONTENT = "sources.", "train.start_from", "corpus.seed"
"""These name an arm, but only what they led to splits one, so a file may have any name."""
OF_INPUTS = "sources", "corpus", "embed", "match", "train.start_from"
OF_MODELS = {"grid.variants", "grid.baselines"}
ORIGINAL = "original"
"""The value of a key such as `code.vectors` for the arm that keeps its plain name."""


@dataclass(frozen=True, eq=False)
class Scored:
    """A member's record with its answers."""

    run: Record
    probabilities: Arrays
    """(pairs, labels) by split. Empty if it diverged."""
    alignments: Arrays = field(default_factory=dict)
    folder: Path = Path()
    """Where it was read."""

    @classmethod
    def load(cls, folder: Path) -> "Scored":
        return cls(Record.load(folder), Record.probabilities(folder), Record.alignments(folder), folder)


@dataclass(frozen=True, eq=False)
class Arm:
    """A model with one set of params and code. Only members of one arm form an ensemble."""

    members: tuple[Scored, ...]
    average: str
    inputs: Inputs
    pairs: dict[str, SplitOrigin]
    """Train, dev, test and each evaluation set, as this arm tokenised them."""
    params: Settings = field(default_factory=dict)
    """Those that shaped its examples. Each member's record has its own `train` section."""
    edits: dict[str, str] = field(default_factory=dict)
    """The digest of each of `PARTS` that the user had edited."""
    swept: Settings = field(default_factory=dict)
    """The values that a sweep gave it."""
    values: Settings = field(default_factory=dict)
    """Its value for each key that is swept, or that tells two arms of some model apart."""
    label: str = ""
    """Those of `values` in which the arms of its own model differ, as text."""
    title: str = ""
    """What the user calls it. A report shows this in place of its label."""

    @property
    def model(self) -> str:
        return self.members[0].run.model

    @property
    def name(self) -> str:
        return f"{self.model} ({self.label})" if self.label else self.model

    @property
    def slug(self) -> str:
        """Its name as that of a file. The hash keeps apart names that differ only in what is left out."""
        if not self.label:
            return self.model
        words = re.sub(r"[^\w.-]+", "-", self.label, flags=re.ASCII)[:60].strip("-")
        return f"{self.model}+{words}+{hashed(self.label)[:6]}"

    @property
    def runs(self) -> tuple[Record, ...]:
        return tuple(member.run for member in self.members)

    @property
    def cells(self) -> list[list[Scored]]:
        """Its members at each dropout."""
        return grouped(self.members, lambda member: member.run.member.dropout)

    @cached_property
    def settings(self) -> Settings:
        """All its params. Where to run is as for the first member, and when to stop may be a list."""
        found = {f"train.{key}": value for key, value in asdict(self.runs[0].settings).items()}
        for key in STOPPING:
            if len(each := list(dict.fromkeys(_by_dropout(self, key).values()))) > 1:
                found[key] = each
        found["train.start_from"] = found["train.start_from"] and public(found["train.start_from"])
        return found | self.params | {"ensemble.average": self.average}

    @cached_property
    def numerics(self) -> str:
        return self.runs[0].numerics

    @property
    def edited(self) -> list[str]:
        """The parts of the library that were not as released. Released training has a version."""
        library = self.model in MODELS and not MODELS[self.model].project
        return [*self.edits, "training"] if library and not self.numerics.isdigit() else [*self.edits]

    @property
    def examples(self) -> str:
        """The digest of what its members were trained on. Format 1 has none."""
        return next((run.data for run in self.runs if run.data), "")

    @cached_property
    def sources(self) -> str:
        """The digest of its train pairs, its word vectors and the weights that it started from."""
        # The members of one archive share its checksum, so their lengths count too.
        vectors = [(own.sha256, own.mean_length) for own in self.inputs.libraries.values()]
        return hashed([[own.digest for own in self.pairs.values()][:1], vectors, self.runs[0].start])


def shown(value: Any) -> str:
    """A setting's value as it could stand in params.yaml."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def labelled(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={shown(value)}" for key, value in values.items())


def grouped(items: Iterable[Item], by: Callable[[Item], Hashable]) -> list[list[Item]]:
    """Groups of equal `by`, each where its first item stood."""
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(by(item), []).append(item)
    return list(groups.values())


def arrange(given: Sequence[Arm]) -> tuple[Arm, ...]:
    """Join the arms that belong together, keep their order, and name each by what differs."""
    arms: list[Arm] = []
    for arm in (replace(each, swept=_reached(each, given)) for each in given):
        if same := next((other for other in arms if _belong_together(other, arm)), None):
            arms[arms.index(same)] = _merged(same, arm)
        else:
            arms.append(arm)
    models = grouped(arms, lambda arm: arm.model)
    sweeps = [arm.swept for arm in arms if arm.swept]
    keys = [k for own in sweeps for k in own if k not in OF_MODELS or all(k in each for each in sweeps)]
    stated, named = dict[Arm, Settings](), dict[Arm, Arm]()
    for own in models:
        stated |= {arm: arm.settings | arm.swept | _code(arm, own) for arm in own}
        keys += [key for pair in combinations(own, 2) for key in _differences(*pair)]
        keys += [key for key in _code(own[0], own) if len({stated[arm][key] for arm in own}) > 1]
    for own in models:
        for arm in own:
            values = {key: stated[arm][key] for key in keys if key in stated[arm]}
            telling = {
                key: value
                for key, value in values.items()
                if value != ORIGINAL and any(stated[other].get(key, ...) != value for other in own)
            }
            named[arm] = replace(arm, values=values, label=labelled(telling))
    return tuple(named[arm] for arm in arms)


def _differences(one: Arm, other: Arm) -> list[str]:
    """The params in which two arms of a model differ. One that only one of them reads does not count."""
    ours, theirs = one.settings | one.swept, other.settings | other.swept
    swept = (one.swept.keys() | other.swept.keys()) - OF_MODELS

    def differs(key: str) -> bool:
        if key in swept:
            return ours.get(key, ...) != theirs.get(key, ...)
        if key in STOPPING and "linear" not in (ours["train.schedule"], theirs["train.schedule"]):
            limits = _by_dropout(other, key)
            return any(limits.get(dropout, own) != own for dropout, own in _by_dropout(one, key).items())
        return key not in (*MACHINE, *OF_MODELS) and key in ours and theirs.get(key, ours[key]) != ours[key]

    return list(filter(differs, ours | theirs))


def _by_dropout(arm: Arm, key: str) -> dict[float, int]:
    runs = sorted(arm.runs, key=lambda run: run.member.dropout)
    return {run.member.dropout: getattr(run.settings, key.removeprefix("train.")) for run in runs}


def _same_inputs(one: Arm, other: Arm) -> bool:
    return one.sources == other.sources and len({one.examples, other.examples} - {""}) < 2


def _belong_together(one: Arm, other: Arm) -> bool:
    if (one.model, one.edits, one.numerics) != (other.model, other.edits, other.numerics):
        return False
    swept = one.swept | other.swept
    only_names = all(key.startswith(BY_CONTENT) and key not in swept for key in _differences(one, other))
    return only_names and _same_inputs(one, other)


def _code(arm: Arm, arms: Sequence[Arm]) -> Settings:
    """What sets an arm apart from the `arms` of its model, though no param shows it."""
    found = {f"code.{part}": arm.edits.get(part, ORIGINAL)[:8] for part in PARTS}
    released = [each.numerics for each in arms if each.numerics.isdigit()]  # only such code has a version
    plain = max(released, key=int, default=arms[0].numerics)
    found["code.training"] = ORIGINAL if arm.numerics == plain else arm.numerics[:8]
    # What is left is a file that changed under its name, or an edit that the records do not name.
    alike = (a for a in arms if not any(key.startswith(OF_INPUTS) for key in _differences(a, arm)))
    same = _same_inputs(next(each for each in alike if each.edits == arm.edits), arm)
    return found | {"inputs": ORIGINAL if same else hashed([arm.sources, arm.examples])[:8]}


def _reached(arm: Arm, arms: Sequence[Arm]) -> Settings:
    """Its swept values, without those of keys that left its model's members as they were."""

    def idle(key: str) -> bool:
        line = [a for a in arms if a.model == arm.model and a.swept | {key: 0} == arm.swept | {key: 0}]
        others = [each for each in line if each.swept.get(key, arm.swept[key]) != arm.swept[key]]
        return bool(others) and all(
            (each.runs, each.params, each.average) == (arm.runs, arm.params, arm.average) for each in others
        )

    return {key: value for key, value in arm.swept.items() if not idle(key)}


def _merged(one: Arm, other: Arm) -> Arm:
    cells = replace(one, members=one.members + other.members).cells
    members = (_once(same) for cell in cells for same in grouped(cell, lambda each: each.run.member.seed))
    return replace(
        one, members=tuple(members), swept=one.swept or other.swept, title=one.title or other.title
    )


def _once(copies: Sequence[Scored]) -> Scored:
    """One training, which may have been scored twice. Its timings tell it from a repeat."""
    first, *others = copies
    for other in others:
        if (first.run.history, first.run.diverged) != (other.run.history, other.run.diverged) or not all(
            np.allclose(own, other.probabilities[split], atol=1e-3)
            for split, own in first.probabilities.items()
        ):
            raise InputError(
                f"Two records of {first.run.model}/{first.run.member.name} clash: {first.folder} and "
                f"{other.folder} hold different trainings of it. Leave one out."
            )
    return first
