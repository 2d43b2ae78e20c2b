"""Sweeps of the real stages on local files. test_manual.py runs one on the demo."""

import csv
import os
import shlex
import shutil
import subprocess
from contextlib import contextmanager

import pytest
import yaml

from maxcosine.project.parent_process import is_alive

MINE = """from maxcosine.models.maxcosine import MaxCosine

class Mine(MaxCosine):
    pass
"""
COUNT = """import os, pathlib
if os.getcwd().startswith({0!r}):
    pathlib.Path({0!r}, "prepared").open("a").write("ran ")
"""
HOLD = """import os, pathlib, time
if os.environ.get("HOLD") and "hidden=5" in os.getcwd():
    pathlib.Path(os.environ["HOLD"]).write_text(str(os.getpid()))
    time.sleep(600)
"""


def prepend(file, text):
    file.write_text(text + file.read_text())


@contextmanager
def started(project, log, *options, until, **variables):
    """Runs the sweep `wide` until this holds. It is killed at the end of the block."""
    command, environment = ["maxcosine", "sweep", "--name", "wide", *options], os.environ | variables
    with log.open("w") as said:
        sweep = subprocess.Popen(command, cwd=project.root, env=environment, stdout=said, stderr=said)
    try:
        project.wait_until(lambda: sweep.poll() is not None or until())
        assert sweep.poll() is None, log.read_text()
        yield sweep
    finally:
        sweep.kill()
        sweep.wait()


@pytest.fixture(scope="module")
def swept(finished_small, tmp_path_factory):
    """A sweep of a user's model is killed in its second arm. It goes on under Snakemake, beside another."""
    project = finished_small.copy(beside := tmp_path_factory.mktemp("swept"))
    root, held, log = project.root, beside / "held", beside / "resumed"
    (root / "models/mine.py").write_text(MINE)
    shutil.move(root / "pairs", root / "data/pairs")
    shutil.move(root / "vectors.txt", beside)
    project.set("sources.corpus=data/pairs", "sources.glove=../vectors.txt", "grid.variants=[mine]")
    prepend(root / "stages/prepare.py", COUNT.format(str(beside)))
    prepend(root / "stages/train.py", HOLD)
    project.commit()

    held.touch()
    with started(project, beside / "killed", "train.hidden=4,5", until=held.read_text, HOLD=str(held)):
        pass
    project.wait_until(lambda: not is_alive(int(held.read_text())))
    options = "train.hidden=4,5,6", "--cores", "2"
    with started(project, log, *options, until=lambda: "Preparing arm 1" in log.read_text()) as resumed:
        project.call("maxcosine", "sweep", "--name", "wider", "train.hidden=5,6")
        assert resumed.wait() == 0, log.read_text()
    return project


def test_a_killed_sweep_goes_on_and_repeats_nothing(swept):
    beside = swept.root.parent
    assert "2 members are new" in (beside / "killed").read_text()
    assert "2 members are new, and 1 in the store" in (beside / "resumed").read_text()
    assert (beside / "prepared").read_text() == "ran "
    assert not swept.call("git", "status", "--porcelain", "params.yaml")


def test_two_sweeps_at_once_end_right_and_share_their_members(swept):
    for name, sizes in {"wide": "456", "wider": "56"}.items():
        with (swept.root / f"reports/{name}/results.csv").open() as file:
            arms = {(row["model"], row["train.hidden"]) for row in csv.DictReader(file)}
        assert arms == {("mine", size) for size in sizes}
    assert len(list(swept.root.glob("store/mine/dropout*"))) == 3


def test_a_colleague_repeats_a_sweep_without_training(swept, tmp_path):
    clone = swept.copy(tmp_path).clone(tmp_path / "clone")
    shutil.copytree(swept.root / "data/pairs", clone.root / "data/pairs")
    shutil.copy(swept.root.parent / "vectors.txt", tmp_path)
    clone.call("dvc", "pull", "--allow-missing")
    assert "0 members trained and 1 kept" in clone.call("dvc", "repro", "train@mine")
    shutil.rmtree(clone.root / "store")
    command = yaml.safe_load((clone.root / "sweeps/wider.dvc").read_text())["meta"]["command"]
    assert "0 members are new, and 2 in the store" in clone.call(*shlex.split(command))
    assert not clone.call("git", "status", "--porcelain", "sweeps", "reports/wider/results.csv")


def test_a_sweep_that_is_refused_trains_nothing_and_leaves_other_experiments_alone(small):
    def refused(name, setting="train.hidden=5,6"):
        return small.call("maxcosine", "sweep", setting, "--name", name, status=1)

    assert "demo is the experiment in params.yaml" in refused("demo")
    small.set("name=other")
    shutil.copytree(small.root / "data/demo/ensemble", small.root / "reports/pulled/runs")
    assert "reports/pulled was made by the pipeline" in refused("pulled")
    assert "there is no" in refused("new", "sources.glove=vectors.txt,typo.txt")

    shutil.copytree(small.root / "pairs", small.root / "others")
    small.write_pairs(small.root / "others/test.csv", 30, seed=9)
    small.set("train.hidden=5")
    assert "their test splits differ" in refused("new", "sources.corpus=pairs,others")
    assert len(list(small.root.glob("store/base/dropout*"))) == 1
