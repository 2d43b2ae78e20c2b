import shutil

import numpy as np
import pytest

from maxcosine import Predictor
from maxcosine.cli.export import command as export_command
from maxcosine.config.catalog import MODELS
from maxcosine.corpus.pairs import read_pairs
from maxcosine.errors import InputError
from maxcosine.evaluation.results import Results
from maxcosine.export.assessment import assess
from maxcosine.export.exporting import choose, gather
from maxcosine.export.manifest import Manifest
from maxcosine.vectors.embedding import Embedding


def assert_predicts_as_in_training(folder, ensemble, data):
    predictor, pairs = Predictor.load(folder), read_pairs(data.parents[1] / "test.csv")
    predictions = predictor.predict((row.premise, row.hypothesis) for row in pairs.rows)
    stored = ensemble.probabilities("test")
    assert stored.std(axis=0).max() > 1e-4, "a constant model would prove nothing"
    np.testing.assert_allclose([list(each.probabilities.values()) for each in predictions], stored, atol=2e-6)
    assert assess(predictor, pairs).accuracy == pytest.approx(ensemble.accuracy("test"))


@pytest.mark.parametrize("name", MODELS)
def test_every_model_predicts_from_text_what_it_predicted_in_training(name, every_model, tmp_path):
    ensemble = choose(Results.load(every_model / "ensemble"), name)
    export, card = gather(every_model, ensemble)
    export.save(tmp_path / "model", card)
    assert_predicts_as_in_training(tmp_path / "model", ensemble, every_model)


@pytest.mark.parametrize(
    "changes",
    [
        {"match": {"fusion": "cca", "cca_directions": 2}, "ensemble": {"average": "logits"}},
        {"match": {"fusion": "scaled"}, "embed": {"window": 1}, "corpus": {"lowercase": False}},
        {"embed": {"scope": "all"}, "export": {"extra_words": 0}},
        {"sources": {"glove": None}, "match": {"single": "word2vec"}, "grid": {"variants": ["base"]}},
        {"embed": {"window": 0}, "match": {"ties": "last"}, "labels": ("entailment", "not_entailment")},
    ],
    ids=["cca and logits", "scaled and cased", "pooled over all", "one library", "two classes, last tie"],
)
def test_the_export_stage_keeps_every_setting(experiment, changes):
    data = experiment(**changes)
    best = Results.load(data / "ensemble").best
    shutil.rmtree(data / "embed")  # the export stands alone
    assert_predicts_as_in_training(data / "model", best, data)


def test_the_stage_exports_the_ensemble_that_is_best_on_dev(every_model):
    ensembles = Results.load(every_model / "ensemble").ensembles
    exported = Manifest.load(every_model / "model")
    assert exported.accuracy["dev"] == max(ensemble.accuracy("dev") for ensemble in ensembles)


def test_words_beyond_train_keep_their_pretrained_vectors(every_model):
    export, _ = gather(every_model, choose(Results.load(every_model / "ensemble"), "biEmb"))
    for name, library in export.lexicon.libraries.items():
        lines = (every_model.parents[1] / f"{name}.txt").read_text().splitlines()
        for word, *vector in map(str.split, lines):
            assert library.matrix[library.rows[word]].tolist() == np.float32(vector).tolist()
        assert "quux" not in library.rows


def test_exports_are_the_same_byte_for_byte(every_model, tmp_path):
    export, card = gather(every_model, Results.load(every_model / "ensemble").best)
    export.save(tmp_path / "again", card)
    first, second = (
        {f.name: f.read_bytes() for f in m.iterdir()} for m in (every_model / "model", tmp_path / "again")
    )
    assert first == second


@pytest.fixture
def project(every_model, tmp_path, monkeypatch):
    shutil.copytree(
        every_model, tmp_path / "data" / "tiny", ignore=shutil.ignore_patterns("download", "store")
    )
    (tmp_path / "params.yaml").write_text("name: tiny\ngrid: {variants: [biWay]}\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_command_exports_the_dropout_asked_for(project):
    export_command("biWay", project / "out", 0.4)
    assert Manifest.load(project / "out").members == ("dropout0.4-seed1", "dropout0.4-seed2")


@pytest.mark.parametrize(
    ("name", "dropout", "message"), [("biway", None, "are biWay, base"), ("biWay", 0.3, "only at 0.1, 0.4")]
)
def test_the_command_lists_what_was_trained(project, name, dropout, message):
    with pytest.raises(InputError, match=message):
        export_command(name, project / "out", dropout)
    assert not (project / "out").exists()


def test_the_command_refuses_weights_that_were_trained_on_other_vectors(project):
    folder = project / "data" / "tiny" / "embed" / "glove"
    embedding = Embedding.load(folder)
    Embedding(-embedding.matrix, embedding.pretrained, embedding.coverage).save(folder)
    with pytest.raises(InputError, match="out of step"):
        export_command("biWay", project / "out")
    assert not (project / "out").exists()
