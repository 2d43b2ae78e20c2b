"""`plus-learned` with Muon, from training to the alignments in its records."""

from collections import Counter

import numpy as np
from synthetic import corpus_and_space

from maxcosine.members.predictions import write_records
from maxcosine.members.record import Record
from maxcosine.members.weights import load_stack
from maxcosine.prediction.averaging import vote
from maxcosine.training.batches import PairTensors
from maxcosine.training.inference import alignments

CORPUS, SPACE = corpus_and_space()
TRAIN = {"hidden": 6, "batch_size": 24, "learning_rate": 0.02, "optimizer": "muon", "device": "cpu"}


def test_a_member_that_resumes_with_muon_ends_as_an_unbroken_one(run_grid, capsys):
    run_grid("plus-learned", {"train": TRAIN | {"epochs": 1}})
    (resumed,) = run_grid("plus-learned", {"train": TRAIN | {"epochs": 3}})
    assert "resumes after epoch 1" in capsys.readouterr().err
    (unbroken,) = run_grid("plus-learned", {"train": TRAIN | {"epochs": 3}}, store="other")
    assert Record.load(resumed).best_epoch > 1
    np.testing.assert_equal(Record.weights(resumed), Record.weights(unbroken))


def test_only_a_learned_alignment_is_recorded_and_it_is_that_of_the_kept_weights(run_grid, tmp_path):
    (learned,), (static,) = (
        run_grid(model, {"train": TRAIN | {"epochs": 1}}) for model in ("plus-learned", "base")
    )
    for folder, output in (learned, "records"), (static, "static"):
        write_records([folder], CORPUS, SPACE, "cpu", tmp_path / output)
    assert not Record.alignments(tmp_path / "static" / static.name)
    model = load_stack("plus-learned", 5, 6, 3, [Record.weights(learned)])
    expected = alignments(model, PairTensors.of(CORPUS, SPACE), CORPUS.splits["test"])
    found = Record.alignments(tmp_path / "records" / learned.name)
    spans = [CORPUS.span(2 * pair + 1) for pair in CORPUS.splits["test"]]
    first = CORPUS.span(2 * CORPUS.splits["test"].start).start
    hypotheses = np.concatenate([np.arange(span.start, span.stop) for span in spans]) - first
    for name, members in zip(("matches", "cosines"), expected, strict=True):
        np.testing.assert_allclose(found[name], members[0][hypotheses], atol=1e-3)


def test_an_ensembles_match_has_the_most_votes_and_then_the_highest_mean_cosine():
    random = np.random.default_rng(0)
    for members in range(1, 6):
        positions, cosines = random.integers(3, size=(members, 50)), random.uniform(-1, 1, (members, 50))
        for chosen, own, *found in zip(positions.T, cosines.T, *vote(positions, cosines), strict=True):
            _, mean, best = max((count, own[chosen == p].mean(), p) for p, count in Counter(chosen).items())
            np.testing.assert_allclose(found, (best, mean), atol=1e-6)
