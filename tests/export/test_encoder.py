"""The export of a model that reads an encoder, made by the real stages."""

import csv
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from maxcosine import Predictor
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.export.gathering import gather
from maxcosine.members.record import Record
from maxcosine.prediction.folder import Export
from maxcosine.records.results import Results
from maxcosine.sources.demo.tiny_bert import write_encoder
from maxcosine.tracking.mlflow_model import package
from maxcosine.vectors.encoder import Reader
from maxcosine.vectors.space import Space

PAIRS = [("The dog runs.", "A cat doesn't sing."), ("the man " * 100, "old dog"), ("a dog", "一 二")]


def write_model(folder, seed):
    folder.mkdir()
    words = ["a", "the", "dog", "cat", "man", "old"]
    write_encoder(folder, dict(zip(words, np.random.default_rng(seed).normal(size=(6, 8)), strict=True)))
    return folder


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    model = write_model(tmp_path_factory.mktemp("secret") / "tiny-bert", 0)
    return {
        "sources": {"glove": None, "word2vec": None, "encoder": str(model)},
        "embed": {"layer": 2},
        "match": {"single": "encoder"},
        "grid": {"variants": ["plus-learned"]},
    }


@pytest.fixture(scope="module")
def paths(tmp_path_factory, run_experiment, settings):
    return run_experiment(tmp_path_factory.mktemp("in-context"), **settings)


def answers(predictor, pairs=PAIRS[:2]):
    return np.array([list(each.probabilities.values()) for each in predictor.predict(pairs)])


def test_both_runtimes_repeat_the_records(paths):
    with (paths.root / "test.csv").open() as file:
        pairs = [(row["premise"], row["hypothesis"]) for row in csv.DictReader(file)]
    export, stored = Export.load(paths.export), Results.load(paths.ensemble).best.probabilities("test")
    assert export.graph
    for own in export, replace(export, graph=None):
        found = [list(each.probabilities.values()) for each in Predictor(own).answers(pairs)]
        assert np.array(found) == pytest.approx(stored, abs=2e-3)


def test_it_refuses_code_that_pools_the_encoders_states_otherwise(paths, monkeypatch):
    monkeypatch.setattr("maxcosine.vectors.encoder.LENGTH", 5.0)
    with pytest.raises(InputError, match="other answers"):
        Predictor.load(paths.export)


@pytest.mark.parametrize(("module", "encodings"), [("matching", 1), ("encoder", 2)])
def test_edited_code_trains_again_and_the_members_before_it_are_kept(
    experiment, settings, tmp_path, edit, module, encodings
):
    def member():
        paths = experiment(**settings | {"grid": {"variants": ["base"], "seeds": [1]}}, until="train")
        return Record.load(paths.train("base") / "dropout0.1-seed1")

    first = member()
    edit(f"vectors/{module}.py", "EDITED = True")
    assert member().key != first.key
    assert len(list(tmp_path.glob("store/**/shard-*.npy"))) == encodings
    edit(f"vectors/{module}.py", "")
    assert member() == first


def test_the_records_mark_the_pairs_that_get_no_label(paths):
    with (paths.root / "test.csv").open() as file:
        pairs = [(row["premise"], row["hypothesis"]) for row in csv.DictReader(file)]
    labelled = [each.label is not None for each in Predictor.load(paths.export).predict(pairs)]
    assert Results.load(paths.ensemble).best.answered("test").tolist() == labelled
    assert any(labelled) and not all(labelled)


def test_words_stay_words_and_no_pair_depends_on_another(paths):
    predictor = Predictor.load(paths.export)
    usual, long, blind = predictor.predict(PAIRS)
    assert [match.word for match in usual.alignment] == ["a", "cat", "does", "n't", "sing", "."]
    assert len(long.premise_alignment) == 200 and long.label
    assert (blind.label, blind.unknown_words) == (None, ["一", "二"])
    assert answers(pickle.loads(pickle.dumps(predictor)), PAIRS[:1]) == pytest.approx(
        answers(predictor)[:1], abs=1e-4
    )


def test_it_carries_only_the_layers_in_use_and_says_what_it_learnt_from(paths):
    names = Export.load(paths.export).lexicon.weights
    assert {name.split(".")[2] for name in names if name.startswith("encoder.")} == {"0", "1"}
    assert "It learnt from outside data" in (paths.export / "README.md").read_text()
    assert not any(b"secret" in f.read_bytes() or b".py" in f.read_bytes() for f in paths.export.iterdir())
    arm = Results.load(paths.ensemble).best.arm
    assert {
        "sources.encoder": "tiny-bert",
        "embed.layer": 2,
        "match.single": "encoder",
    }.items() <= arm.settings.items()


def test_a_named_encoder_is_taken_from_a_folder_and_checked(paths, settings, tmp_path, monkeypatch):
    folder, export = shutil.copytree(paths.export, tmp_path / "named"), Export.load(paths.export)
    replace(export, lexicon=replace(export.lexicon, carried=False)).save(folder, "")
    assert not (folder / "encoder.safetensors").exists() and not (folder / "tokenizer.json").exists()
    monkeypatch.delenv("MAXCOSINE_ENCODER", raising=False)
    with pytest.raises(InputError, match=r"reads the encoder tiny-bert\. Set MAXCOSINE_ENCODER"):
        Predictor.load(folder)
    monkeypatch.setenv("MAXCOSINE_ENCODER", str(tmp_path / "typo"))
    with pytest.raises(InputError, match=r"there is no folder .*typo\. Unset it"):
        Predictor.load(folder)
    monkeypatch.setenv("MAXCOSINE_ENCODER", str(write_model(tmp_path / "other", 1)))
    with pytest.raises(InputError, match=r"model\.safetensors is not that of tiny-bert"):
        Predictor.load(folder)
    monkeypatch.setenv("MAXCOSINE_ENCODER", settings["sources"]["encoder"])
    assert np.array_equal(answers(Predictor.load(folder)), answers(Predictor(export)))


def test_an_export_that_names_its_encoder_holds_each_weight_once(paths, settings, tmp_path, monkeypatch):
    monkeypatch.setenv("MAXCOSINE_ENCODER", settings["sources"]["encoder"])
    export, card = gather(paths, Results.load(paths.ensemble).best, carry=False)
    export.save(tmp_path / "named", card)
    weight = export.weights[1]["mix.weight"].tobytes()
    assert weight in (paths.export / "model.onnx").read_bytes()
    assert weight not in (tmp_path / "named/model.onnx").read_bytes()
    small = pickle.loads(pickle.dumps(Predictor.load(tmp_path / "named")))
    assert answers(small) == pytest.approx(answers(Predictor.load(paths.export)), abs=1e-6)


@pytest.mark.parametrize("name", ["encoder.safetensors", "encoder.onnx", "encoder.json", "tokenizer.json"])
def test_a_lost_file_is_named(paths, tmp_path, name):
    (shutil.copytree(paths.export, tmp_path / "model") / name).unlink()
    with pytest.raises(InputError, match=f"damaged: {name} is missing"):
        Predictor.load(tmp_path / "model")


def test_it_predicts_without_torch_and_its_mlflow_model_requires_the_tokenizer(paths, tmp_path):
    predict = "maxcosine.Predictor.load(sys.argv[1]).predict([('a', 'b')])"
    code = f"import sys, maxcosine; {predict}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, paths.export], text=True).split()
    assert "tokenizers" in loaded and not {"torch", "transformers", "onnx", "huggingface_hub"} & set(loaded)
    package(paths.export, tmp_path / "logged")
    assert "tokenizers==" in (tmp_path / "logged/requirements.txt").read_text()


def test_fine_tuning_takes_the_same_encoder_and_layer_alone(paths, settings, experiment, tmp_path):
    shutil.copytree(paths.states, tmp_path / "store/_states")
    start = settings | {"train": {"start_from": str(paths.export), "learning_rate": 1e-9}, "until": "train"}
    tuned = experiment(**start)
    ours, theirs = (Record.weights(own.train("plus-learned") / "dropout0.1-seed1") for own in (tuned, paths))
    assert all(np.allclose(ours[name], theirs[name], atol=1e-6) for name in theirs)
    other = settings["sources"] | {"encoder": str(write_model(tmp_path / "other", 1))}
    with pytest.raises(InputError, match="trained on another encoder"):
        experiment(**start | {"sources": other})
    with pytest.raises(InputError, match="reads the encoder's layer 2"):
        experiment(**start | {"embed": {"layer": 1}})
    with pytest.raises(InputError, match=r"needs embed\.eight_bits to be false"):
        experiment(**start | {"embed": {"layer": 2, "eight_bits": True}})


def test_a_model_in_eight_bits_is_exported_and_opened_where_the_rounding_differs(
    experiment, settings, monkeypatch
):
    paths = experiment(**settings | {"embed": {"layer": 2, "eight_bits": True}})
    assert "2, in eight bits" in (paths.export / "README.md").read_text()
    here, real, best = (
        answers(Predictor.load(paths.export)),
        Reader.vectors,
        Results.load(paths.ensemble).best,
    )

    def moved(by):
        def vectors(*arguments):
            found = real(*arguments)
            return found + np.random.default_rng(0).normal(0, by * found.std(), found.shape).astype(
                found.dtype
            )

        monkeypatch.setattr(Reader, "vectors", vectors)

    moved(0.03)
    assert 1e-4 < abs(answers(Predictor.load(paths.export)) - here).max() < 0.1
    assert gather(paths, best)[0].manifest.accuracy
    moved(0.5)
    with pytest.raises(InputError, match="other vectors"):
        gather(paths, best)


@pytest.mark.parametrize("unknown", ["zero", "random"])
def test_a_static_export_repeats_the_pipelines_vector_for_an_unknown_word(experiment, unknown):
    paths = experiment(embed={"unknown": unknown}, grid={"variants": ["base"], "seeds": [1]})
    corpus, table = Export.load(paths.export).lexicon.embed([(["quux", "dog"], ["cat"], 0)], 4)
    trained = Space.load(paths.match("single")).table[Corpus.load(paths.prepare).words.index("quux")]
    assert np.array_equal(table[corpus.tokens[0]], trained) and trained.any() == (unknown == "random")
    assert Results.load(paths.ensemble).best.arm.settings["embed.unknown"] == unknown
