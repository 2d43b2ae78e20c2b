"""The real stages under both engines, on a tiny grid."""

import csv
import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
import yaml
from mlflow import MlflowClient

from maxcosine.config import preset
from maxcosine.members.record import Record

CHECKOUT = Path(__file__).parents[2]
VARIANTS = {"train@base", "train@biEmb-biWay"}
MODELS = {*VARIANTS, "baseline@hypothesis-only"}


def predictions(root):
    runs = sorted(root.glob("data/tiny/predict/*/dropout*"))
    assert len(runs) == 9
    return {(run.parent.name, run.name): Record.probabilities(run)["test"].tobytes() for run in runs}


def accuracies(root):
    with (root / "reports/tiny/results.csv").open() as file:
        return [(row["model"], row["seed"], row["test_accuracy"]) for row in csv.DictReader(file)]


def trainings(database):
    client = MlflowClient(f"sqlite:///{database}")
    runs = client.search_runs([client.get_experiment_by_name("tiny").experiment_id])
    return sorted(run.data.tags["maxcosine.training"] for run in runs)


def test_after_snakemake_dvc_has_nothing_to_do_and_shows_metrics_and_plots(tiny):
    assert "Data and pipelines are up to date" in tiny.call("dvc", "repro")
    assert "reports/tiny/metrics.json" in tiny.call("dvc", "metrics", "show", "--json")
    plots = json.loads(tiny.call("dvc", "plots", "show", "--json"))
    assert "errors" not in plots
    assert len(plots["data"]) == len(yaml.safe_load((tiny.root / "dvc.yaml").read_bytes())["plots"])


def test_the_last_stage_prints_the_results_and_the_reports_path(tiny_project):
    said = (tiny_project / "logs/tiny/track.log").read_text()
    assert "biEmb-biWay" in said and "The report is reports/tiny/report.html." in said


def test_a_change_makes_exactly_the_stages_that_use_it_stale(tiny):
    original = tiny.settings
    for setting, expected in {
        "train.hidden=9": {*MODELS, "forecast"},
        "grid.dropouts=[0.1]": {*VARIANTS, "forecast", "ensemble"},
        "baselines.hypothesis-only.dropout=0.25": {"baseline@hypothesis-only", "forecast", "ensemble"},
        "sources.word2vec=other.bin": {"download@word2vec", "download@encoder"},
        "embed.window=2": {"embed@glove", "embed@word2vec", "encode", "ensemble"},
        "ensemble.average=logits": {"ensemble"},
    }.items():
        tiny.settings = original
        tiny.set(setting)
        assert tiny.stale() == {"check", *expected}, setting

    tiny.settings = original
    tiny.set()
    tiny.append("src/maxcosine/tracking/__init__.py", "# edited\n")
    assert tiny.stale() == {"track"}
    tiny.append("src/maxcosine/models/maxcosine.py", "# edited\n")
    assert tiny.stale() & {*MODELS, "prepare"} == MODELS


def test_a_local_source_that_is_missing_or_among_the_results_stops_the_run_first(tiny):
    tiny.set("corpus.seed=5", "sources.word2vec=typo.bin")
    output = tiny.fail("dvc")
    assert "failed to reproduce 'check'" in output
    assert "sources.word2vec" in output

    precious = tiny.root / "data/tiny/download/glove/mine.txt"
    precious.write_text("the 0.1 0.2\n")
    tiny.set("corpus.seed=0", "sources.word2vec=demo", "sources.glove=data/tiny/download/glove/mine.txt")
    assert "sources.glove" in tiny.fail("snakemake")
    assert precious.exists()


def test_a_fresh_clone_gets_runs_model_and_database_without_training(tiny, tmp_path):
    clone = tiny.clone(tmp_path / "colleague/clone é? 100%25")
    clone.call("dvc", "pull")
    assert predictions(clone.root) == predictions(tiny.root)
    assert (clone.root / "data/tiny/model/model.json").exists()

    done = subprocess.run(["maxcosine", "track"], cwd=clone.root, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert list(clone.root.parent.iterdir()) == [clone.root]
    assert any(clone.root.glob("mlruns/**/MLmodel"))
    assert any(clone.root.glob("mlruns/*/*/*/artifacts/report.html"))
    rebuilt = trainings(shutil.copy(clone.root / "mlflow.db", tmp_path))
    assert len(rebuilt) == 13 == len(accuracies(tiny.root)) - 1  # the lone baseline is not also an ensemble
    assert rebuilt == trainings(tiny.root / "mlflow.db")

    clone.run("dvc", "check")  # which writes the stamps again
    assert not MODELS & clone.stale()


def test_an_unpacked_source_archive_needs_no_git(tmp_path, project_at):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "sdist", "--directory", tmp_path]
    subprocess.run(build, cwd=CHECKOUT, check=True, capture_output=True)
    [archive] = tmp_path.glob("*.tar.gz")
    subprocess.run(["tar", "-xf", archive], cwd=tmp_path, check=True)
    unpacked = project_at(tmp_path / archive.name.removesuffix(".tar.gz"))
    preset.write("demo", path=unpacked.root / "params.yaml")
    (unpacked.root / ".venv").mkdir()
    (unpacked.root / ".venv/bin").symlink_to(Path(sys.executable).parent)

    unpacked.call("make", "install", "VENV=.venv", "--old-file=.venv/.installed")
    assert "params.yaml is valid" in unpacked.call("dvc", "repro", "check")


@pytest.fixture
def installed(tmp_path):
    """The `bin` of an environment that has maxcosine from its wheel, and borrows the other packages."""
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=CHECKOUT, check=True, capture_output=True)
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin/python"]
    subprocess.run([*pip, "install", "--no-index", "--no-deps", *tmp_path.glob("*.whl")], check=True)
    (packages / "borrowed.pth").write_text(str(Path(pytest.__file__).parents[1]))
    return environment / "bin"


def test_a_wheel_makes_a_project_where_dvc_predicts_as_snakemake_did(
    installed, tiny_project, tiny_settings, tmp_path, project_at, monkeypatch
):
    monkeypatch.setenv("PATH", str(installed), prepend=":")
    outside = project_at(tmp_path)
    assert str(tmp_path) in outside.call("python", "-c", "import maxcosine; print(maxcosine.__file__)")
    assert Path(shutil.which("maxcosine")).parent == installed

    outside.call("maxcosine", "init", "new project")
    project = project_at(tmp_path / "new project")
    project.call("maxcosine", "preset", "demo", *(f"--set={setting}" for setting in tiny_settings))
    assert project.run("dvc") >= {*MODELS, "report", "export", "track"}
    assert "Nothing to be done" in project.call("snakemake", "--cores", "1")
    assert predictions(project.root) == predictions(tiny_project)
    assert accuracies(project.root) == accuracies(tiny_project)

    pair = ("--premise", "The boy opened the door.", "--hypothesis", "The child opened the door.")
    answer = json.loads(project.call("maxcosine", "predict", "data/tiny/model", *pair, "--json"))
    assert sum(answer["probabilities"].values()) == pytest.approx(1, abs=1e-3)
