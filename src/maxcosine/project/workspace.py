"""The folder in which one arm of a sweep runs: a project of links, with its own params.yaml and data/."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import asdict, dataclass
from pathlib import Path

import yaml

from maxcosine.config import dialect, editing
from maxcosine.config.combinations import Combination
from maxcosine.config.params import FILE
from maxcosine.errors import InputError
from maxcosine.paths import Paths
from maxcosine.project import copies, job
from maxcosine.project.repair import DVC, LOCK_FILE, repaired_status
from maxcosine.sources.watch import SWITCH
from maxcosine.storage import hashed

NOT_LINKED = re.compile(r"\.(?!dvcignore$).*|data|reports|logs|dvc_plots|dvc\.lock|ml(flow\.db.*|runs)")
"""What a run writes in the project's root, beside params.yaml and watched.yaml."""
DVC_CONFIG = "[core]\n    no_scm = true\n    analytics = false\n    check_update = false\n"


@dataclass(frozen=True)
class Workspace:
    root: Path
    combination: Combination

    @classmethod
    def make(cls, parent: Path, combination: Combination, dvc_cache: Path) -> "Workspace":
        """Make or renew a workspace of the project in the current folder."""
        root, project = parent / _folder_name(combination), Path()
        for folder in (root / ".dvc", root / "data", dvc_cache):
            folder.mkdir(parents=True, exist_ok=True)
        editing.save(root / ".dvc/config", DVC_CONFIG)
        copies.link(root / ".dvc/cache", dvc_cache)
        copies.share_store(project, root)
        for entry in project.iterdir():
            if not (NOT_LINKED.fullmatch(entry.name) or entry in (FILE, SWITCH)):
                copies.link(root / entry, entry)
        for entry in project.glob("data/*"):
            if not _holds_results(entry) and entry != combination.params.paths.data:
                copies.link(root / entry, entry)
        if not (root / SWITCH).exists():  # it also pins the encoder's revision
            editing.save(root / SWITCH, SWITCH.read_text("utf-8"))
        content = asdict(copies.with_sources_of(project, root, combination.params))
        editing.save(root / FILE, yaml.dump(content, Dumper=dialect.Dumper, sort_keys=False))
        if (root / LOCK_FILE).exists():  # a kill may have cut it short
            with chdir(root):
                repaired_status()
        return cls(root, combination)

    @property
    def paths(self) -> Paths:
        """A workspace keeps the project's `name`, so that DVC's cache of a plain run serves it too."""
        return Paths(self.combination.params.name, self.root)

    def run(self, stage: str, snakemake: Sequence[str]) -> None:
        """Run the pipeline up to `stage`: under Snakemake with these options, or under DVC with none."""
        engine = [*DVC, "repro", "--quiet", stage]
        if snakemake:
            engine = ["snakemake", *snakemake, "--quiet", "rules", "host", "--until", stage]
        variables = copies.environment(Path()) | {
            "PATH": _before(str(Path(sys.executable).parent), "PATH"),
            "PYTHONPATH": _before("src", "PYTHONPATH"),
            job.FROM_CACHE: "1",
        }
        command = [sys.executable, "-P", "-m", "maxcosine.project.engine", *engine]
        if subprocess.run(command, cwd=self.root, env=os.environ | variables).returncode:
            raise InputError(
                f"The arm {self.combination} stopped, in {self.root}. Finished work is kept, and the same "
                "command continues."
            )


def _folder_name(combination: Combination) -> str:
    label = str(combination).replace(" ", ",")
    if re.fullmatch(r"[\w.=,-]{1,100}", label):
        return label
    return f"{','.join(combination.values)[:60].replace('/', '-')}-{hashed(str(combination))[:8]}"


def _holds_results(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("stamps", "prepare", "arms"))


def _before(folder: str, variable: str) -> str:
    return os.pathsep.join(filter(None, [folder, os.environ.get(variable)]))
