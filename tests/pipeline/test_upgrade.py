"""A project that the first release made and ran, taken from git's history, is upgraded with no training."""

import json
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
FIRST_RELEASE = "168f61e"
SETTINGS = (
    "sources={corpus: pairs, glove: vectors.txt, word2vec: null}",
    "evaluation_sets={}",
    "grid={variants: [base, mine], baselines: [], dropouts: [0.1], seeds: [1, 2], baseline_seeds: 1}",
    "train.hidden=4",
    "train.batch_size=16",
    "train.epochs=2",
)
MINE = """from maxcosine.models.maxcosine import MaxCosine


class Mine(MaxCosine):
    def forward(self, batch):
        return 2 * super().forward(batch)
"""
PAIR = ("--premise", "big cat runs", "--hypothesis", "dog sleeps", "--json")


def test_runs_and_exports_of_the_first_release_survive_an_upgrade(tmp_path, project_at):
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        pytest.skip("this copy lacks git's history")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    old = ("python", "-c", "from maxcosine.cli import main; main()")
    project_at(tmp_path).call(*old, "init", "project", PYTHONPATH="src")
    project = project_at(tmp_path / "project")
    project.write_inputs(project.root)
    (project.root / "src/maxcosine/models/mine.py").write_text(MINE)
    project.append(
        "src/maxcosine/config/catalog.py", 'MODELS["mine"] = Entry("Mine", "mine.Mine", {"bi_way": True})\n'
    )
    project.call("maxcosine", "preset", "demo", *(f"--set={setting}" for setting in SETTINGS))
    project.run("dvc", "report")
    project.call("maxcosine", "export", "mine", "exports/mine")
    answer = json.loads(project.call(*old, "predict", "exports/mine", *PAIR, PYTHONPATH="src"))
    results = (project.root / "reports/demo/results.csv").read_bytes()
    project.commit()

    project.call("maxcosine", "init", ".", "--update")
    assert not (project.root / "stages/route.py").exists()
    adopted = project.call("maxcosine", "adopt")
    assert "base: 2 adopted" in adopted and "mine: 2 adopted" in adopted
    assert project.run("dvc", "report") >= {"train@mine", "report"}
    assert project.epochs() == []
    assert (project.root / "reports/demo/results.csv").read_bytes() == results
    again = json.loads(project.call("maxcosine", "predict", "exports/mine", *PAIR, PYTHONPATH="src"))
    assert again.items() >= answer.items()
