"""Sweeps of the real stages on local files. test_manual.py runs one on the demo."""

import csv
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import yaml

from maxcosine.project.parent_process import is_alive

MINE = """from maxcosine.models.maxcosine import MaxCosine

class Mine(MaxCosine):
    pass
"""
COUNT = "import pathlib; pathlib.Path({!r}).open('a').write('ran ')\n"
HOLD = """import os, pathlib, time
if os.environ.get("HOLD") and "hidden=5" in os.getcwd():
    pathlib.Path(os.environ["HOLD"]).write_text(str(os.getpid()))
    time.sleep(600)
"""


def prepend(file, text):
    file.write_text(text + file.read_text())


def test_a_killed_sweep_of_a_users_model_goes_on_under_snakemake_and_repeats_nothing(small, monkeypatch):
    root, held = small.root, small.root.parent / "held"
    (root / "models/mine.py").write_text(MINE)
    shutil.move(root / "pairs", root / "data/pairs")
    shutil.move(root / "vectors.txt", root.parent)
    small.set("sources.corpus=data/pairs", "sources.glove=../vectors.txt", "grid.variants=[mine]")
    prepend(root / "stages/prepare.py", COUNT.format(str(root.parent / "prepared")))
    prepend(root / "stages/train.py", HOLD)
    params = (root / "params.yaml").read_bytes()
    command = ["maxcosine", "sweep", "--name", "wide"]

    with monkeypatch.context() as patch, (root.parent / "said").open("w") as said:
        patch.setenv("HOLD", str(held))
        sweep = subprocess.Popen([*command, "train.hidden=4,5"], cwd=root, stdout=said, stderr=said)
    try:
        small.wait_until(lambda: sweep.poll() is not None or (held.exists() and held.read_text()))
        assert sweep.poll() is None, (root.parent / "said").read_text()
    finally:
        sweep.kill()
        sweep.wait()
    assert "2 members are new" in (root.parent / "said").read_text()
    small.wait_until(lambda: not is_alive(int(held.read_text())))

    said = small.call(*command, "train.hidden=4,5,6", "--cores", "2")
    assert "2 members are new, and 1 in the store" in said
    assert len(list(root.glob("store/mine/dropout*"))) == 3
    assert (root.parent / "prepared").read_text() == "ran "
    assert (root / "params.yaml").read_bytes() == params
    with (root / "reports/wide/results.csv").open() as file:
        arms = {(row["model"], row["train.hidden"]) for row in csv.DictReader(file)}
    assert arms == {("mine", "4"), ("mine", "5"), ("mine", "6")}


def test_two_sweeps_started_together_end_right_and_a_colleague_repeats_one_without_training(
    small, tmp_path, project_at
):
    small.call("dvc", "remote", "add", "--default", "shared", str(tmp_path / "remote"))
    swept = {"wide": "train.hidden=4,5", "wider": "train.hidden=5,6"}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: small.call("maxcosine", "sweep", swept[name], "--name", name), swept))
    for name, setting in swept.items():
        with (small.root / f"reports/{name}/results.csv").open() as file:
            assert {row["train.hidden"] for row in csv.DictReader(file)} == set(setting[-3:].split(","))
    assert len(list(small.root.glob("store/base/dropout*"))) == 3

    small.commit()
    small.call("dvc", "push")
    small.call("git", "clone", ".", str(tmp_path / "clone"))
    clone = project_at(tmp_path / "clone", small.settings)
    clone.call("dvc", "pull", "--allow-missing")
    clone.set("train.hidden=6")
    assert "0 members trained and 1 kept" in clone.call("dvc", "repro", "train@base")
    clone.call("git", "checkout", "params.yaml")
    shutil.rmtree(clone.root / "store")
    command = yaml.safe_load((clone.root / "sweeps/wide.dvc").read_text())["meta"]["command"]
    assert "0 members are new, and 2 in the store" in clone.call(*shlex.split(command))
    assert not clone.call("git", "status", "--porcelain", "sweeps", "reports/wide/results.csv")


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
