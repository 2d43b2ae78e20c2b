import numpy as np
import pytest
from scipy import optimize

from maxcosine.evaluation.scaling import extrapolate, fit
from maxcosine.evaluation.scores import Score

SIZES, FULL = np.array([27_761, 55_522, 111_044, 222_088.0]), np.array([549_367.0])
PAIRS, SEEDS = 10_000, 3


def law(sizes, scale, exponent, floor=0.0):
    return 100 - floor - scale * (sizes / SIZES[0]) ** -exponent


def measured(accuracies, random, spread=0.3):
    """Scores of seeds that differ in skill, on pairs that are as hard at every size."""
    difficulty = random.random(PAIRS)
    for accuracy in accuracies:
        skills = (accuracy + random.normal(0, spread, SEEDS)) / 100
        hits = (
            np.where(random.random((SEEDS, PAIRS)) < 0.8, difficulty, random.random((SEEDS, PAIRS)))
            < skills[:, None]
        )
        by_seed = (hits.mean() - hits.mean(axis=1)) / (SEEDS * (SEEDS - 1)) ** 0.5
        yield Score(hits.mean(axis=0), np.arange(PAIRS), by_seed, 0.0, SEEDS - 1, frozenset())


@pytest.mark.parametrize(
    ("truth", "floor"), [((28, 0.16), False), ((28, 0.16), True), ((13, 0.45, 15), True)]
)
def test_a_known_curve_is_continued_exactly(truth, floor):
    assert fit(SIZES, law(SIZES, *truth), FULL, floor) == pytest.approx(law(FULL, *truth), abs=1e-3)


@pytest.mark.parametrize("start", [(28, 0.2), (13, 0.4, 15)])
def test_noisy_points_give_what_scipys_general_fit_gives(start):
    accuracies = np.array([72.3, 75.5, 78.2, 80.0])
    expected = law(FULL, *optimize.curve_fit(law, SIZES, accuracies, start)[0])
    assert fit(SIZES, accuracies, FULL, floor=len(start) == 3) == pytest.approx(expected, abs=1e-3)


def test_a_curve_that_does_not_rise_is_continued_level():
    for floor in False, True:
        assert fit(SIZES, np.array([71, 70.5, 69.5, 69]), FULL, floor) == pytest.approx([70], abs=1e-3)


@pytest.mark.parametrize("truth", [(28, 0.16), (13, 0.45, 15)], ids=["no floor", "a floor"])
def test_the_range_covers_the_truth_under_either_law_and_stays_a_few_points_wide(truth):
    random, wanted = np.random.default_rng(0), law(FULL, *truth)
    found = [extrapolate(SIZES, list(measured(law(SIZES, *truth), random)), FULL) for _ in range(60)]
    covered, width = (
        np.mean([f.low <= wanted <= f.high for f in found]),
        np.mean([f.high - f.low for f in found]),
    )
    print(f"The range covers the truth in {covered:.0%} of the trials, and is {width:.1f} points wide.")
    assert covered >= 0.9 and width < 5


def test_seeds_that_differ_more_widen_the_range():
    def width(spread):
        found = extrapolate(
            SIZES, list(measured(law(SIZES, 28, 0.16), np.random.default_rng(0), spread)), FULL
        )
        return found.high - found.low

    assert width(2.0) > 2 * width(0.0)
