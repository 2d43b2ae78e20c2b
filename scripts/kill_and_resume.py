"""Kill the pipeline at seeded random moments, and check that the same command then finishes the job.

    python scripts/kill_and_resume.py --kills 20 --seed 0

The engines take turns. Every run starts from a fresh copy of one project, and after its kill must end with
the accuracies of an unbroken run and a clean `dvc status`. The folder of a run that fails is kept.
"""

import argparse
import csv
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from maxcosine.config import preset
from maxcosine.config.params import Params
from maxcosine.project import scaffold

ENGINES = {"dvc": ["dvc", "repro"], "snakemake": ["snakemake", "--cores", "2"]}
COMPARED = ("model", "dropout", "seed", "dev_accuracy", "test_accuracy")

Moment = tuple[int, float]
"""Finished stages, then processor seconds. Unlike wall time, these mean the same on a busy machine."""


def start(engine: str, project: Path) -> subprocess.Popen[bytes]:
    with open(f"{project}.log", "a") as log:
        if engine == "dvc":  # as `make run` does; the Snakefile repairs by itself
            subprocess.run(["maxcosine", "repair"], cwd=project, stdout=log, stderr=log)
        return subprocess.Popen(ENGINES[engine], cwd=project, stdout=log, stderr=log, process_group=0)


def stages_done(project: Path) -> int:
    lock = project / "dvc.lock"
    return lock.read_bytes().count(b"cmd:") if lock.exists() else 0


def work_done(pid: int) -> float:
    """Processor seconds of a process and all below it."""
    seconds = 0.0
    for process in [engine := psutil.Process(pid), *engine.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def reach(process: subprocess.Popen[bytes], project: Path, stages: int, seconds: float) -> bool:
    """Wait for this many stages and then this much more work. False if the engine ends first."""
    while process.poll() is None and stages_done(project) < stages:
        time.sleep(0.05)
    before = work_done(process.pid) if process.poll() is None else 0
    while process.poll() is None and work_done(process.pid) < before + seconds:
        time.sleep(0.1)
    return process.poll() is None


def finish(engine: str, project: Path) -> list[list[str]]:
    """Run to the end and return the accuracies."""
    if start(engine, project).wait() != 0:
        sys.exit(f"{engine} failed. See {project}.log")
    if subprocess.run(["dvc", "status", "--quiet"], cwd=project).returncode != 0:
        sys.exit(f"{engine} finished, but `dvc status` is not clean in {project}")
    with (project / Params.load(project / "params.yaml").paths.report / "results.csv").open() as file:
        return [[row[column] for column in COMPARED] for row in csv.DictReader(file)]


def broken_run(engine: str, project: Path, moments: list[Moment], chance: random.Random) -> list[str]:
    """Kill and restart at each moment. Returns a note on each kill that came before the run's end."""
    notes = []
    for stages, seconds in moments:
        process, whole_group = start(engine, project), chance.random() < 0.5
        try:
            if reach(process, project, stages, seconds):
                notes.append(
                    f"stage {stages} + {seconds:.1f} s ({'with its children' if whole_group else 'alone'})"
                )
        finally:
            if process.poll() is None:
                (os.killpg if whole_group else os.kill)(process.pid, signal.SIGKILL)
        if process.wait() not in (0, -signal.SIGKILL):
            sys.exit(f"{engine} failed. See {project}.log")
    return notes


def main(options: argparse.Namespace) -> None:
    work, chance = Path(tempfile.mkdtemp(prefix="kill-and-resume-")), random.Random(options.seed)
    fresh = options.project or work / "start"
    if not options.project:
        scaffold.create(fresh)
        preset.write("demo", options.set, fresh / "params.yaml")

    unbroken = finish("dvc", shutil.copytree(fresh, work / "unbroken"))
    stages, seconds = stages_done(work / "unbroken"), sum(os.times()[2:4])
    print(f"unbroken: {len(unbroken)} rows from {stages} stages in {seconds:.0f} s of work", flush=True)
    if not unbroken:
        sys.exit(f"The unbroken run in {work} has no results.")

    kills = dict.fromkeys(ENGINES, 0)
    while (left := options.kills - sum(kills.values())) > 0:
        engine = min(kills, key=kills.__getitem__)
        project = shutil.copytree(fresh, Path(tempfile.mkdtemp(dir=work), "project"))
        count = min(options.per_run, left)
        moments = sorted(
            (chance.randrange(stages), chance.uniform(0, seconds / stages)) for _ in range(count)
        )
        notes = broken_run(engine, project, moments, chance)
        if finish(engine, project) != unbroken:
            sys.exit(f"{engine}, killed at {', '.join(notes)}, ended with other accuracies in {project}")
        kills[engine] += len(notes)
        print(f"{engine} killed at {', '.join(notes) or 'no time: it ended first'}: same results", flush=True)
    print(f"All {options.kills} kills were survived: {', '.join(f'{n} of {e}' for e, n in kills.items())}.")
    shutil.rmtree(work, ignore_errors=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--per-run", type=int, default=1, help="kill each run this many times; it is quicker")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change the demo")
    parser.add_argument("--project", type=Path, help="a project that has not run yet, instead of the demo")
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    main(parser.parse_args())
