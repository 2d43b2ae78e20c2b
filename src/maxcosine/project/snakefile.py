"""What the Snakefile needs to know: the params, which stages DVC finds out of date, and the GPUs."""

import atexit
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError

from maxcosine.config import grid
from maxcosine.config.params import Params
from maxcosine.errors import InputError
from maxcosine.members.store import keep_output
from maxcosine.project.repair import repaired_status
from maxcosine.project.snakemake_job import visible_gpus
from maxcosine.sources import watch

STAMP = Path(".snakemake/out-of-date")
"""Written at every start, so it is newer than every output."""
GPU_COUNT = "MAXCOSINE_GPU_COUNT"
"""Tells a cluster's job what its rule was submitted with, since its own node may have other GPUs."""
NOTICE = re.compile(r"^(?:[\w.-]+:)? *(?:note|warning): .*\n", re.IGNORECASE | re.MULTILINE)
"""A stage's line that the user should see at once. A train stage puts its model's name first."""
NO_CONFIG = (
    "--config and --configfile are not read, because both engines take their settings from params.yaml. "
    "Edit that file, or run `maxcosine set KEY=VALUE` or `dvc exp run -S KEY=VALUE`."
)


class Project:
    """Only Snakemake's `main` process asks DVC. Its jobs on a cluster read the Snakefile too."""

    def __init__(self, config: Mapping[str, Any], main: bool) -> None:
        if config:
            raise WorkflowError(NO_CONFIG)
        self._main, self._stale = main, set[str]()
        try:
            self.params = Params.load()
            if main:
                self._stale = {*repaired_status(), *self._stages_of_changed_files()}
                os.environ[GPU_COUNT] = str(len(visible_gpus()))
                STAMP.parent.mkdir(exist_ok=True)
                STAMP.write_text(str(time.time_ns()))  # Snakemake ignores a newer input with an old checksum
        except InputError as error:
            raise WorkflowError(str(error)) from None
        except OSError as error:
            raise WorkflowError(f"{error}. Snakemake needs to write in the project, even for -n.") from None
        self._gpu_count, device = int(os.environ.get(GPU_COUNT, 0)), self.params.train.device
        self.gpus = int(device == "cuda" or (device == "auto" and self._gpu_count > 0))
        """How many GPUs a job that runs a model needs."""

    def stage(self, name: str, wildcards: Mapping[str, str]) -> str:
        """DVC's name for a job. Its baselines have stages of their own, since their params differ."""
        if wildcards.get("model") in self.params.grid.baselines:
            name = name.replace("train@", "baseline@").replace("predict@", "predict_baseline@")
        return name.format(**wildcards)

    def if_stale(self, name: str) -> Callable[[Any], list[Path]]:
        """An input that makes a job run if DVC finds that its stage's params, code or data have changed.

        Such a job also waits for `check`, if that has to run and no download will wait for it. A lasting
        input would rerun every job whenever any param changed.
        """
        downloading = any(stage.startswith("download@") for stage in self._stale)
        waits = "check" in self._stale - {name} and (name.startswith("download@") or not downloading)
        inputs = [STAMP, self.params.paths.stamps] if waits else [STAMP]
        return lambda wildcards: inputs if self.stage(name, wildcards) in self._stale else []

    def threads(self, model: str, cores: int) -> int:
        """A thread for each member on a CPU. Jobs on GPUs share the cores, in case torch can use no GPU."""
        wanted = len(grid.members(self.params, model)) * self.params.train.threads
        return min(wanted, max(cores // (self._gpu_count or cores), 1)) if self.gpus else wanted

    def put_times_in_order(self, rules: Iterable[Any]) -> None:
        """Date no output before those of earlier rules, so that file times alone never rerun a job.

        DVC skips a stage whose inputs came out the same, and `dvc pull` writes files in any order.
        """
        newest = 0
        for rule in rules if self._main else ():
            paths = [path for output in rule.output for path in Path().glob(re.sub(r"\{.+?\}", "*", output))]
            files = [own if (own := path / ".snakemake_timestamp").exists() else path for path in paths]
            for file in files:
                if file.stat().st_mtime_ns < newest:
                    os.utime(file, ns=(newest, newest))
            newest = max([newest, *(file.stat().st_mtime_ns for file in files)])

    def check_report(self) -> None:
        """Snakemake deletes a job's outputs before the job can look whose they are."""
        from maxcosine.report.ownership import check_own  # slow to import

        try:
            check_own(self.params.paths, "pipeline")
        except InputError as error:
            raise WorkflowError(str(error)) from None

    def keep_members(self) -> None:
        """Snakemake deletes a job's output first, so put any members that only lie there in the store."""
        for model in self.params.grid.models:
            keep_output(self.params.paths, model)

    def relay_notices(self, logs: str) -> None:
        """From now on, copy each note and warning from this run's `logs` to the terminal."""
        shown: set[tuple[Path, str]] = set()

        def look() -> None:
            for log in Path(logs).glob("*.log"):
                with suppress(OSError):  # Snakemake deletes a log as its job starts
                    fresh = log.stat().st_mtime_ns >= STAMP.stat().st_mtime_ns
                    for line in NOTICE.findall(log.read_text("utf-8", "replace")) if fresh else ():
                        if (log, line) not in shown:
                            shown.add((log, line))
                            sys.stderr.write(line)

        def keep_looking() -> None:
            while True:
                time.sleep(1)
                look()

        threading.Thread(target=keep_looking, daemon=True).start()
        atexit.register(look)

    def print_results(self) -> None:
        """If this run went to the end, show what its last job wrote to its log."""
        paths = self.params.paths
        if paths.track.exists() and paths.track.stat().st_mtime_ns > STAMP.stat().st_mtime_ns:
            print(paths.summary.read_text("utf-8"))

    def _stages_of_changed_files(self) -> set[str]:
        """DVC learns of a changed local file by running `watch`. A dry run must know without that."""
        changed = watch.changed(self.params)
        stages = {f"download@{source}" for source in changed}
        if watch.START in changed:
            stages |= {self.stage("train@{model}", {"model": model}) for model in self.params.grid.models}
        return stages | {"check"} if changed else stages
