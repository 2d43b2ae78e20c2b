import re
import shutil
import warnings
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from maxcosine import Predictor
from maxcosine.cli.app import app
from maxcosine.cli.export import command as export_command
from maxcosine.config.catalog import MODELS
from maxcosine.corpus.pairs import read_files
from maxcosine.errors import InputError
from maxcosine.export.gathering import gather
from maxcosine.export.graph import build_graph
from maxcosine.export.member_graph import member_graph
from maxcosine.prediction.assessment import assess
from maxcosine.prediction.bulk import Scorer
from maxcosine.prediction.folder import Manifest
from maxcosine.prediction.reading import Reading, Selection
from maxcosine.records.results import Results


def assert_predicts_as_in_training(folder, ensemble, paths):
    predictor, pairs = Predictor.load(folder), read_files([(paths.root / "test.csv", None)])
    predictions = predictor.answers((row.premise, row.hypothesis) for row in pairs.rows)
    stored = ensemble.probabilities("test")
    assert stored.std(axis=0).max() > 1e-4, "a constant model would prove nothing"
    np.testing.assert_allclose([list(each.probabilities.values()) for each in predictions], stored, atol=2e-6)
    with warnings.catch_warnings(action="ignore"):  # a sentence may have no known word, which is a miss
        labelled = [
            bool(each.label) for each in predictor.predict((r.premise, r.hypothesis) for r in pairs.rows)
        ]
    accuracy = 100 * (ensemble.correct("test") & labelled).mean()
    found = (each.label for _, each in Scorer(predictor)(pairs.rows))
    assert assess(predictor.labels, found, pairs).accuracy == pytest.approx(accuracy)


@pytest.mark.parametrize("name", [name for name in MODELS if "-no-" not in name])
def test_every_model_predicts_from_text_what_it_predicted_in_training(name, every_model, gathered, tmp_path):
    ensemble, export, card = gathered(name)
    export.save(tmp_path / "model", card)
    light = name not in ("word-by-word", "mlstm", "random-match")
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


def test_exports_are_the_same_byte_for_byte(every_model, tmp_path, monkeypatch):
    monkeypatch.setattr("maxcosine.export.graph.member_graph", member_graph)  # which traces anew
    results = Results.load(every_model.ensemble)
    export, card = gather(every_model, results.best)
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


def test_the_commands_flags_set_how_text_is_read_and_the_card_says_so(project, every_model):
    flags = ["--language", "en", "--strip-markup", "--evidence", "90", "3"]
    assert CliRunner().invoke(app, ["export", "biWay", "out", *flags]).exit_code == 0
    assert Manifest.load(project / "out").reading == Reading("en", True, Selection(90, 3))
    assert Manifest.load(every_model.export).reading == Reading()
    card, default = (
        (folder / "README.md").read_text("utf-8") for folder in (project / "out", every_model.export)
    )
    for words in "in English gets no label", "citation marks", "more than 90", "3 at most":
        assert words in card and words not in default


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ({"language": "english"}, "one of .* en, "),
        ({"evidence": (90, 0)}, "sentences must be between 1 and 10"),
    ],
)
def test_a_setting_that_could_not_be_read_back_is_refused(flag, message, tmp_path):
    with pytest.raises(InputError, match=message):
        export_command("biWay", tmp_path / "out", **flag)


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
        gather(paths, results.best)


def test_runs_of_format_1_are_exported_if_their_predictions_are_repeated(every_model):
    results = Results.load(every_model.ensemble)
    ensemble = results.choose("biWay")
    older = replace(ensemble, runs=tuple(replace(run, data="", pairs={}) for run in ensemble.runs))
    export, _ = gather(every_model, older)
    assert export.manifest.keys == tuple(run.key for run in ensemble.runs)

    stored = older.member_probabilities
    other = replace(older, member_probabilities=stored | {"test": stored["test"][:, ::-1]})
    with pytest.raises(InputError, match="stored predictions of biWay"):
        gather(every_model, other)


def test_a_graph_that_gives_other_answers_than_torch_is_left_out(every_model, monkeypatch, capsys):
    def a_little_off(manifest, weights, *rest):
        return build_graph(manifest, [{k: 1.02 * v for k, v in own.items()} for own in weights], *rest)

    monkeypatch.setattr("maxcosine.export.gathering.build_graph", a_little_off)
    export, card = gather(every_model, Results.load(every_model.ensemble).choose("base"))
    assert export.graph is None
    assert "Its graph gives other answers" in capsys.readouterr().out
    assert "It has no ONNX graph" in card
