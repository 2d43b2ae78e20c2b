"""An accuracy with its uncertainty over pairs, and the figures per class. See docs/statistics.md."""

from collections.abc import Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class ClassFigures:
    """In percent. A figure is None where it is undefined, such as the recall of a class with no pairs."""

    pairs: int
    precision: float | None
    recall: float | None
    f1: float | None


def confusion_counts(gold: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """(classes, classes) counts, with the gold label as the row."""
    return np.bincount(gold * classes + predicted, minlength=classes**2).reshape(classes, classes)


def per_class(counts: np.ndarray, labels: Sequence[str]) -> dict[str, ClassFigures]:
    """Each label's figures, from a confusion matrix."""
    totals = zip(labels, counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0), strict=True)
    return {
        label: ClassFigures(
            int(gold), _percent(hits, predicted), _percent(hits, gold), _percent(2 * hits, gold + predicted)
        )
        for label, hits, gold, predicted in totals
    }


def _percent(part: int, whole: int) -> float | None:
    return 100 * float(part / whole) if whole else None
