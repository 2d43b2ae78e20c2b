"""Accuracies that can be added and subtracted without losing their uncertainty over pairs and seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from scipy import special

from maxcosine.evaluation import paper
from maxcosine.prediction.accuracy import ALPHA, effective_pairs, pair_variance, wilson
from maxcosine.records.arms import grouped, labelled
from maxcosine.records.results import Ensemble, Results

Key = TypeVar("Key")


@dataclass(frozen=True)
class Difference:
    """In points, with its 95% interval and its two-sided p."""

    effect: float
    low: float
    high: float
    p: float
    published: float
    """The same difference in the paper's tables, or NaN."""
    cut_short: tuple[str, ...]
    """The arms in it that were stopped while dev was still climbing."""


@dataclass(frozen=True, eq=False)
class Score:
    """An accuracy, or a weighted sum of accuracies, kept per pair and per seed so that sums stay paired."""

    by_pair: np.ndarray
    """(pairs,): its mean is the score, as a share."""
    groups: np.ndarray
    """(pairs,): each pair's premise, numbered from 0."""
    by_seed: np.ndarray
    """(seeds of the grid,): jackknife deviations, whose squares sum to the variance over seeds."""
    borrowed: float
    """Variance over seeds that is assumed for the terms with too few seeds to measure it."""
    freedom: float
    """Degrees of freedom of the variance over seeds: the least among the terms."""
    sources: frozenset[Ensemble]
    published: float = np.nan
    """The same sum of the paper's test accuracies, in percent. NaN if the paper lacks a term."""

    def __add__(self, other: "Score") -> "Score":
        return Score(
            self.by_pair + other.by_pair,
            self.groups,
            self.by_seed + other.by_seed,
            self.borrowed + other.borrowed,
            min(self.freedom, other.freedom),
            self.sources | other.sources,
            self.published + other.published,
        )

    def __mul__(self, weight: float) -> "Score":
        by_pair, by_seed = weight * self.by_pair, weight * self.by_seed
        borrowed, published = weight**2 * self.borrowed, weight * self.published
        return replace(self, by_pair=by_pair, by_seed=by_seed, borrowed=borrowed, published=published)

    def __sub__(self, other: "Score") -> "Score":
        return self + other * -1

    @property
    def percent(self) -> float:
        return 100 * float(self.by_pair.mean())

    def interval(self) -> tuple[float, float]:
        """The 95% interval of an accuracy: Wilson's, on as many pairs as its variance is worth."""
        share, (variance, freedom) = float(self.by_pair.mean()), self._variance()
        widening = float(special.stdtrit(freedom, ALPHA / 2) / special.ndtri(ALPHA / 2))
        return wilson(share, effective_pairs(share, variance * widening**2, len(self.by_pair)))

    def difference(self, comparisons: int = 1) -> Difference:
        """Student's t test against zero. The interval has a chance of 5% / `comparisons` to miss."""
        variance, freedom = self._variance()
        error = 100 * variance**0.5
        margin = error * float(special.stdtrit(freedom, 1 - ALPHA / 2 / comparisons))
        p = 2 * float(special.stdtr(freedom, -abs(self.percent) / error))
        cut_short = tuple(sorted({source.arm.name for source in self.sources if source.cut_short}))
        low, high = self.percent - margin, self.percent + margin
        return Difference(self.percent, low, high, p, self.published, cut_short)

    def _variance(self) -> tuple[float, float]:
        """The variances over pairs and over seeds added, with Satterthwaite's degrees of freedom."""
        count = len(self.by_pair)
        # Never below that of independent pairs, nor below what one changed answer would give.
        pairs = max(pair_variance(self.by_pair, self.groups), float(self.by_pair.var()) / count, count**-2)
        seeds = float(self.by_seed @ self.by_seed) + self.borrowed
        scatter = pairs**2 / max(int(self.groups.max()), 1) + seeds**2 / self.freedom
        return pairs + seeds, (pairs + seeds) ** 2 / scatter


def mean(scores: Sequence[Score]) -> Score:
    return sum(scores[1:], start=scores[0]) * (1 / len(scores))


def corrected(family: Mapping[Key, Score | None]) -> dict[Key, Difference]:
    """Test each difference that exists, with p and the interval corrected for their number.

    An interval is widened to the level at which Holm's method tests it, so it leaves out 0 just if p < ALPHA.
    """
    scores = {key: score for key, score in family.items() if score}
    plain = [score.difference().p for score in scores.values()]
    adjusted = holm(plain)
    undecided = sum(p >= ALPHA for p in adjusted)
    return {
        key: replace(score.difference(max(len(scores) - int(rank), undecided)), p=p)
        for (key, score), rank, p in zip(scores.items(), np.argsort(np.argsort(plain)), adjusted, strict=True)
    }


class Scores:
    """The scores of every arm and dropout on one split."""

    def __init__(self, results: Results, split: str, groups: np.ndarray) -> None:
        self._split, self._groups = split, groups
        self._seeds = sorted({run.member.seed for run in results.runs})
        members = {ensemble: ensemble.member_correct(split) for ensemble in results.ensembles}
        # Each workspace of a sweep is pooled on its own, as in a plain run with its settings.
        self._pooled: dict[Ensemble, tuple[float, float]] = {}
        for own in grouped(members, lambda ensemble: labelled(ensemble.arm.swept)):
            beside = [hits for e, hits in members.items() if own[0].arm.swept.items() <= e.arm.swept.items()]
            self._pooled |= dict.fromkeys(own, _pooled(beside))

        self.singles = {ensemble: self.apart(ensemble) for ensemble in members}
        self.ensembles = {ensemble: self.together(ensemble) for ensemble in members if len(ensemble.runs) > 1}

    def apart(self, ensemble: Ensemble) -> Score:
        """The mean accuracy of the members, each on its own."""
        correct = ensemble.member_correct(self._split)
        score = self._score(
            ensemble, correct.mean(axis=0), [correct[rest].mean() for rest in _rests(ensemble)]
        )
        return replace(score, published=paper.accuracies(ensemble.model, ensemble.dropout)[0])

    def together(self, ensemble: Ensemble) -> Score:
        """The accuracy of two members or more together."""
        without = [ensemble.correct(self._split, rest).mean() for rest in _rests(ensemble)]
        score = self._score(ensemble, ensemble.correct(self._split) * 1.0, without)
        return replace(score, published=paper.accuracies(ensemble.model, ensemble.dropout)[1])

    def of(self, ensemble: Ensemble) -> Score:
        """The ensemble's accuracy, which for a lone member is that member's."""
        return self.ensembles.get(ensemble) or self.singles[ensemble]

    def fixed(self, correct: np.ndarray) -> Score:
        """The accuracy of answers that are taken as given, so that no seed could change them."""
        return Score(correct * 1.0, self._groups, np.zeros(len(self._seeds)), 0.0, np.inf, frozenset())

    def _score(self, ensemble: Ensemble, by_pair: np.ndarray, without: list[float]) -> Score:
        """`without` holds the accuracy with each member left out in turn, and is empty for a lone member."""
        by_seed, sources = np.zeros(len(self._seeds)), frozenset([ensemble])
        if not without:
            return Score(by_pair, self._groups, by_seed, *self._pooled[ensemble], sources)
        columns = [self._seeds.index(run.member.seed) for run in ensemble.runs]
        by_seed[columns] = (np.array(without) - np.mean(without)) * (1 - 1 / len(without)) ** 0.5
        return Score(by_pair, self._groups, by_seed, 0.0, len(without) - 1, sources)


def _rests(ensemble: Ensemble) -> list[list[int]]:
    """Its members with each left out in turn. Nothing for a lone member."""
    everyone = range(len(ensemble.runs))
    return [[m for m in everyone if m != left] for left in everyone] if len(everyone) > 1 else []


def _pooled(cells: Sequence[np.ndarray]) -> tuple[float, float]:
    """The variance over seeds that these (members, pairs) of hits share, and its degrees of freedom."""
    freedom = sum(len(correct) - 1 for correct in cells)
    squares = sum(len(correct) * float(correct.mean(axis=1).var()) for correct in cells)
    return squares / max(freedom, 1), freedom or np.inf


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment: the chance of any false finding in the family stays below the level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()
