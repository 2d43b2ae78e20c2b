"""The shipped model. Its encoder is not in the repository, so most of these give the graph other vectors."""

import csv
import os
import shutil
import zipfile
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from hatchling.builders.wheel import WheelBuilder
from huggingface_hub import try_to_load_from_cache
from safetensors.numpy import load_file
from typer.testing import CliRunner

from maxcosine import Predictor
from maxcosine.cli.app import app
from maxcosine.config import preset
from maxcosine.config.params import Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.export.torch_network import TorchNetwork
from maxcosine.members.start_from import check_start
from maxcosine.paths import model_folder
from maxcosine.prediction.encoder_lexicon import EncoderLexicon
from maxcosine.prediction.folder import Export, Manifest
from maxcosine.prediction.onnx_network import OnnxNetwork
from maxcosine.prediction.reading import Reading, Selection
from maxcosine.sources.pretrained import FILES
from maxcosine.vectors.encoder import Encoder

ROOT = Path(__file__).parents[2]
SHIPPED = ROOT / "src/maxcosine_english"
UNRELATED = (
    "The printer is out of paper.",
    "Glaciers carve deep valleys.",
    "The budget was approved in May.",
    "Our team uses a shared calendar.",
    "Honey never spoils.",
    "The tenant pays the water bill.",
    "Jazz began in New Orleans.",
    "The server restarts at midnight.",
    "My neighbour keeps bees.",
    "Copper conducts heat well.",
    "The novel has three narrators.",
    "Parking is free on Sundays.",
    "The vaccine is stored cold.",
    "Exports rose last quarter.",
    "The choir rehearses on Tuesdays.",
    "Passwords expire after a year.",
    "The soup needs more salt.",
    "The ferry was delayed by fog.",
    "Students must wear goggles.",
    "The court adjourned the case.",
)
"""Model-written."""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_folder_of_that_name_comes_first_and_a_file_does_not(model):
    Path("english").touch()
    assert model_folder("english") == SHIPPED
    Path("english").unlink()
    assert [model_folder("./english"), model_folder("~english")] == [Path("english"), Path("~english")]
    shutil.copytree(model, "english")
    assert Predictor.load("english").predict([("a dog", "a cat")]) == Predictor.load(model).predict(
        [("a dog", "a cat")]
    )


@pytest.mark.parametrize("project", [ROOT, ROOT / "lite"])
def test_both_wheels_hold_it_whole_in_ten_megabytes(project, tmp_path):
    [wheel] = WheelBuilder(str(project)).build(directory=str(tmp_path), versions=["standard"])
    packed = zipfile.Path(wheel, "maxcosine_english/")
    files = {file.name: file.read_bytes() for file in packed.iterdir() if file.is_file()}
    assert files == {file.name: file.read_bytes() for file in SHIPPED.iterdir() if file.is_file()}
    assert "model.json" in files and sum(map(len, files.values())) <= 10_000_000
    assert not {"encoder.safetensors", "tokenizer.json"} & set(files)


def test_its_seal_holds_and_its_graph_repeats_torch(monkeypatch):
    width = Encoder.load(SHIPPED).width
    monkeypatch.setattr(EncoderLexicon, "load", lambda *_: SimpleNamespace(width=width, in_context=True))
    export = Export.load(SHIPPED)
    export = replace(export, manifest=replace(export.manifest, samples=()))
    random, offsets = np.random.default_rng(0), np.cumsum([0, 9, 4, 1, 6, 20, 12])
    words, table = random.choice(list("abcdefgh"), offsets[-1]), random.normal(0, 0.35, (offsets[-1], width))
    corpus = Corpus((), {"new": range(3)}, list(words), 0, np.arange(offsets[-1]), offsets, np.zeros(3, int))
    light, full = (kind(export)(corpus, table.astype(np.float32)) for kind in (OnnxNetwork, TorchNetwork))
    assert light.probabilities == pytest.approx(full.probabilities, abs=1e-4)
    assert np.array_equal(light.matches, full.matches)


def test_its_accuracies_are_those_of_the_committed_report_and_of_its_card():
    with (ROOT / "reports/english/results.csv").open() as file:
        [row] = [row for row in csv.DictReader(file) if row["seed"] == "ensemble"]
    accuracy, card = Manifest.load(SHIPPED).accuracy, (SHIPPED / "README.md").read_text("utf-8")
    for split in "dev", "test":
        assert accuracy[split] == pytest.approx(float(row[f"{split}_accuracy"]), abs=0.005)
    assert [split for split, value in accuracy.items() if f"{value:.2f}" not in card] == []


def test_its_preset_pins_its_encoder_and_can_fine_tune_it():
    params = Params.parse(preset.values("english", ["name=mine", "train.start_from=english"]))
    start = check_start(params)
    assert (start.folder, start.encoder.origin.pinned) == (SHIPPED, params.sources.encoder)


def test_its_graph_reads_the_right_weights_when_another_program_opens_it():
    graph, stacked = onnx.load(SHIPPED / "model.onnx").graph, load_file(SHIPPED / "weights.safetensors")
    read = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for key, members in stacked.items():
        assert np.array_equal(
            np.concatenate([read[f"{n}.model.{key}"] for n in range(len(members))]), members
        )


def test_a_wrong_folder_for_its_encoder_is_refused(monkeypatch):
    for file in FILES:
        Path(file).write_text("another model")
    monkeypatch.setenv("MAXCOSINE_ENCODER", ".")
    with pytest.raises(InputError, match="is not that of cross-encoder/nli-deberta-v3-xsmall@"):
        Predictor.load("english")
    asked = CliRunner().invoke(app, ["predict", "english", "--premise", "a", "--hypothesis", "b"])
    assert "is not that of" in f"{asked.exception}{asked.output}"


@pytest.fixture
def encoder(monkeypatch):
    origin = Encoder.load(SHIPPED).origin
    cached = [try_to_load_from_cache(origin.name, file, revision=origin.revision) for file in FILES]
    if not all(isinstance(file, str) for file in cached):
        (pytest.fail if "ENCODER_IS_FETCHED" in os.environ else pytest.skip)("the encoder is not cached")
    monkeypatch.setenv("MAXCOSINE_ENCODER", str(Path(cached[0]).parent))


def test_it_answers_plain_english(encoder):
    hypotheses = ["A person is making music.", "The woman is asleep.", "A woman is playing for her friends."]
    predictor = Predictor.load("english")
    found = predictor.predict(("A woman is playing the violin.", h) for h in hypotheses)
    assert [each.label for each in found] == ["entailment", "contradiction", "neutral"]

    unrelated = [each.label for each in predictor.predict(permutations(UNRELATED, 2))]
    assert unrelated.count("contradiction") == pytest.approx(69, abs=10)  # of 380, as its card says

    page = " ".join(f"Room {number} has a view of the hills." for number in range(20))
    hard = {
        ("The kiln is <i>not</i> hot.", "The kiln is hot."): "contradiction",
        ("The choir has 64 singers.", "The choir has 46 singers."): "contradiction",
        ("The ferry towed the yacht.", "The yacht towed the ferry."): "contradiction",
        (f"{page} The kiln is hot. {page}", "The kiln is hot [2]."): "entailment",
        ("De winkel is vandaag gesloten.", "De winkel is vandaag open."): None,
    }
    found = predictor.predict(list(hard))
    assert [each.label for each in found] == list(hard.values())
    assert found[3].evidence == ["The kiln is hot."]
    for pair, among_others in zip(hard, found, strict=True):
        assert predictor.predict([pair])[0].probabilities == pytest.approx(
            among_others.probabilities, abs=1e-5
        )


def test_its_vectors_find_the_evidence_and_tell_symbols_apart(encoder):
    export = Export.load(SHIPPED)
    reading = Reading("en", True, Selection(30, 2))
    predictor = Predictor(replace(export, manifest=replace(export.manifest, reading=reading)))
    facts = ["Herons nest near the weir.", "The ferry carries cyclists.", "Winters are mild and damp."]
    text = " ".join([*(f"Room {number} has a desk." for number in range(20)), *facts])
    claims = ["Birds breed by the dam.", "A boat takes people on bicycles.", "It rains a lot in January."]
    for fact, found in zip(facts, predictor.predict((text, claim) for claim in claims), strict=True):
        assert fact in found.evidence
    same, other = predictor.predict([("Parking: ✅", "Parking: ✅"), ("Parking: ✅", "Parking: ❌")])
    assert same.label == "entailment" != other.label
