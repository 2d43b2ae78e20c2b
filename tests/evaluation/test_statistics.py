import numpy as np
import pytest
from scipy import stats

from maxcosine.evaluation.diagnostics import accuracy_by_size, binned, calibration_error
from maxcosine.evaluation.scores import holm
from maxcosine.prediction.accuracy import ClassFigures, accuracy_interval, confusion_counts, per_class


@pytest.mark.parametrize(("right", "pairs"), [(0, 7), (1, 1), (41, 50), (8000, 9824), (30, 30)])
def test_independent_pairs_get_scipys_wilson_interval(right, pairs):
    expected = stats.binomtest(right, pairs).proportion_ci(method="wilson")
    assert accuracy_interval(np.arange(pairs) < right) == pytest.approx(100 * np.array(expected))


def test_repeating_each_pair_under_its_premise_does_not_narrow_the_interval():
    correct = np.arange(500) < 400
    repeated = accuracy_interval(correct.repeat(4), np.arange(500).repeat(4))
    assert repeated == pytest.approx(accuracy_interval(correct), abs=0.01)


def test_holm_matches_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])
    assert holm([0.6, 0.7]) == [1, 1]
    assert holm([]) == []


def test_figures_per_class_are_undefined_rather_than_zero_for_an_absent_class():
    counts = confusion_counts(np.array([0, 0, 0, 0, 1]), np.array([0, 1, 1, 1, 1]), 3)
    assert counts.tolist() == [[1, 3, 0], [0, 1, 0], [0, 0, 0]]
    assert per_class(counts, "abc") == {
        "a": ClassFigures(4, 100, 25, 40),
        "b": ClassFigures(1, 25, 100, 40),
        "c": ClassFigures(0, None, None, None),
    }


def test_bins_keep_equal_values_together():
    values = np.array([0] * 97 + [5, 6, 10])
    bins = binned(values, values > 5, np.arange(100), 5)
    assert [(b.pairs, b.mean, round(b.accuracy)) for b in bins] == [(97, 0, 0), (3, 7, 67)]


def test_calibration_error_is_the_weighted_gap_between_confidence_and_accuracy():
    confidence = np.repeat([60.0, 90.0], [10, 30])
    correct = np.r_[np.arange(10) < 8, np.arange(30) < 27]
    assert calibration_error(binned(confidence, correct, np.arange(40), 10)) == pytest.approx(20 / 4)


def test_accuracy_by_size_runs_from_the_members_mean_to_the_whole_ensemble(answering):
    [ensemble] = answering({("base", 0.3): [[0, 1, 1, 0], [1, 0, 1, 0], [1, 1, 0, 0]]}).ensembles
    first, _, last = accuracy_by_size(ensemble, "test")
    assert (first, last) == (50, 75)
