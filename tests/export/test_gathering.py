import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from maxcosine import Predictor
from maxcosine.cli.export import command as export_command
from maxcosine.config.catalog import MODELS, PAPER_VARIANTS
from maxcosine.corpus.pairs import read_pairs
from maxcosine.errors import InputError
from maxcosine.evaluation.results import Results
from maxcosine.export.assessment import assess
from maxcosine.export.files import Scorer
from maxcosine.export.folder import Manifest
from maxcosine.export.gathering import choose, gather
from maxcosine.export.graph import TWINS


def assert_predicts_as_in_training(folder, ensemble, paths):
    predictor, pairs = Predictor.load(folder), read_pairs(paths.root / "test.csv")
    predictions = predictor.answers((row.premise, row.hypothesis) for row in pairs.rows)
    stored = ensemble.probabilities("test")
    assert stored.std(axis=0).max() > 1e-4, "a constant model would prove nothing"
    np.testing.assert_allclose([list(each.probabilities.values()) for each in predictions], stored, atol=2e-6)
    assert assess(Scorer(predictor), pairs).accuracy == pytest.approx(ensemble.accuracy("test"))


@pytest.mark.parametrize("name", MODELS)
def test_every_model_predicts_from_text_what_it_predicted_in_training(name, every_model, gathered, tmp_path):
    ensemble, export, card = gathered(name)
    export.save(tmp_path / "model", card)
    light = name in (*PAPER_VARIANTS, "hypothesis-only", "esim") or name.startswith("plus")
    assert (tmp_path / "model" / "model.onnx").exists() == light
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
    paths = experiment(**changes)
    best = Results.load(paths.ensemble).best
    shutil.rmtree(paths.embed("glove").parent)  # the export stands alone
    assert_predicts_as_in_training(paths.export, best, paths)


def test_the_stage_exports_the_ensemble_that_is_best_on_dev(every_model):
    ensembles = Results.load(every_model.ensemble).ensembles
    exported = Manifest.load(every_model.export)
    assert exported.accuracy["dev"] == max(ensemble.accuracy("dev") for ensemble in ensembles)


def test_words_beyond_train_keep_their_pretrained_vectors(every_model, gathered):
    _, export, _ = gathered("biEmb")
    for name, library in export.lexicon.libraries.items():
        lines = (every_model.root / f"{name}.txt").read_text().splitlines()
        for word, *vector in map(str.split, lines):
            assert library.matrix[library.rows[word]].tolist() == np.float32(vector).tolist()
        assert "quux" not in library.rows


def test_exports_are_the_same_byte_for_byte(every_model, tmp_path):
    results = Results.load(every_model.ensemble)
    export, card = gather(every_model, results, results.best)
    export.save(tmp_path / "again", card)
    first, second = (
        {f.name: f.read_bytes() for f in m.iterdir()} for m in (every_model.export, tmp_path / "again")
    )
    assert first == second


@pytest.fixture
def project(every_model, tmp_path, monkeypatch):
    shutil.copytree(
        every_model.data, tmp_path / "data" / "tiny", ignore=shutil.ignore_patterns("download", "store")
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


def one_word_more(text):
    header, first, *rest = text.splitlines()
    return "\n".join([header, f"dog {first}", *rest])


def another_dog(text):
    return re.sub(r"(?m)^dog \S+", "dog 0.5", text)


@pytest.mark.parametrize(
    ("half_a_run", "cause"),
    [
        ({"until": "prepare", "edit": ("train.csv", one_word_more)}, "pairs of train"),
        ({"until": "predict", "edit": ("test.csv", one_word_more)}, "pairs of test"),
        ({"until": "prepare", "evaluation_sets": {"more": "dev.csv"}}, "pairs of more"),
        ({"until": "embed", "edit": ("glove.txt", another_dog)}, "word vectors"),
        ({"until": "match", "edit": ("glove.txt", another_dog)}, "word vectors"),
        ({"until": "match", "edit": ("glove.txt", lambda text: text.replace("cow", "ox"))}, "sources.glove"),
        ({"until": "match", "match": {"ties": "last"}}, "matches"),
        ({"until": "train", "train": {"epochs": 2}}, "does not hold the member"),
    ],
)
def test_half_a_run_is_never_exported_with_the_old_accuracy(experiment, half_a_run, cause):
    grid = {"variants": ["base"], "seeds": [1]}
    experiment(grid=grid, until="ensemble")
    paths = experiment(grid=grid, **half_a_run)
    results = Results.load(paths.ensemble)
    with pytest.raises(InputError, match=f"out of step: .*{cause}"):
        gather(paths, results, results.best)


def test_runs_of_format_1_are_exported_if_their_predictions_are_repeated(every_model):
    results = Results.load(every_model.ensemble)
    ensemble = choose(results, "biWay")
    older = replace(ensemble, runs=tuple(replace(run, data="", pairs={}) for run in ensemble.runs))
    export, _ = gather(every_model, results, older)
    assert export.manifest.keys == tuple(run.key for run in ensemble.runs)

    stored = older.member_probabilities
    other = replace(older, member_probabilities=stored | {"test": stored["test"][:, ::-1]})
    with pytest.raises(InputError, match="stored predictions of biWay"):
        gather(every_model, results, other)


def test_a_graph_that_no_longer_restates_its_model_is_left_out(every_model, monkeypatch, capsys):
    def edited(member, *sides, **options):
        return member.g.Mul(twin(member, *sides, **options), 1.02)

    twin, results = TWINS["esim.ESIM"], Results.load(every_model.ensemble)
    monkeypatch.setitem(TWINS, "esim.ESIM", edited)
    export, _ = gather(every_model, results, choose(results, "esim"))
    assert export.graph is None
    assert "model.onnx is left out" in capsys.readouterr().out
