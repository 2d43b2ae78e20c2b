"""Uncertainty of an accuracy over pairs, and the correction for many tests. See docs/statistics.md."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

ALPHA = 0.05


def pair_variance(scores: np.ndarray, groups: np.ndarray) -> float:
    """Variance of the mean of per-pair `scores`, when pairs of one group (0, 1, ...) are not independent."""
    totals = np.bincount(groups, weights=scores - scores.mean())
    return float(totals @ totals) / len(scores) ** 2 * len(totals) / max(len(totals) - 1, 1)


def wilson(share: float, pairs: float) -> tuple[float, float]:
    """Wilson's 95% interval in percent. `pairs` may be an effective number, which SciPy's does not take."""
    spread = NormalDist().inv_cdf(1 - ALPHA / 2) ** 2 / pairs
    centre = share + spread / 2
    half = (spread * share * (1 - share) + spread**2 / 4) ** 0.5
    return max(0.0, 100 * (centre - half) / (1 + spread)), min(100.0, 100 * (centre + half) / (1 + spread))


def effective_pairs(share: float, variance: float, pairs: int) -> float:
    """How many independent pairs would give an accuracy this variance; never more than there are."""
    return min(pairs, share * (1 - share) / variance) if variance > 0 and 0 < share < 1 else pairs


def accuracy_interval(correct: np.ndarray, groups: np.ndarray | None = None) -> tuple[float, float]:
    """The 95% interval, in percent, of one model's accuracy. `groups` numbers each pair's premise from 0."""
    share = float(correct.mean())
    variance = 0.0 if groups is None else pair_variance(correct, groups)
    return wilson(share, effective_pairs(share, variance, len(correct)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment: the chance of any false finding in the family stays below the level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()
