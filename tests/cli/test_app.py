import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from maxcosine import __version__

MAIN = "from maxcosine.cli import main; main()"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-c", MAIN, "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "pandas", "scipy", "mlflow", "dvc", "yaml", "rich", "requests"}
    for name in ["init", "preset", "predict", "evaluate", "export", "track", "ui", "bench", "check"]:
        assert f"\n  {name} " in done.stdout


def test_version(maxcosine):
    assert maxcosine("--version").out == f"maxcosine {__version__}\n"


def test_bad_input_is_one_printable_line(maxcosine):
    failure = maxcosine("evaluate", "no\nsuch\x1b[2J", "pairs.csv").failure
    assert failure.startswith(r"error: There is no model at no such\x1b[2J.")


def test_an_operating_system_error_is_one_line(maxcosine, monkeypatch):
    def refuse():
        raise PermissionError(13, "Permission denied", "locked")

    monkeypatch.setitem(sys.modules, "maxcosine.benchmark.run", SimpleNamespace(measure=refuse))
    light = SimpleNamespace(measure_light=refuse, measure_in_context=refuse)
    monkeypatch.setitem(sys.modules, "maxcosine.benchmark.light", light)
    assert maxcosine("bench").failure == "error: locked: Permission denied"


def test_a_closed_pipe_is_quiet(tmp_path):
    (tmp_path / "pairs.csv").write_text("premise,hypothesis,label\na,b,neutral\n")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-c", MAIN, "check", "pairs", tmp_path / "pairs.csv"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.fixture
def measured(monkeypatch):
    result = {"device": "a CPU", "train": {"speedup_over_plain": 2.718}, "predict": {"pairs": 4096}}
    monkeypatch.setitem(sys.modules, "maxcosine.benchmark.run", SimpleNamespace(measure=lambda: result))
    light = {"one_pair_ms": 0.5}
    module = SimpleNamespace(measure_light=lambda: light, measure_in_context=lambda: {"words": 9})
    monkeypatch.setitem(sys.modules, "maxcosine.benchmark.light", module)
    return result | {"light": light, "in_context": {"words": 9}}


def test_bench_prints_what_was_measured(maxcosine, measured):
    assert json.loads(maxcosine("bench", "--json").out) == measured
    shown = " ".join(maxcosine("bench").out.split())
    assert shown == (
        "device: a CPU train speedup over plain 2.72 predict pairs 4096 light one pair ms 0.50 "
        "in_context words 9"
    )
