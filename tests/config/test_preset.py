import random

import pytest
import yaml

from maxcosine.config import grid, preset
from maxcosine.config.params import Params
from maxcosine.errors import InputError


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "params.yaml"
    path.write_bytes(preset.DEMO.read_bytes())
    return path


@pytest.mark.parametrize("name", preset.names())
def test_a_preset_is_valid_keeps_the_comments_and_leaves_nothing_behind(name, file):
    preset.write(name, ["sources.corpus.train=a.csv", "evaluation_sets.mine=b.csv"], file)
    assert Params.load(file).sources.corpus.train == "a.csv"
    assert preset.COMMENT.findall(file.read_bytes()) == preset.COMMENT.findall(preset.DEMO.read_bytes())
    preset.write("demo", path=file)
    assert file.read_bytes() == preset.DEMO.read_bytes()


def test_the_paper_preset_is_the_grid_of_sixty():
    params = Params.parse(preset.values("paper"))
    assert sum(len(grid.members(params, model)) for model in params.grid.variants) == 60
    assert (params.train.hidden, params.train.learning_rate) == (300, 0.001)
    assert grid.settings(params, "attention").hidden == 100
    assert {grid.settings(params, model).learning_rate for model in params.grid.variants} == {0.001}


def test_the_demos_evaluation_set_goes_with_the_demos_corpus():
    assert "demo" in preset.values("demo")["evaluation_sets"].values()
    own = preset.values("demo", ["sources.corpus=pairs.zip", "evaluation_sets.mine=b.csv"])
    assert own["evaluation_sets"] == {"mine": "b.csv"}
    assert set(preset.values("paper")["evaluation_sets"]) == {"snli-hard", "breaking-nli"}


def test_own_comments_survive_any_series_of_presets(file):
    file.write_text(file.read_text().replace("\ntrain:\n", "\ntrain:\n  # tuned on dev\n") + "# the end\n")
    chance = random.Random(0)
    options = [
        "evaluation_sets={}",
        "sources.corpus={train: a, dev: b}",
        "grid.baselines=[]",
        "corpus.labels=[a]",
    ]
    for _ in range(8):
        name, settings = chance.choice(preset.names()), chance.sample(options, 2)
        preset.write(name, settings, file)
        assert yaml.safe_load(file.read_bytes()) == preset.values(name, settings)
        assert "# tuned on dev" in file.read_text()
        assert "# the end" in file.read_text()


@pytest.mark.parametrize(
    "path", ["a b/é.txt", "/x #1: y.csv", "2024-01-02", "a=b", "$(date); *", "@home", "C:\\d"]
)
def test_a_path_is_taken_literally(path, file):
    preset.write("demo", [f"sources.glove={path}"], file)
    assert Params.load(file).sources.glove == path


def test_values_mean_the_same_to_dvc_and_to_the_stages(file):
    from dvc.utils.serialize import load_yaml

    preset.write("demo", ["train.learning_rate=1e-5", "corpus.labels=['yes', 'no', '1e3']"], file)
    assert load_yaml(file) == yaml.safe_load(file.read_bytes())
    assert load_yaml(file)["train"]["learning_rate"] == 0.00001


@pytest.mark.parametrize(
    ("name", "setting", "message"),
    [
        ("papr", "name=a", "no preset 'papr'"),
        ("demo", "train.epoch=3", "Did you mean train.epochs"),
        ("demo", "train.epochs=0", "train.epochs must be between"),
        ("demo", "train.epochs.most=1", "train.epochs must be"),
        ("demo", "grid.seeds=[1,", "grid.seeds"),
        ("demo", "name=a;b", "name must be"),
        ("demo", "train.epochs", "KEY=VALUE"),
    ],
)
def test_a_wrong_setting_is_named_and_nothing_is_written(name, setting, message, file):
    with pytest.raises(InputError, match=message):
        preset.write(name, ["name=other", setting], file)
    assert file.read_bytes() == preset.DEMO.read_bytes()


@pytest.mark.parametrize("broken", [b"", b"name: [ # open", b"\xff\xfe\xfa", b"- a list # only"])
def test_a_broken_file_is_replaced(broken, file):
    file.write_bytes(broken)
    preset.write("demo", path=file)
    assert file.read_bytes() == preset.DEMO.read_bytes()


def test_every_replaced_file_is_kept_once_and_no_copy_is_written_over(file):
    assert preset.write("quick", path=file) is None  # the demo can be had again
    texts = [b"name: first\n", b"name: [ # broken", b"name: first\n"]
    copies = []
    for text in texts:
        file.write_bytes(text)
        copies.append(preset.write("quick", path=file))
        assert preset.write("quick", path=file) is None
    assert [copy.read_bytes() for copy in copies] == texts
    assert copies[0] == copies[2] == file.parent / "params-backups/1.yaml"


def test_a_variant_keeps_only_the_baseline_settings_that_the_user_gave():
    assert "plus-learned" not in preset.values("quick")["baselines"]
    given = preset.values("quick", ["baselines.plus-learned.hidden=7"])
    assert given["baselines"]["plus-learned"]["hidden"] == 7


def test_private_params_stay_private_and_so_do_their_backups(tmp_path):
    (file := tmp_path / "params.yaml").write_text("name: mine")
    file.chmod(0o600)
    backup = preset.write("demo", path=file)
    assert (file.stat().st_mode & 0o777, backup.parent.stat().st_mode & 0o777) == (0o600, 0o700)
