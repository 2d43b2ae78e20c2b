"""What mattered: the effect of each value of each key. See docs/statistics.md."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxcosine.evaluation.scores import Difference, Score, Scores, corrected, mean
from maxcosine.prediction.accuracy import ALPHA
from maxcosine.records.arms import OF_MODELS, Arm, grouped, labelled, shown
from maxcosine.records.provenance import Settings
from maxcosine.records.results import Ensemble, Results

OF_ENSEMBLES = {"ensemble.average", "grid.seeds", "grid.baseline_seeds"}
"""Keys that change an ensemble and none of its members."""
ENOUGH_SEEDS = 3
"""Fewer say too little about the spread over seeds for a lack of evidence to mean anything."""


@dataclass(frozen=True)
class Standing:
    """One arm, at the dropout that is best on dev. Accuracies are in percent."""

    arm: Arm
    ensemble: Ensemble
    dev: float
    accuracy: float
    low: float
    high: float


@dataclass(frozen=True)
class Effect:
    """What `value` adds over `reference`, averaged over the pairs of arms that differ in this key alone."""

    key: str
    """`model` if the arms are models, and `arm` if they never differ in one key alone."""
    value: Any
    reference: Any
    difference: Difference
    """Corrected for the number of effects."""
    steps: tuple[tuple[Standing, Standing], ...]
    """Each arm that has `reference`, with the arm that has `value` in its place."""

    @property
    def verdict(self) -> str:
        if self.difference.p < ALPHA:
            return "better" if self.difference.effect > 0 else "worse"
        seeds = min(len(each.ensemble.runs) for step in self.steps for each in step)
        return "too few seeds to tell" if seeds < ENOUGH_SEEDS else "too close to tell"


@dataclass(frozen=True)
class Curve:
    """Arms that differ in one numeric key alone."""

    key: str
    label: str
    """What tells this curve from the key's others. Empty if there is none."""
    points: list[tuple[float, Standing]]


@dataclass(frozen=True)
class Study:
    joined: bool
    """Whether it compares ensembles. If not, it compares the mean accuracy of single members."""
    standings: tuple[Standing, ...]
    """In the order of the arms. One whose members all diverged has none."""
    effects: tuple[Effect, ...]
    curves: tuple[Curve, ...]

    @property
    def largest_first(self) -> list[Effect]:
        return sorted(self.effects, key=lambda effect: -abs(effect.difference.effect))

    @property
    def best(self) -> Standing:
        """Chosen on dev; of equals, the first."""
        return max(self.standings, key=lambda standing: standing.dev)

    @classmethod
    def of(cls, results: Results, split: str = "test") -> "Study":
        joined = bool(OF_ENSEMBLES.intersection(results.keys))
        chosen = results.chosen
        if joined:
            chosen = {a: max(own, key=lambda e: e.accuracy("dev")) for a, own in results.comparable.items()}
        tested = Scores(results, split, results.pairs[split].arrays["premise"])
        scores = {arm: tested.of(each) if joined else tested.singles[each] for arm, each in chosen.items()}
        standings = {
            arm: Standing(
                arm,
                each,
                each.accuracy("dev") if joined else each.single_accuracy("dev"),
                scores[arm].percent,
                *scores[arm].interval(),
            )
            for arm, each in chosen.items()
        }
        keys = list(dict.fromkeys("model" if key in OF_MODELS else key for key in results.keys))
        unvaried = any(len(arms) == 1 for arms in grouped(results.arms, lambda arm: arm.model))
        places = {arm: {"model": arm.model} | _without(arm.values, *OF_MODELS) for arm in scores}
        found = (
            (unvaried and _changes(list(dict.fromkeys(["model", *keys])), places, scores))
            or _changes(keys, places, scores)
            or _changes(["arm"], {arm: {"arm": arm.name} for arm in scores}, scores)
        )
        means = [mean([scores[after] - scores[before] for before, after in steps]) for *_, steps in found]
        tests = corrected(dict(enumerate(means))).values()
        effects = tuple(
            Effect(key, value, reference, test, tuple((standings[a], standings[b]) for a, b in steps))
            for (key, value, reference, steps), test in zip(found, tests, strict=True)
        )
        each_arm = tuple(standings.values())
        return cls(
            joined, each_arm, effects, tuple(c for key in keys for c in _curves(key, places, each_arm))
        )


def _changes(
    keys: Sequence[str], places: Mapping[Arm, Settings], scores: Mapping[Arm, Score]
) -> list[tuple[str, Any, Any, list[tuple[Arm, Arm]]]]:
    """Each value against the first from which it differs alone.

    Nothing, if some key never differs alone, since the other effects would then tell half the story.
    """
    found = []
    for key in keys:
        levels = grouped((arm for arm in places if key in places[arm]), lambda arm: shown(places[arm][key]))  # noqa: B023
        levels[1:] = sorted(levels[1:], key=lambda level: _order(places[level[0]][key]))
        own = []
        for position, level in enumerate(levels):
            for earlier in levels[:position]:
                if steps := _steps(key, level, earlier, places, scores):
                    own.append((key, places[level[0]][key], places[earlier[0]][key], steps))
                    break
        if len(levels) > 1 and not own:
            return []
        found += own
    return found


def _steps(
    key: str,
    arms: list[Arm],
    references: list[Arm],
    places: Mapping[Arm, Settings],
    scores: Mapping[Arm, Score],
) -> list[tuple[Arm, Arm]]:
    """Each reference with the arm that differs from it in `key` alone.

    A model that the key does not reach would only thin the effect, so it counts only if all are like it.
    """
    before, after = ({labelled(_without(places[a], key)): a for a in own} for own in (references, arms))
    steps = [(before[rest], arm) for rest, arm in after.items() if rest in before]
    return [(a, b) for a, b in steps if np.any(scores[a].by_pair != scores[b].by_pair)] or steps


def _curves(key: str, places: Mapping[Arm, Settings], standings: Sequence[Standing]) -> list[Curve]:
    points = [(number, each) for each in standings if (number := _number(each.arm, key)) is not None]
    lines = grouped(points, lambda point: labelled(_without(places[point[1].arm], key)))
    lines = [sorted(line, key=lambda point: point[0]) for line in lines if len({x for x, _ in line}) > 1]
    rests = [_without(places[line[0][1].arm], key) for line in lines]
    labels = (
        labelled({k: v for k, v in rest.items() if any(other.get(k) != v for other in rests)})
        for rest in rests
    )
    return [Curve(key, label.removeprefix("model="), line) for label, line in zip(labels, lines, strict=True)]


def _number(arm: Arm, key: str) -> float | None:
    """What its members used, such as all pairs for null."""
    if key.endswith(("seed", "seeds", "revision")) and key != "grid.baseline_seeds":
        return None
    value = arm.settings.get(key, arm.values.get(key))
    return number if (number := _order(value)) < np.inf else None


def _order(value: Any) -> float:
    """Numbers come first, the smallest first. A list of one number, like [0.3], is that number."""
    if isinstance(value, list) and len(value) == 1:
        [value] = value
    return value if type(value) in (int, float) else np.inf


def _without(values: Settings, *keys: str) -> Settings:
    return {key: value for key, value in values.items() if key not in keys}
