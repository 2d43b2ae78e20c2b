import json
import shutil
from pathlib import Path

import pytest

from maxcosine import Predictor
from maxcosine.errors import InputError
from maxcosine.prediction.folder import Export

FILES = ["fusion.json", "model.json", "vocabulary.json"]
FILES += ["fusion.safetensors", "vectors.safetensors", "weights.safetensors"]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("folder", ["format1/model", "format2", "format3", "format4", "format5"])
@pytest.mark.parametrize("left_out", [(), ("model.onnx",)], ids=["whole", "in torch"])
def test_a_stored_export_still_gives_the_answers_that_it_gave_when_it_was_made(folder, left_out, tmp_path):
    """Users rely on this. If it fails, change the code and never the stored files."""
    lines = (Path(__file__).parent / "format1" / "expected.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    shutil.copytree(Path(__file__).parent / folder, tmp_path / "copy", ignore=lambda *_: left_out)
    predictor = Predictor.load(tmp_path / "copy")
    predictions = list(predictor.answers((case["premise"], case["hypothesis"]) for case in cases))
    assert len(predictions) == 8
    for case, prediction in zip(cases, predictions, strict=True):
        assert prediction.probabilities == pytest.approx(case["probabilities"], abs=1e-5)
        assert [each.match for each in prediction.alignment] == case["matches"]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("harm", ["missing", "cut short", "emptied object"])
def test_a_damaged_file_is_an_error_that_names_the_folder(model, name, harm):
    file = model / name
    if harm == "missing":
        file.unlink()
    else:
        file.write_bytes(file.read_bytes()[:-9] if harm == "cut short" else b'{"format": 1}')
    with pytest.raises(InputError) as error:
        Predictor.load(model)
    assert str(model) in str(error.value)


def test_one_changed_bit_in_the_weights_is_noticed(model):
    weights = bytearray((model / "weights.safetensors").read_bytes())
    weights[-5] ^= 1
    (model / "weights.safetensors").write_bytes(weights)
    with pytest.raises(InputError, match="is damaged"):
        Predictor.load(model)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.json", {"format": 6, "maxcosine": "9.0"}, "format 6, from maxcosine 9.0.*Upgrade"),
        ("model.json", {"model": "newer"}, "no such model"),
        ("model.json", {"hidden": 5}, "do not fit"),
        ("model.json", {"hidden": 10**9}, "damaged.*hidden"),
        ("model.json", {"labels": "abc"}, "damaged.*labels"),
        ("vocabulary.json", {"words": {"glove": [""], "word2vec": [""]}}, "damaged.*words for"),
        ("fusion.json", {"libraries": []}, "damaged"),
    ],
)
def test_an_edited_or_newer_export_says_what_is_wrong(model, name, change, message):
    (model / name).write_text(json.dumps(json.loads((model / name).read_bytes()) | change))
    with pytest.raises(InputError, match=message):
        Predictor.load(model)


def test_windows_line_ends_are_no_damage(model):
    before = Predictor.load(model).predict([("a dog", "a cat")])
    for file in model.glob("*.json"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert Predictor.load(model).predict([("a dog", "a cat")]) == before


@pytest.mark.parametrize(
    ("name", "content"), [("thesis.tex", "draft"), ("model.json", '{"format": "layers-model"}')]
)
def test_a_foreign_folder_is_neither_loaded_nor_written_to(model, tmp_path, name, content):
    other = tmp_path / "other"
    other.mkdir()
    (other / name).write_text(content)
    for path in other, other / name:
        with pytest.raises(InputError, match="not an exported model"):
            Export.load(path)
        with pytest.raises(InputError, match="not an exported model"):
            Export.load(model).save(path, "card")
    assert contents(other) == {name: content.encode()}


def test_exporting_again_keeps_the_files_that_a_user_added(model):
    (model / "notes.txt").write_text("mine")
    Export.load(model).save(model, "new card")
    assert (contents(model)["notes.txt"], contents(model)["README.md"]) == (b"mine", b"new card")
    assert [path.name for path in model.parent.iterdir()] == ["model"]


def test_a_failed_export_leaves_the_earlier_one_whole(model, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    before, export = contents(model), Export.load(model)
    monkeypatch.setattr("maxcosine.prediction.folder.Manifest.save", full_disk)
    with pytest.raises(OSError, match="No space"):
        export.save(model, "new card")
    assert contents(model) == before


@pytest.fixture
def renewed(model):
    """The committed export, saved again in today's format."""
    Export.load(model).save(model, "card")
    return model


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("model.json", "entailment", "neutral"),
        ("vocabulary.json", "dog", "cat"),
        ("fusion.json", "glove", "word2vec"),
    ],
)
def test_two_names_swapped_in_a_json_file_are_noticed(renewed, name, before, after):
    text = (renewed / name).read_text()
    (renewed / name).write_text(text.replace(before, "\0").replace(after, before).replace("\0", after))
    with pytest.raises(InputError, match=f"damaged: {name}"):
        Predictor.load(renewed)


def test_json_that_was_only_laid_out_again_is_no_damage(renewed):
    before = Predictor.load(renewed).predict([("a dog", "a cat")])
    for file in renewed.glob("*.json"):
        file.write_text(json.dumps(json.loads(file.read_bytes()), indent=4, sort_keys=True), newline="\r\n")
    assert Predictor.load(renewed).predict([("a dog", "a cat")]) == before


@pytest.mark.parametrize("name", FILES)
def test_a_folder_in_place_of_a_file_is_named(renewed, name):
    (renewed / name).unlink()
    (renewed / name).mkdir()
    with pytest.raises(InputError, match=name):
        Predictor.load(renewed)


def test_the_graph_is_checked_and_may_be_deleted_but_never_outlives_its_export(gathered, tmp_path):
    graph = tmp_path / "model.onnx"
    gathered("base")[1].save(tmp_path, "card")
    graph.write_bytes(gathered("biWay")[1].graph)
    with pytest.raises(InputError, match=r"damaged: model\.onnx"):
        Predictor.load(tmp_path)
    graph.unlink()
    assert Predictor.load(tmp_path).predict([("a dog", "a cat")])

    for name in "base", "mlstm":
        gathered(name)[1].save(tmp_path, "card")
    assert not graph.exists()


def test_a_card_is_kept_unless_it_is_known_to_be_unedited(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format2"), tmp_path / "model")
    export, first = Export.load(folder), (folder / "README.md").read_text()
    export.save(folder, "second")
    export.save(folder, "third")
    (folder / "README.md").write_text("mine")
    export.save(folder, "fourth")
    cards = {file.name: file.read_text() for file in folder.glob("README*")}
    assert cards == {"README.1.md": first, "README.2.md": "mine", "README.md": "fourth"}
