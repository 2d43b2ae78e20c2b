import random

import pytest
import yaml
from dvc.utils.serialize import parse_yaml
from typer.testing import CliRunner

from maxcosine.cli.app import app
from maxcosine.config import editing, preset
from maxcosine.errors import InputError

OWN = """\
# mine
name: "own"   # quoted
grid:
    variants:
    - base      # the paper's
    # - biEmb
    - biWay

    # few
    seeds: [1,
            2]
corpus: {seed: 3,   lowercase: true}  # kept
sources:
    glove: 'a #1.txt'
    word2vec:
"""


def changed(text, *settings):
    return editing.rewritten(text, editing.with_settings(yaml.safe_load(text), settings))


@pytest.mark.parametrize(
    ("setting", "old", "new"),
    [
        ("name=b", '"own"   #', "b       #"),
        ("grid.seeds=[3]", "[1,\n            2]", "[3]"),
        ("grid.dropouts=[0.1]", "2]\n", "2]\n    dropouts: [0.1]\n"),
        ("corpus.seed=4", "3,   lowercase: true}  #", "4, lowercase: true}    #"),
        ("sources.glove=b", "'a #1.txt'", "b"),
        ("sources.word2vec=demo", "word2vec:", "word2vec: demo"),
        ("train.epochs=2", "word2vec:\n", "word2vec:\ntrain: {epochs: 2}\n"),
        (
            "grid.variants=[esim]",
            "\n    - base      # the paper's\n    # - biEmb\n    - biWay",
            " [esim]\n    # the paper's\n    # - biEmb",
        ),
    ],
)
@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_the_lines_of_a_key_change(setting, old, new, start, end):
    expected = start + OWN.replace(old, new).replace("\n", end)
    assert changed(start + OWN.replace("\n", end), setting) == expected


def test_any_text_means_itself_to_dvc_and_to_the_stages():
    chance, demo = random.Random(0), preset.DEMO.read_text()
    words = ["".join(chance.choices("019eo._-+:# ,[{'é\n", k=chance.randint(1, 4))) for _ in range(2000)]
    content = editing.assigned(yaml.safe_load(demo), {"corpus.labels": [*words, "0o17", "1e3", "no", "089"]})
    text = editing.rewritten(demo, content)
    assert yaml.safe_load(text) == parse_yaml(text, "params.yaml") == content


def test_a_value_that_an_alias_shares_is_not_changed():
    with pytest.raises(InputError, match="alias"):
        changed("a: &same\n  x: 1\nb: *same\n", "a.x=2")


def test_set_mends_a_wrong_file_and_writes_no_wrong_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file, demo = tmp_path / "params.yaml", preset.DEMO.read_text()
    file.write_text(wrong := demo.replace("epochs: 4 ", "epochs: 0 "))
    refused = CliRunner().invoke(app, ["set", "train.epochs=9", "train.hiden=8"])
    assert "Did you mean train.hidden" in str(refused.exception)
    assert file.read_text() == wrong
    assert CliRunner().invoke(app, ["set", "train.epochs=9"]).exit_code == 0
    assert file.read_text() == demo.replace("epochs: 4 ", "epochs: 9 ")
