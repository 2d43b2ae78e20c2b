"""Which members belong together, and what each such group is called."""

import json
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from maxcosine.errors import InputError
from maxcosine.evaluation.origins import Inputs, Settings, SplitOrigin, public
from maxcosine.members.key import numerical
from maxcosine.members.record import Record
from maxcosine.storage import Arrays, hashed
from maxcosine.training.stopping import last_epoch

Item = TypeVar("Item")
EXPLAINED_BY = {
    "train sample": ("corpus.", "sources.corpus"),
    "vectors": ("corpus.", "sources.", "match.single"),
    "examples": ("corpus.", "sources.", "match.", "embed.", "train sample", "vectors"),
    "starting weights": ("train.start_from",),
    "parameters": ("corpus.", "sources.", "match.", "train.", "code"),
}
"""What no key of params.yaml shows. It names an arm unless a key that starts like this differs too."""
STOPPING = "train.epochs", "train.patience"
OF_MODELS = {"grid.variants", "grid.baselines"}


@dataclass(frozen=True, eq=False)
class Scored:
    """A member's record with its answers."""

    run: Record
    probabilities: Arrays
    """(pairs, labels) by split. Empty if it diverged."""
    alignments: Arrays = field(default_factory=dict)
    folder: Path = Path()
    """Where it was read."""
    joined: bool | None = False
    """Whether `maxcosine report` brought it from another experiment. Formats 1 and 2 do not say."""

    @classmethod
    def load(cls, folder: Path, joined: bool | None = False) -> "Scored":
        run = Record.load(folder)
        return cls(run, Record.probabilities(folder), Record.alignments(folder), folder, joined)


@dataclass(frozen=True, eq=False)
class Arm:
    """A model with one set of settings and code. Only members of one arm form an ensemble."""

    members: tuple[Scored, ...]
    average: str
    inputs: Inputs
    pairs: dict[str, SplitOrigin]
    """Train, dev, test and each evaluation set, as this arm tokenised them."""
    swept: Settings = field(default_factory=dict)
    """The values that a sweep gave it."""
    values: Settings = field(default_factory=dict)
    """Its value for each key that is swept, or that tells two arms of some model apart."""
    label: str = ""
    """Those of `values` in which the arms of its own model differ, as text."""
    unused: tuple[str, ...] = ()
    """The swept keys whose values did not reach its members, such as a width where a baseline has its own."""

    @property
    def used(self) -> Settings:
        """`values`, where each unused one gives way to its members' own, if they have one."""
        kept = {key: value for key, value in self.values.items() if key not in self.unused}
        return {key: self.settings[key] for key in self.unused if key in self.settings} | kept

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
    def code_compared(self) -> bool:
        """False if it holds a member of an earlier release, which joins on settings and size alone."""
        return all(run.code for run in self.runs)

    @cached_property
    def settings(self) -> Settings:
        """By their names in params.yaml. When to stop and where to run are as for the first member."""
        trained, libraries = self.runs[0].settings, list(self.inputs.libraries)
        return {
            **{f"train.{key}": value for key, value in asdict(trained).items()},
            "train.start_from": trained.start_from and public(trained.start_from),
            **({"match.single": libraries[0]} if len(libraries) == 1 else {}),
            **({"match.cca_directions": None} if self.inputs.settings.get("match.fusion") == "cca" else {}),
            **({"embed.unknown": "window"} if "embed.window" in self.inputs.settings else {}),
            **self.inputs.settings,
            "ensemble.average": self.average,
        }

    @cached_property
    def facts(self) -> Settings:
        """All that can tell it from another arm of its model."""
        run, train = self.runs[0], self.pairs.get("train")
        # Like the device, the precision follows the machine and changes only the rounding.
        idle = asdict(run.settings).keys() - numerical(run.settings).keys() - {"start_from"} | {"precision"}
        # The members of one archive share its checksum, so their lengths count too.
        vectors = [(own.sha256, own.mean_length) for own in self.inputs.libraries.values()]
        traced = next((run for run in self.runs if run.code), None)
        return {
            **{key: value for key, value in self.settings.items() if key.removeprefix("train.") not in idle},
            **({"code": traced.numerics[:8], "examples": traced.data[:8]} if traced else {}),
            "train sample": train and train.digest[:8],
            "vectors": hashed(vectors)[:8],
            "starting weights": run.start[:8] or None,
            "parameters": run.parameters,
        }

    def values_of(self, keys: Iterable[str]) -> Settings:
        known = self.settings | self.facts | self.swept
        return {key: known[key] for key in keys if key in known}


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
    """Sort these members into arms, in the order in which they come, and name each arm."""
    sweeps = [arm.swept for arm in given if arm.swept]
    every = dict.fromkeys(key for own in sweeps for key in own)
    shared = [key for key in every if all(key in own for own in sweeps)]
    swept = [key for key in every if key in shared or key not in OF_MODELS]  # a model's name says as much
    alone = [replace(arm, members=(member,)) for arm in given for member in arm.members]
    alike = grouped(alone, lambda arm: _identity(arm, swept))
    alike = [same for group in alike for same in _by_digest(group, lambda run: [run.numerics])]
    alike = [same for group in alike for same in _by_digest(group, lambda run: [run.data])]
    arms = [_merged(same) for group in alike for same in _by_stopping(group)]
    keys = _telling_keys(arms, swept, shared)
    differing = {
        own[0].model: _differing([arm.values_of(keys) for arm in own]) for own in _alike_in(arms, ())
    }

    def named(arm: Arm) -> Arm:
        values, unused = arm.values_of(keys), tuple(key for key in arm.swept if _is_unused(key, arm, arms))
        marked = {key: shown(value) + " not used" * (key in unused) for key, value in values.items()}
        label = labelled({key: text for key, text in marked.items() if key in differing[arm.model]})
        return replace(arm, values=values, label=label, unused=unused)

    return tuple(map(named, arms))


def _is_unused(key: str, arm: Arm, arms: Sequence[Arm]) -> bool:
    """Its members used another number, or are the same whichever value the key has."""
    value = arm.swept[key]
    if key in arm.settings and (type(value) in (int, float) or arm.settings[key] == value):
        return arm.settings[key] != value
    line = [own for own in arms if own.model == arm.model and own.swept | {key: value} == arm.swept]
    return len(line) > 1 and len(set(map(_outcome, line))) == 1


def _outcome(arm: Arm) -> tuple[str, tuple[bytes, ...]]:
    answers = tuple(own.tobytes() for member in arm.members for own in member.probabilities.values())
    return hashed([arm.facts, [run.member.name for run in arm.runs]]), answers


def _identity(arm: Arm, swept: Sequence[str]) -> str:
    """A file counts by its contents, whatever its name."""
    names = ("sources.", "train.start_from", "code", "examples")
    facts = {key: value for key, value in arm.facts.items() if not key.startswith(names)}
    return hashed([arm.model, facts, labelled(arm.values_of(swept))])


def _by_digest(alone: Sequence[Arm], lineage: Callable[[Record], Sequence[str]]) -> list[list[Arm]]:
    """By the last digest. A member of an earlier release goes where its own led, or else with the first."""
    led_to = {old: lineage(run)[-1] for arm in alone for run in arm.runs if run.code for old in lineage(run)}

    def digest(run: Record) -> str:
        known = [led_to[own] for own in lineage(run)[-1:] if own in led_to]
        return lineage(run)[-1] if run.code else [*known, *led_to.values(), ""][0]

    return grouped(alone, lambda arm: digest(arm.runs[0]))


def _by_stopping(alone: Sequence[Arm]) -> list[list[Arm]]:
    """Split by when to stop, unless each member stopped where its ensemble's other settings would have it."""
    runs = [run for arm in alone for run in arm.runs if not run.diverged]
    if all(
        last_epoch(run.history, other.settings) == last_epoch(run.history, run.settings)
        for run, other in product(runs, runs)
        if run.member.dropout == other.member.dropout
    ):
        return [list(alone)]
    return grouped(alone, lambda arm: labelled(arm.values_of(STOPPING)))


def _merged(alone: Sequence[Arm]) -> Arm:
    cells = grouped((arm.members[0] for arm in alone), lambda member: member.run.member.dropout)
    members = (_once(same) for cell in cells for same in grouped(cell, lambda each: each.run.member.seed))
    return replace(next((arm for arm in alone if arm.swept), alone[0]), members=tuple(members))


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
    return next((copy for copy in copies if not copy.joined), first)


def _telling_keys(arms: Sequence[Arm], swept: Sequence[str], shared: Sequence[str]) -> list[str]:
    """The swept keys, and then what it takes to tell apart the arms that those leave alike.

    Joined sweeps may differ in any setting, so only the keys that all of them `shared` explain a difference.
    """
    keys = list(swept)
    for group in _alike_in(arms, shared):
        keys += _unexplained(group)
    for group in _alike_in(arms, keys):  # a smaller group shares more keys, such as those of an encoder
        keys += _unexplained(group)
    for group in _alike_in(arms, keys):
        keys += _differing([arm.facts for arm in group])
    for group in _alike_in(arms, keys):
        keys += _differing([arm.values_of(STOPPING) for arm in group])
    return list(dict.fromkeys(keys))


def _unexplained(arms: Sequence[Arm]) -> Iterator[str]:
    """The facts in which these arms differ, without those that follow from another."""
    shared = set.intersection(*(set(arm.facts) for arm in arms))
    differing = [key for key in _differing([arm.facts for arm in arms]) if key in shared]
    for fact in differing:
        if not any(key.startswith(EXPLAINED_BY.get(fact, ())) for key in differing):
            yield fact


def _alike_in(arms: Sequence[Arm], keys: Sequence[str]) -> list[list[Arm]]:
    return grouped(arms, lambda arm: (arm.model, labelled(arm.values_of(keys))))


def _differing(each: Sequence[Settings]) -> list[str]:
    keys = dict.fromkeys(key for values in each for key in values)
    return [key for key in keys if len({key in own and shown(own[key]) for own in each}) > 1]
