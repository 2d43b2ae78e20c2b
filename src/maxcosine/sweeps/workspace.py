"""The folder in which one arm of a sweep runs: a project of links, with its own params.yaml and data/."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import asdict, dataclass
from pathlib import Path

import yaml
from dvc.config import Config

from maxcosine.config import dialect, editing
from maxcosine.config.combinations import Combination
from maxcosine.config.params import FILE, Params
from maxcosine.errors import InputError
from maxcosine.paths import Paths
from maxcosine.project import borrowing, snakemake_job
from maxcosine.project.repair import DVC, LOCK_FILE, repaired_status
from maxcosine.sources import watch
from maxcosine.storage import hashed

NOT_LINKED = re.compile(
    r"\.(?!(dvcignore|maxcosine)$).*|data|reports|sweeps|logs|dvc_plots|dvc\.lock|ml(flow\.db.*|runs)"
    r"|__pycache__"
)
"""What a run writes in the project's root, beside params.yaml and watched.yaml."""


@dataclass(frozen=True)
class Workspace:
    root: Path
    combination: Combination

    @classmethod
    def make(cls, parent: Path, combination: Combination, commit: str | None) -> "Workspace":
        """Make a workspace of the project in the current folder, or renew all of one but its results.

        `commit` is that of the arm's encoder, if it is on the hub.
        """
        root = parent / _folder_name(combination)
        _configure_dvc(root / ".dvc")
        _link_files(root, combination.params.paths.data)
        params = borrowing.with_sources_of(Path(), root, combination.params)
        with chdir(root):
            editing.save(FILE, yaml.dump(asdict(params), Dumper=dialect.Dumper, sort_keys=False))
            watch.switch(params, commit)
            if LOCK_FILE.exists():  # a kill may have cut it short
                repaired_status()
        return cls(root, combination)

    @property
    def paths(self) -> Paths:
        """A workspace keeps the project's `name`, so that DVC's cache of a plain run serves it too."""
        return Paths(self.combination.params.name, self.root)

    def sources_changed(self) -> bool:
        """Whether a local source is no longer as this arm read it."""
        with chdir(self.root):
            return bool(watch.changed(Params.load()))

    def run(self, stage: str, snakemake: Sequence[str]) -> None:
        """Run the pipeline up to `stage`: under Snakemake with these options, or under DVC with none."""
        engine = [*DVC, "repro", "--quiet", stage]
        if snakemake:
            engine = ["snakemake", *snakemake, "--quiet", "rules", "host", "--until", stage]
        variables = borrowing.environment(Path()) | {
            "PATH": _before(str(Path(sys.executable).parent), "PATH"),
            "PYTHONPATH": _before("src", "PYTHONPATH"),
            snakemake_job.FROM_CACHE: "1",
        }
        command = [sys.executable, "-P", "-m", "maxcosine.project.parent_process", *engine]
        if subprocess.run(command, cwd=self.root, env=os.environ | variables).returncode:
            raise InputError(
                f"The arm {self.combination} stopped, in {self.root}. Finished work is kept, and the same "
                "command continues."
            )


def _configure_dvc(folder: Path) -> None:
    """With the project's cache and its kind of lock, and without git."""
    project = Config.from_cwd()
    cache = Path(project["cache"].pop("dir", ".dvc/cache"))
    for each in folder, cache:
        each.mkdir(parents=True, exist_ok=True)
    borrowing.link(folder / "cache", cache)
    core = {"no_scm": True, "analytics": False, "check_update": False}
    (folder / "config").unlink(missing_ok=True)
    with Config(folder).edit() as own:
        own["core"] = core | {"hardlink_lock": project["core"].get("hardlink_lock", False)}
        own["cache"] = project["cache"]


def _link_files(root: Path, results: Path) -> None:
    """Link what the project has today. Other links go, and so do the results under an earlier `name`."""
    (root / "data").mkdir(exist_ok=True)
    borrowing.share_store(Path(), root)
    own = FILE, watch.SWITCH, results
    wanted = {entry for entry in Path().iterdir() if not NOT_LINKED.fullmatch(entry.name)}
    wanted |= {entry for entry in Path().glob("data/*") if not _holds_results(entry)}
    for entry in [*root.iterdir(), *root.glob("data/*")]:
        if entry.is_symlink() and entry.relative_to(root) not in wanted.difference(own):
            entry.unlink()
        elif entry.parent.name == "data" and entry != root / results and _holds_results(entry):
            shutil.rmtree(entry)
    for entry in wanted.difference(own):
        borrowing.link(root / entry, entry)


def _folder_name(combination: Combination) -> str:
    label = str(combination).replace(" ", ",")
    if re.fullmatch(r"[\w.=,-]{1,100}", label):
        return label
    return f"{','.join(combination.values)[:60].replace('/', '-')}-{hashed(str(combination))[:8]}"


def _holds_results(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("stamps", "prepare", "arms"))


def _before(folder: str, variable: str) -> str:
    return os.pathsep.join(filter(None, [folder, os.environ.get(variable)]))
