"""`pytest -rP tests/evaluation` prints the error rates that docs/statistics.md gives."""

import numpy as np
import pytest
from scipy import stats

from maxcosine.evaluation.scores import Scores, corrected

TRIALS = 400


def singles(results):
    pairs = len(results.gold["test"])
    return Scores(results, "test", np.arange(pairs)).singles.values()


def test_with_one_seed_the_test_is_scipys_paired_t_test_over_pairs(answering):
    a, b = np.random.default_rng(0).random((2, 200)) < [[0.8], [0.7]]
    first, second = singles(answering({("biWay", 0.3): [a], ("base", 0.3): [b]}))
    found, expected = (first - second).difference(), stats.ttest_rel(100.0 * a, 100.0 * b)
    assert (found.low, found.high, found.p) == pytest.approx(
        (*expected.confidence_interval(), expected.pvalue)
    )


def test_with_many_pairs_the_test_is_scipys_paired_t_test_over_seeds(answering):
    ours, theirs, ranks = [80, 71, 90, 62], [74, 70, 78, 60], np.arange(200_000) % 100
    cells = {("biWay", 0.3): [ranks < a for a in ours], ("base", 0.3): [ranks < a for a in theirs]}
    first, second = singles(answering(cells))
    found = (first - second).difference()
    assert (found.effect, found.p) == pytest.approx((5.25, stats.ttest_rel(ours, theirs).pvalue), rel=0.01)


def test_two_perfect_models_do_not_differ_and_are_not_known_to_be_equal(answering):
    first, second = singles(answering({(model, 0.3): np.ones((2, 100)) for model in ("base", "biWay")}))
    found = (first - second).difference()
    assert (found.effect, found.p) == (0, 1)
    assert found.low < -1 and found.high > 1
    assert first.interval() == pytest.approx((96.3, 100), abs=0.01)


def test_an_accuracys_interval_widens_when_seeds_disagree(answering):
    ranks = np.arange(10_000) % 100
    cells = {("base", 0.3): [ranks < 80] * 3, ("biWay", 0.3): [ranks < a for a in (76, 80, 84)]}
    steady, shaky = (np.ptp(score.interval()) for score in singles(answering(cells)))
    assert steady == pytest.approx(1.57, abs=0.01)
    assert shaky == pytest.approx(np.ptp(stats.ttest_1samp([76, 80, 84], 0).confidence_interval()), rel=0.1)


@pytest.mark.parametrize("luck", [0, 0.1, 0.3])
@pytest.mark.parametrize("seeds", [(5, 5), (3, 3), (3, 1), (2, 2)], ids=str)
def test_equally_good_models_rarely_differ(simulate, seeds, luck):
    random = np.random.default_rng(0)
    cells = {("biWay", 0.3): (1.8, 0.4, seeds[0]), ("base", 0.3): (1.8, 0.4, seeds[1])}
    alarms = {"singles": [], "ensembles": []}
    for _ in range(TRIALS):
        scores = simulate(random, cells, pairs=600, luck=luck)
        for kind, found in alarms.items():
            if len(both := list(getattr(scores, kind).values())) == 2:
                found.append((both[0] - both[1]).difference().p < 0.05)
    rates = {kind: float(np.mean(found)) for kind, found in alarms.items() if found}
    print(rates)
    # Three standard errors above 5%, except where two seeds must measure a very large spread.
    assert max(rates.values()) <= (0.15 if (seeds, luck) == ((2, 2), 0.3) else 0.083)


def test_a_corrected_interval_is_scipys_at_the_level_of_holms_step(answering):
    shares = {"reference": 0.7, "far": 0.3, "near": 0.69, "nearer": 0.7}
    right = {
        (m, 0.3): np.random.default_rng(n).random((1, 400)) < s for n, (m, s) in enumerate(shares.items())
    }
    reference, *others = singles(answering(right))
    found = corrected(dict(enumerate(other - reference for other in others))).values()
    first, *rest = (100.0 * own[0] for own in right.values())
    assert [each.p < 0.05 for each in found] == [True, False, False]
    for each, own, open_tests in zip(found, rest, (3, 2, 2), strict=True):
        expected = stats.ttest_rel(own, first).confidence_interval(1 - 0.05 / open_tests)
        assert (each.low, each.high) == pytest.approx(expected)


def test_a_corrected_interval_leaves_out_zero_just_if_p_is_below_the_level(answering):
    random, outcomes = np.random.default_rng(0), set()
    for _ in range(50):
        right = {(str(model), 0.3): random.random((2, 200)) < random.uniform(0.6, 0.8) for model in range(6)}
        reference, *others = singles(answering(right))
        found = corrected(dict(enumerate(other - reference for other in others))).values()
        outcomes |= {(each.p < 0.05, each.low * each.high > 0) for each in found}
    assert outcomes == {(True, True), (False, False)}
