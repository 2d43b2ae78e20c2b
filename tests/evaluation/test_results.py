from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_up import project, results_of
from scipy.special import softmax

from maxcosine.config.params import TrainParams
from maxcosine.errors import InputError
from maxcosine.prediction.averaging import combine
from maxcosine.records.results import Results
from maxcosine.training.stopping import Epoch

LABELS = ("entailment", "contradiction", "neutral")
GOLD = {"dev": np.array([0, 1]), "test": np.array([2, 1]), "extra": np.array([0, 0])}


def test_averaging_logits_equals_the_softmax_of_their_mean():
    logits = 3 * np.random.default_rng(0).normal(size=(4, 50, 3))
    np.testing.assert_allclose(combine(softmax(logits, -1), "logits"), softmax(logits.mean(0), -1))


def test_one_sure_member_outvotes_two_by_logits_but_not_by_probabilities():
    members = np.array([[[0.8, 0.2]], [[0.8, 0.2]], [[0.0, 1.0]]], np.float32)
    assert combine(members, "probabilities").argmax() == 0
    assert combine(members, "logits") == pytest.approx(np.array([[0, 1]]), abs=1e-6)


def test_the_best_ensemble_is_chosen_on_dev_alone(answering):
    results = answering(
        test={("base", 0.3): [[1, 1]], ("biWay", 0.3): [[0, 0]]},
        dev={("base", 0.3): [[1, 0]], ("biWay", 0.3): [[1, 1]]},
    )
    assert (results.best.model, results.best.accuracy("test")) == ("biWay", 0)


def test_diverged_members_are_kept_apart_through_saving_and_loading(record, tmp_path):
    right = {split: np.eye(3, dtype=np.float32)[gold] for split, gold in GOLD.items()}
    members = [
        (record("base", 0.3, 1, diverged=2), {}),
        (record("base", 0.3, 2), right),
        (record("esim", 0.3, 1, diverged=1), {}),
    ]
    results_of(GOLD, members, "logits").save(tmp_path)

    results = Results.load(tmp_path)
    [ensemble] = results.ensembles
    assert results.runs == tuple(run for run, _ in members)
    assert results.splits == ("dev", "test", "extra")
    assert [run.model for run in results.diverged] == ["base", "esim"]
    assert (ensemble.runs, ensemble.diverged) == ((members[1][0],), (members[0][0],))
    assert (ensemble.average, ensemble.member_accuracies("test")) == ("logits", [100])


def test_a_grid_in_which_everything_diverged_is_saved_but_gives_no_answer(tmp_path):
    paths = project(tmp_path, {"grid": {"variants": ["base"]}}, diverged=lambda *_: True)
    results = Results.load(paths.ensemble)
    assert results.diverged == results.runs != ()
    assert paths.summary.read_text().startswith("Every member diverged")
    assert pd.read_parquet(paths.predictions).empty
    for ask in results.check_answered, lambda: results.best, lambda: results.choose("base"):
        with pytest.raises(InputError, match="Every member diverged"):
            ask()


@pytest.mark.parametrize(
    ("dev", "limit", "cut_short"),
    [
        ([70], 1, True),
        ([70, 75, 76], 3, True),
        ([70, 75, 75.3], 3, False),
        ([70, 75, 76], 30, False),
        ([70, 72, 74, 75, 76, 77, 77.4, 77.8], 8, True),
        ([70, 72, 74, 75, 78, 76, 77, 78.1], 8, False),
    ],
)
def test_a_model_is_cut_short_if_the_limit_stopped_it_while_dev_was_climbing(record, dev, limit, cut_short):
    history = tuple(Epoch(number, 1, 1, accuracy, 1) for number, accuracy in enumerate(dev, 1))
    run = replace(record("base", 0.3, 1), history=history, settings=TrainParams(epochs=limit))
    right = {split: np.eye(3)[gold] for split, gold in GOLD.items()}
    assert results_of(GOLD, [(run, right)], "logits").best.cut_short == cut_short
