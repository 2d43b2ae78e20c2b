"""A project that an earlier release made and ran, taken from git's history, is upgraded with no training."""

import json
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
FIRST, SECOND = "168f61e", "64d8829"
SETTINGS = (
    "sources={corpus: pairs, glove: vectors.txt, word2vec: null}",
    "evaluation_sets={}",
    "grid={variants: [base, mine], baselines: [], dropouts: [0.1], seeds: [1, 2], baseline_seeds: 1}",
    "train.hidden=4",
    "train.batch_size=16",
    "train.epochs=2",
)
MINE = """from maxcosine.models.maxcosine import MaxCosine

OPTIONS = {"bi_way": True}


class Mine(MaxCosine):
    def forward(self, batch):
        same = (batch.hypothesis.words == batch.hypothesis.matched) & batch.hypothesis.real
        return (2 + same.sum(1)[..., None]) * super().forward(batch)
"""
PAIR = ("--premise", "big cat runs", "--hypothesis", "cat sleeps", "--json")
OWN_COPY = ("python", "-c", "from maxcosine.cli import main; main()")


@pytest.mark.parametrize("release", [FIRST, SECOND])
def test_members_exports_and_records_of_a_release_survive_an_upgrade(tmp_path, project_at, release):
    archive = subprocess.run(["git", "archive", release], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        pytest.skip("this copy lacks git's history")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    project_at(tmp_path).call(*OWN_COPY, "init", "project", PYTHONPATH="src")
    project = project_at(tmp_path / "project")
    project.write_inputs(project.root)
    if release == FIRST:
        (project.root / "src/maxcosine/models/mine.py").write_text(MINE)
        entry = 'MODELS["mine"] = Entry("Mine", "mine.Mine", {"bi_way": True})\n'
        project.append("src/maxcosine/config/catalog.py", entry)
    else:
        (project.root / "models/mine.py").write_text(MINE)
    project.call("maxcosine", "preset", "demo", *(f"--set={setting}" for setting in SETTINGS))
    project.run("dvc", "report")

    def answer(command, model):
        return json.loads(project.call(*command, "predict", f"exports/{model}", *PAIR, PYTHONPATH="src"))

    def results(name="demo"):
        return (project.root / f"reports/{name}/results.csv").read_bytes()

    for model in "base", "mine":
        project.call("maxcosine", "export", model, f"exports/{model}")
    answers, before = {model: answer(OWN_COPY, model) for model in ("base", "mine")}, results()
    project.commit()

    project.call("maxcosine", "init", ".", "--update")
    retired = "stages/route.py", "src/maxcosine/training/run.py", "src/maxcosine/predictor.py"
    assert not any((project.root / name).exists() for name in retired)
    records = "data/demo/train" if release == FIRST else "reports/demo"
    project.call("maxcosine", "report", records, "--name", "again")
    assert results("again") == before

    adopted = project.call("maxcosine", "adopt")
    assert "base: 2 adopted" in adopted and "mine: 2 adopted" in adopted
    assert project.run("dvc", "report") >= {"train@mine", "report"}
    assert project.epochs() == [] and results() == before
    assert "maxcosine adopt" in (project.root / "reports/demo/README.md").read_text()
    for model, expected in answers.items():
        found = answer(["maxcosine"], model)  # printed to six digits, the last of which is float32's rounding
        assert found.pop("probabilities") == pytest.approx(expected.pop("probabilities"), abs=1.5e-6)
        assert found.items() >= expected.items()
