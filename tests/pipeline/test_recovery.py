"""Signals, kills and edits in the middle of a run. These run on toy stages."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from dvc.repo import Repo

SCRIPT = Path(__file__).parents[2] / "scripts" / "kill_and_resume.py"


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def training(toy):
    """A toy whose next run waits inside a train stage."""
    toy.set("train.hidden=20", "grid.variants=[base]")
    toy.hold()
    return toy


def test_params_and_code_edited_during_a_stage_never_mark_it_current(training):
    with training.started("dvc") as process:
        training.held()
        training.set("train.hidden=30")
        training.append("stages/train.py", "# edited\n")
        training.release()
        assert process.wait() != 0
    assert "stages/train.py and params.yaml changed while this stage ran" in training.output()
    assert "train@base" in training.run("dvc")
    assert training.accuracies() == {"30"}


def test_an_edit_while_a_job_waits_to_be_recorded_never_marks_it_current(training):
    with training.started("snakemake", "data/demo/train/base") as process:
        [stage] = training.held()
        with Repo(str(training.root), _wait_for_lock=True) as repo, repo.lock:
            training.release()
            training.wait_until(lambda: has_ended(stage["pid"]))
            training.set("train.hidden=30")
        assert process.wait() != 0
    assert "train@base" in training.run("dvc")
    assert training.accuracies() == {"30"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_run_with_one_line(training, number):
    with training.started("dvc") as process:
        [stage] = training.held()
        os.killpg(process.pid, number) if number == signal.SIGINT else os.kill(stage["pid"], number)
        assert process.wait() != 0
    assert f"Stopped by {number.name}" in training.output()
    assert "Traceback" not in training.output()
    assert "train@base" in training.stale()


@pytest.mark.parametrize(("engine", "shell"), [("dvc", "bash"), ("dvc", "sh"), ("snakemake", "sh")])
def test_a_killed_engine_leaves_no_orphan_and_the_same_command_continues(
    training, engine, shell, monkeypatch
):
    """DVC starts a stage through $SHELL. Debian's sh then stays between them, and bash does not."""
    monkeypatch.setenv("SHELL", shutil.which(shell))
    with training.started(engine) as process:
        [stage] = training.held()
        process.kill()
        training.wait_until(lambda: has_ended(stage["pid"]))
    training.release()
    assert training.run(engine, "ensemble") >= {"train@base", "ensemble"}
    assert (training.root / "data/demo/predict/base/accuracy").read_text() == "20"


def test_a_run_continues_after_a_kill_that_cut_the_files_of_dvc_short(training, engine):
    training.release()
    training.run("dvc", "check")
    lock = training.root / "dvc.lock"
    lock.write_bytes(lock.read_bytes().rpartition(b"path:")[0] + b"pa")
    (training.root / ".dvc/tmp/rwlock").write_text("")
    if engine == "dvc":
        assert "dvc.lock" in training.call("dvc", "status", status=1)
        training.call("maxcosine", "repair")
    assert "prepare" not in training.run(engine)
    assert training.accuracies() == {"20"}


def test_random_kills_end_with_the_results_of_an_unbroken_run(new_toy, tmp_path):
    new_toy = new_toy.copy(tmp_path)
    new_toy.set("grid.variants=[base]")
    command = [sys.executable, SCRIPT, "--kills", "2", "--project", new_toy.root]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "All 2 kills were survived" in done.stdout
