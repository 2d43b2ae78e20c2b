"""What more train pairs would give: two laws for the error, fitted to the sizes that were trained."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from maxcosine.evaluation.scores import Score, mean

FEWEST_SIZES = 3  # the law with a floor has three parameters
REACH = 10  # further than this many times the largest size, a fit says little
STEEPEST = 3.0
NUDGE = 0.25  # points: about the noise of one accuracy against the next


@dataclass(frozen=True)
class Extrapolation:
    """Accuracies in percent, with a value for each of `sizes`."""

    sizes: np.ndarray
    plain: np.ndarray
    """By error = a · size^−b, under which enough data would remove every error."""
    floored: np.ndarray
    """By error = c + a · size^−b, with c at least 0."""
    low: np.ndarray
    high: np.ndarray
    """From the lowest to the highest end of the two laws' 95% intervals over test pairs and seeds."""


def fit(sizes: np.ndarray, accuracies: np.ndarray, targets: np.ndarray, floor: bool) -> np.ndarray:
    """The accuracies at `targets` by one law's least squares. For each b, the law is linear in a and c."""

    def terms(at: np.ndarray, exponent: float) -> np.ndarray:
        return (at[:, None] / sizes.min()) ** -np.array([exponent, 0] if floor else [exponent])

    def solved(exponent: float) -> tuple[np.ndarray, float]:
        return optimize.nnls(terms(sizes, exponent), 100 - accuracies)

    best = optimize.minimize_scalar(lambda b: solved(b)[1], bounds=(0, STEEPEST), options={"xatol": 1e-7}).x
    return 100 - terms(targets, best) @ solved(best)[0]


def extrapolate(sizes: Sequence[float], scores: Sequence[Score], targets: np.ndarray) -> Extrapolation:
    """Near the measured accuracies a fit is a weighted sum of them, whose uncertainty `Score` knows."""
    measured, accuracies = np.array(sizes, float), np.array([score.percent for score in scores])
    laws, ends = [], []
    for floor in False, True:
        laws.append(fit(measured, accuracies, targets, floor))
        up, down = (
            np.array(
                [fit(measured, accuracies + nudge, targets, floor) for nudge in step * np.eye(len(sizes))]
            )
            for step in (NUDGE, -NUDGE)
        )
        sums = (
            mean([score * weight for score, weight in zip(scores, weights, strict=True)]) * len(scores)
            for weights in (up - down).T / (2 * NUDGE)
        )
        margins = np.array([found.high - found.effect for found in map(Score.difference, sums)])
        ends += [laws[-1] - margins, laws[-1] + margins]
    low, high = np.clip([np.min(ends, axis=0), np.max(ends, axis=0)], 0, 100)
    return Extrapolation(targets, laws[0], laws[1], low, high)
