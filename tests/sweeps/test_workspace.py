"""A workspace that is made again is as the project is now."""

import shutil
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import pytest
from dvc.repo import Repo

from maxcosine.config import preset
from maxcosine.config.combinations import combinations
from maxcosine.config.params import Params
from maxcosine.errors import InputError
from maxcosine.sources import pretrained, watch
from maxcosine.sweeps import running
from maxcosine.sweeps.workspace import Workspace

ARMS = Path("data/wide/arms")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Repo.init(no_scm=True).close()


@pytest.fixture
def hub(monkeypatch):
    hub = SimpleNamespace(newest="old")
    monkeypatch.setattr(pretrained, "download", lambda *_: Path(hub.newest))
    return hub


def made(*settings, swept="train.hidden=4,5", recorded=None):
    content = preset.values("demo", settings)
    arms = combinations(content, [swept])
    commits = running._encoder_commits(Params.parse(content), arms, recorded or {})
    return [Workspace.make(ARMS, arm, commits.get(arm.params.sources.encoder)) for arm in arms]


def pin(workspace):
    with chdir(workspace.root):
        return watch.pinned_revision(Params.load())


def test_old_and_new_arms_read_the_commit_that_the_project_pins(hub):
    assert list(map(pin, made("sources.encoder=some/bert"))) == ["old"] * 2
    hub.newest = "new"
    assert list(map(pin, made("sources.encoder=some/bert", swept="train.hidden=4,6"))) == ["old"] * 2
    watch.SWITCH.write_text("watched: []")
    again = made("sources.encoder=some/bert", swept="train.hidden=4,5,7", recorded={"some/bert": "old"})
    assert list(map(pin, again)) == ["new"] * 3


def test_a_swept_encoder_keeps_the_commit_that_the_sweep_recorded(hub):
    arms = made(swept="sources.encoder=some/bert,other/bert,demo", recorded={"some/bert": "recorded"})
    assert list(map(pin, arms)) == ["recorded", "old", None]


def test_dvc_has_the_projects_present_cache_and_kind_of_lock(tmp_path):
    made()
    with Repo() as repo, repo.config.edit("local") as config:
        config["core"]["hardlink_lock"] = True
        config["cache"] = {"dir": str(tmp_path / "elsewhere"), "type": "hardlink,copy"}
    with Repo(str(made()[0].root)) as repo:
        assert repo.config["core"]["hardlink_lock"]
        assert repo.cache.local.cache_types == ["hardlink", "copy"]
        assert Path(repo.cache.local_cache_dir).samefile(tmp_path / "elsewhere")


def test_nothing_stays_that_could_be_read_in_place_of_the_projects_files():
    for folder in "gone", "data/next":
        Path(folder).mkdir(parents=True)
    root = made("name=first")[0].root
    for place in root, Path():
        (place / "data/first/prepare").mkdir(parents=True)
        (place / "data/first/pairs.csv").write_text(str(place))
    Path("gone").rmdir()
    made("name=next", "sources.corpus=data/first/pairs.csv")
    assert not (root / "gone").is_symlink() and not (root / "data/next").is_symlink()
    assert (root / Params.load(root / "params.yaml").sources.corpus).samefile("data/first/pairs.csv")


def test_a_copy_in_place_of_a_link_is_refused():
    Path("stages").mkdir()
    link = made()[0].root / "stages"
    link.unlink()
    shutil.copytree("stages", link)
    with pytest.raises(InputError, match="should be a link to the project's stages"):
        made()


def test_a_source_that_changes_after_an_arm_read_it_is_noticed():
    Path("pairs.csv").write_text("one")
    workspace = made("sources.corpus=pairs.csv")[0]
    with chdir(workspace.root):
        watch.write(Params.load())
    assert not workspace.sources_changed()
    Path("pairs.csv").write_text("another")
    assert workspace.sources_changed()


def test_an_edit_of_the_code_while_the_arms_run_stops_the_report(monkeypatch):
    preset.write("demo")
    Path("models").mkdir()
    for step in "_prepare", "forecast":
        monkeypatch.setattr(running, step, lambda *_: [])
    monkeypatch.setattr(running, "_train", lambda *_: Path("models/mine.py").touch())
    with pytest.raises(InputError, match="changed while the arms ran"):
        running.sweep("wide", ["train.hidden=4,5"], [])
