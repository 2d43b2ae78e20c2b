from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from maxcosine.corpus.pairs import PairRow
from maxcosine.tuning.outcome import Outcome
from maxcosine.tuning.task import Task


def outcome(before, after, monkeypatch, premises=100):
    """Of two models that are right on the first so many of 100 pairs."""
    rows = [PairRow(n, str(n * premises // 100), "", "yes") for n in range(100)]
    monkeypatch.setattr("maxcosine.tuning.outcome.correct", lambda model, *_: np.arange(100) < model.right)
    task = Task(("no", "yes"), {"test": rows}, {"no": "no", "yes": "yes"}, 0)
    return Outcome.of(SimpleNamespace(right=before), SimpleNamespace(right=after), task)


def test_independent_pairs_give_the_paired_t_test_and_shared_premises_count_for_less(monkeypatch):
    found, reference = outcome(50, 60, monkeypatch), stats.ttest_1samp([100] * 10 + [0] * 90, 0)
    assert (found.before, found.after) == (50, 60)
    assert (found.gain.low, found.gain.high) == pytest.approx(tuple(reference.confidence_interval()))
    assert found.gain.p == pytest.approx(reference.pvalue)
    assert outcome(50, 60, monkeypatch, premises=10).gain.p > 0.05 > found.gain.p


@pytest.mark.parametrize(
    ("after", "verdict"),
    [(40, "is no better"), (50, "is no better"), (52, "may be no better"), (60, "is better")],
)
def test_only_a_gain_beyond_chance_is_called_better(after, verdict, monkeypatch):
    assert outcome(50, after, monkeypatch).verdict.startswith(f"The new model {verdict} than")
