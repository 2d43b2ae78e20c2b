"""What mattered: each arm against the reference, and each key's effect. See docs/statistics.md."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxcosine.evaluation.scores import Difference, Score, Scores, corrected, mean
from maxcosine.records.arms import OF_MODELS, Arm, grouped, labelled, shown
from maxcosine.records.provenance import Settings
from maxcosine.records.results import Ensemble, Results

OF_ENSEMBLES = {"ensemble.average", "grid.seeds", "grid.baseline_seeds"}
"""Keys that change an ensemble and none of its members."""


@dataclass(frozen=True)
class Standing:
    """One arm, at the dropout that is best on dev. Accuracies are in percent."""

    arm: Arm
    ensemble: Ensemble
    dev: float
    accuracy: float
    low: float
    high: float
    difference: Difference | None
    """From the reference, with p corrected for the number of arms. None for the reference itself."""


@dataclass(frozen=True)
class Effect:
    """What `value` adds over `reference`, averaged over the pairs of arms that differ in this key alone."""

    key: str
    """`model` if the arms are models, and `arm` if they never differ in one key alone."""
    value: Any
    reference: Any
    difference: Difference
    """With p corrected for the number of effects."""
    comparisons: int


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
    """In the order of the arms."""
    diverged: tuple[Arm, ...]
    """The arms that have no standing, since all their members diverged."""
    effects: tuple[Effect, ...]
    curves: tuple[Curve, ...]

    @property
    def reference(self) -> Standing:
        return self.standings[0]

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
        reference, *others = scores
        differences = corrected({arm: scores[arm] - scores[reference] for arm in others})
        standings = tuple(
            Standing(
                arm,
                each,
                each.accuracy("dev") if joined else each.single_accuracy("dev"),
                scores[arm].percent,
                *scores[arm].interval(),
                differences.get(arm),
            )
            for arm, each in chosen.items()
        )
        keys = list(dict.fromkeys("model" if key in OF_MODELS else key for key in results.keys))
        unvaried = any(len(arms) == 1 for arms in grouped(results.arms, lambda arm: arm.model))
        places = {arm: {"model": arm.model} | _without(arm.values, *OF_MODELS) for arm in scores}
        effects = (
            (unvaried and _effects(list(dict.fromkeys(["model", *keys])), places, scores))
            or _effects(keys, places, scores)
            or _effects(["arm"], {arm: {"arm": arm.name} for arm in scores}, scores)
        )
        curves = tuple(curve for key in keys for curve in _curves(key, places, standings))
        return cls(joined, standings, tuple(a for a in results.arms if a not in scores), effects, curves)


def _effects(
    keys: Sequence[str], places: Mapping[Arm, Settings], scores: Mapping[Arm, Score]
) -> tuple[Effect, ...]:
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
            return ()
        found += own
    tests = corrected({position: mean(steps) for position, (*_, steps) in enumerate(found)})
    return tuple(
        Effect(key, value, reference, tests[position], len(steps))
        for position, (key, value, reference, steps) in enumerate(found)
    )


def _steps(
    key: str,
    arms: list[Arm],
    references: list[Arm],
    places: Mapping[Arm, Settings],
    scores: Mapping[Arm, Score],
) -> list[Score]:
    """Each arm minus the reference that differs from it in `key` alone.

    A model that the key does not reach would only thin the effect, so it counts only if all are like it.
    """
    before, after = (
        {labelled(_without(places[a], key)): scores[a] for a in own} for own in (references, arms)
    )
    steps = [score - before[rest] for rest, score in after.items() if rest in before]
    return [step for step in steps if np.any(step.by_pair)] or steps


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
