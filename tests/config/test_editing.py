import random
import re

import pytest
from dvc.utils.serialize import parse_yaml
from typer.testing import CliRunner

from maxcosine.cli.app import app
from maxcosine.config import dialect, editing, preset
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
    seeds: [1, 2]
corpus: {seed: 3, lowercase: true}  # kept
sources:
    glove: 'a #1.txt'
    word2vec: null
"""


def changed(text, *settings):
    return editing.rewritten(text, editing.with_settings(dialect.load(text), settings))


@pytest.mark.parametrize(
    ("setting", "old", "new"),
    [
        ("name=b", '"own"   #', '"b"     #'),
        ("grid.seeds=[3]", "[1, 2]", "[3]"),
        ("grid.dropouts=[0.1]", "2]\n", "2]\n    dropouts: [0.1]\n"),
        ("corpus.seed=4", "seed: 3", "seed: 4"),
        ("sources.glove=b", "'a #1.txt'", "'b'"),
        ("sources.word2vec=demo", "word2vec: null", "word2vec: demo"),
        ("train.epochs=2", "word2vec: null\n", "word2vec: null\ntrain: {epochs: 2}\n"),
    ],
)
@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_the_lines_of_a_key_change(setting, old, new, start, end):
    assert changed(start + OWN.replace("\n", end), setting) == OWN.replace(old, new).replace("\n", end)


def test_no_series_of_settings_loses_a_comment():
    start = OWN.replace("[1, 2]", "[1,  # within\n      2]  # after").replace(
        "variants:", "variants:  # which"
    )
    start += "evaluation_sets:  # sets\n    # first\n    a: a.csv  # one\n"
    start += "    b:\n        source: b  # two\n# end\n"
    settings = ["grid.variants=[esim]", "grid.seeds=[]", "evaluation_sets={}", "evaluation_sets={c: 'x?y=#'}"]
    settings += [
        "evaluation_sets.b=b",
        "evaluation_sets.a.binary=true",
        "sources.glove=",
        "grid=3",
        "name=no",
    ]
    chance = random.Random(0)
    for _ in range(20):
        text = start
        for setting in chance.sample(settings, 3):
            wanted, text = editing.with_settings(parse_yaml(text, ""), [setting]), changed(text, setting)
            assert parse_yaml(text, "") == wanted
            assert sorted(re.findall("# .*", text)) == sorted(re.findall("# .*", start))


@pytest.mark.parametrize(
    ("text", "value"),
    [("010", 10), ("1:30", "1:30"), ("no", "no"), ("1e-3", 0.001), ("0o17", 15), ("[010, on]", [10, "on"])],
)
def test_a_setting_is_read_as_dvc_reads_it(text, value):
    assert parse_yaml(changed(OWN, f"corpus.seed={text}"), "")["corpus"]["seed"] == value


def test_a_mapping_changes_only_its_own_keys_of_a_section_and_replaces_any_other_value():
    def after(*settings):
        return editing.with_settings(preset.values("demo"), settings)

    assert after("train={hidden: 8}") == after("train.hidden=8")
    assert after("baselines.mlstm={hidden: 8}") == after("baselines.mlstm.hidden=8")
    assert after("corpus={columns: {label: y}}") == after("corpus.columns.label=y")
    assert after("evaluation_sets={}")["evaluation_sets"] == after("baselines={}")["baselines"] == {}
    assert after("corpus.labels={a: b}", "corpus={labels: {c: d}}")["corpus"]["labels"] == {"c": "d"}
    assert after("sources.corpus.dev=a", "sources.corpus={train: b}")["sources"]["corpus"] == {"train": "b"}


def test_any_text_means_itself_to_dvc_and_to_the_stages():
    chance, demo = random.Random(0), preset.DEMO.read_text()
    words = ["".join(chance.choices("019eo._-+:# ,[{'é\n", k=chance.randint(1, 4))) for _ in range(2000)]
    content = editing.assigned(dialect.load(demo), {"corpus.labels": [*words, "0o17", "1e3", "no", "089"]})
    text = editing.rewritten(demo, content)
    assert dialect.load(text) == parse_yaml(text, "params.yaml") == content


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
