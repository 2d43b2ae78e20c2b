"""Where an ensemble is right: by its size, by its confidence, and by a property of the pair."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from maxcosine.prediction.accuracy import accuracy_interval
from maxcosine.records.results import Ensemble

MOST_SUBSETS = 10  # every subset of five members


@dataclass(frozen=True)
class Bin:
    """Pairs of like value: their mean value, and their accuracy in percent with its interval."""

    mean: float
    pairs: int
    accuracy: float
    low: float
    high: float


def accuracy_by_size(ensemble: Ensemble, split: str) -> list[float]:
    """Mean accuracy over the subsets of 1, 2, ... members, or over a seeded sample if there are many."""
    count, random = len(ensemble.runs), np.random.default_rng(0)
    accuracies = []
    for size in range(1, count + 1):
        if math.comb(count, size) <= MOST_SUBSETS:
            subsets = list(combinations(range(count), size))
        else:
            subsets = [tuple(random.choice(count, size, replace=False)) for _ in range(MOST_SUBSETS)]
        accuracies.append(100 * float(np.mean([ensemble.correct(split, subset) for subset in subsets])))
    return accuracies


def binned(values: np.ndarray, correct: np.ndarray, groups: np.ndarray, bins: int) -> list[Bin]:
    """Bins of about equal size. Equal values stay together, so there may be fewer than asked."""
    edges = np.quantile(values, np.arange(1, bins) / bins, method="inverted_cdf")
    numbers = np.searchsorted(edges, values)
    found = []
    for number in np.unique(numbers):
        inside = numbers == number
        own, hits = values[inside], correct[inside]
        interval = accuracy_interval(hits, np.unique(groups[inside], return_inverse=True)[1])
        found.append(Bin(float(own.mean()), len(hits), 100 * float(hits.mean()), *interval))
    return found


def calibration(ensemble: Ensemble, split: str, groups: np.ndarray) -> list[Bin]:
    """Accuracy by tenths of the pairs, ordered by the probability of the predicted label, in percent."""
    confidence = 100 * ensemble.probabilities(split).max(axis=-1).astype(np.float64)
    return binned(confidence * ensemble.answered(split), ensemble.correct(split), groups, 10)


def calibration_error(bins: list[Bin]) -> float:
    """The mean gap in points between confidence and accuracy."""
    return sum(b.pairs * abs(b.mean - b.accuracy) for b in bins) / sum(b.pairs for b in bins)
