"""One Snakemake rule for all the DVC stages that share a script, with a wildcard to tell them apart."""

from pathlib import Path
from typing import Any

from dvc.stage import Stage

from maxcosine.config import grid
from maxcosine.config.params import Params

MARKERS = Path(".snakemake/stages")
STAMP = MARKERS / "out-of-date"
LOCAL = ("check", "download")
"""Not worth a place in a cluster's queue, or in need of the internet, which compute nodes often lack."""


def script(stage: Stage) -> str:
    """`python -m stages.train --model base` gives train."""
    return stage.cmd.split()[2].removeprefix("stages.")


def item(stage: Stage) -> str:
    """train@base gives base."""
    return stage.name.partition("@")[2]


def marker(stage: Stage) -> str:
    return f"{MARKERS}/{script(stage)}/{item(stage) or 'all'}.done"


class Group:
    def __init__(self, name: str, stages: list[Stage], graph: Any, params: Params, gpu_count: int) -> None:
        self.name, self.local = name, name in LOCAL
        self._stages = {item(stage): stage for stage in stages}
        self._graph, self._params = graph, params
        self.marker = f"{MARKERS}/{name}/{'{item}' if item(stages[0]) else 'all'}.done"
        self.log = f"logs/{params.name}/{name}{'-{item}' if item(stages[0]) else ''}.log"
        declared = stages[0].meta or {}
        self.mem_mb, self.runtime = declared.get("mem_mb", 1000), declared.get("runtime", 10)
        device = params.train.device
        self.gpus = int(name == "train" and (device == "cuda" or (device == "auto" and gpu_count > 0)))

    def stage(self, wildcards: Any) -> str:
        return self._stage(wildcards).name

    def inputs(self, wildcards: Any) -> list[str]:
        return [str(STAMP), *sorted(map(marker, self._graph[self._stage(wildcards)]))]

    def threads(self, wildcards: Any) -> int:
        """On a CPU, a model's members train side by side. Nothing else gains much from a second core."""
        if self.name != "train" or self.gpus:
            return 1
        return len(grid.members(self._params, wildcards.item)) * self._params.train.threads

    def _stage(self, wildcards: Any) -> Stage:
        return self._stages[wildcards.get("item", "")]
