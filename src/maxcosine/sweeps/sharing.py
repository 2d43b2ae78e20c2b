"""sweeps/NAME.dvc, which git tracks: a sweep's command, its encoders' commits, and its members."""

import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence

import yaml

from maxcosine.config import dialect, editing
from maxcosine.errors import InputError
from maxcosine.paths import Paths
from maxcosine.project.repair import DVC
from maxcosine.records.inputs import public
from maxcosine.sweeps.workspace import Workspace


def recorded_commits(paths: Paths) -> dict[str, str]:
    """The commit that each encoder on the hub had when this sweep last ended."""
    if not paths.sweep_file.exists():
        return {}
    try:
        return dict(dialect.load(paths.sweep_file.read_bytes())["meta"]["encoders"] or {})
    except (yaml.YAMLError, LookupError, TypeError):
        raise InputError(
            f"{paths.sweep_file} is not a sweep's file. Move it, or choose another --name."
        ) from None


def command(name: str, settings: Sequence[str], titles: Sequence[str] = ()) -> str:
    """As it was given, but without a URL's password and query."""
    shown = (re.sub(r"(?i)https?://[^\s,\]}'\"]+", lambda url: public(url[0]), each) for each in settings)
    return shlex.join(["maxcosine", "sweep", *shown, "--name", name, *(f"--title={t}" for t in titles)])


def share(
    paths: Paths,
    workspaces: Sequence[Workspace],
    settings: Sequence[str],
    commits: Mapping[str, str],
    titles: Sequence[str] = (),
) -> None:
    """The members are copied, because DVC does not look into a workspace, which is a project of its own."""
    shutil.rmtree(paths.sweep_members, ignore_errors=True)
    for workspace in workspaces:
        for model in workspace.combination.params.grid.models:
            copy = paths.sweep_members / workspace.root.name / model
            shutil.copytree(workspace.paths.train(model), copy, copy_function=shutil.copyfile)
    content = {
        "meta": {"command": command(paths.name, settings, titles), "encoders": dict(commits)},
        "outs": [{"path": f"../{paths.sweep_members.as_posix()}", "hash": "md5"}],
    }
    editing.save(paths.sweep_file, yaml.dump(content, Dumper=dialect.Dumper, sort_keys=False))
    if subprocess.run([sys.executable, "-m", *DVC, "commit", "--force", paths.sweep_file]).returncode:
        raise InputError(
            f"DVC could not record {paths.sweep_file}. Put that right, and run the same command."
        )
