"""What the Snakefile needs to know: DVC's stages, grouped into rules, and which of them are out of date."""

import json
import os
import re
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from dvc.exceptions import DvcException
from dvc.lock import LockError
from dvc.repo import Repo, lock_repo
from dvc.stage import Stage
from snakemake.exceptions import WorkflowError

from maxcosine.config.params import Params
from maxcosine.errors import InputError
from maxcosine.project import gpus, job, recovery
from maxcosine.project.rules import STAMP, Group, marker, script

STALE, STAMPED, CURRENT = 1, 2, 3
"""File times. Every job reads the stamp, so Snakemake runs those whose marker is older, and what follows."""


class Plan:
    def __init__(self, graph: Any, params: Params, gpu_count: int) -> None:
        """`graph` leads from each stage to the stages that it needs."""
        by_script = defaultdict(list)
        for stage in graph:
            by_script[script(stage)].append(stage)
        self.groups = [Group(name, stages, graph, params, gpu_count) for name, stages in by_script.items()]
        self.markers = [marker(stage) for stage in graph]
        self.ends = [marker(stage) for stage in graph if not graph.in_degree(stage)]
        self._producers = {out.def_path: marker(stage) for stage in graph for out in stage.outs}
        results = (params.paths.report / name for name in ("report.html", "results.csv"))
        reporting = any(argument.partition("=")[0] == "--report" for argument in sys.argv)
        self.results = [str(file) for file in results if reporting and file.exists()]

    def paths(self, kind: str) -> str:
        """A pattern for the results that are a "file" or a "folder". Only a file's name has a suffix."""
        files = [re.escape(path) for path in self._producers if path.endswith(".json")]
        folders = [re.escape(path) for path in self._producers if not path.endswith(".json")]
        return "|".join(folders if kind == "folder" else [*files, *(rf"{f}/.+\.\w+" for f in folders)])

    def producer(self, wildcards: Any) -> list[str]:
        return [done for path, done in self._producers.items() if Path(wildcards.path).is_relative_to(path)]

    def pass_on_forcing(self, dag: Any) -> None:
        """Leave word for the jobs that -f, -F or -R named. The jobs after them only check their inputs."""
        for done in self.markers:
            job.forcing(done).unlink(missing_ok=True)
        for one in dag.needrun_jobs():
            if one.rule in dag.forcerules or not dag.forcefiles.isdisjoint(one.output):
                for done in one.input if one.wildcards.get("path") else one.output:
                    job.forcing(done).touch()


def plan(workflow: Any) -> Plan:
    try:
        params = Params.load()
        with Repo(_wait_for_lock=True) as repo, lock_repo(repo):
            recovery.mend(repo)
            graph = repo.index.graph.copy()
            if workflow.is_main_process:
                stale = set(filter(_is_stale, graph))
                _set_markers(graph, stale)
                _put_check_first(graph, stale)
    except (InputError, DvcException) as error:
        raise WorkflowError(str(error)) from None
    gpu_count = json.loads(STAMP.read_bytes())["gpus"]  # a cluster job must see its rule as it was submitted
    if gpu_count and "gpu" not in workflow.global_resources:
        workflow.register_resource("gpu", gpu_count)
    return Plan(graph, params, gpu_count)


def _set_markers(graph: Any, stale: set[Stage]) -> None:
    # The stamp holds the time because Snakemake ignores a newer input with an old checksum.
    _write(STAMP, json.dumps({"time": time.time_ns(), "gpus": len(gpus.visible())}), STAMPED)
    for stage in graph:
        _write(Path(marker(stage)), "", STALE if stage in stale else CURRENT)


def _put_check_first(graph: Any, stale: set[Stage]) -> None:
    """DVC runs `check` first because it is listed first. A lasting edge would rerun everything after it."""
    checks = {stage for stage in graph if stage.name == "check"}
    first = [stage for stage in stale - checks if not graph[stage]]
    graph.add_edges_from((stage, check) for stage in first for check in checks)


def _is_stale(stage: Stage) -> bool:
    try:
        return stage.changed()
    except (FileNotFoundError, LockError):  # a link to a source that has moved, or a job still at work
        return True


def _write(file: Path, text: str, modified: int) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    os.utime(file, (modified, modified))
