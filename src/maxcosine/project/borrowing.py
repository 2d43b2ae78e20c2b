"""What a copy of the project needs from the project: its store, its local sources and its downloads.

`dvc exp run --temp` and `--queue` work in such a copy, and so does each arm of a sweep.
"""

import os
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from maxcosine.config.params import EvaluationSet, Params, Sources, SplitFiles
from maxcosine.errors import InputError
from maxcosine.paths import STORE
from maxcosine.sources import downloads
from maxcosine.sources.archives import locate, members
from maxcosine.sources.files import Source


def share_store(project: Path, copy: Path) -> None:
    """Have the copy take members from the project's store, and leave its own there."""
    (project / STORE).mkdir(exist_ok=True)
    link(copy / STORE, project / STORE)


def link(name: Path, target: Path) -> None:
    """The link is relative, so that the project can be moved."""
    way = os.path.relpath(target.parent.resolve() / target.name, name.parent.resolve())
    if name.is_symlink() and os.readlink(name) != way:
        name.unlink()
    with suppress(FileExistsError):
        name.symlink_to(way)
    if not name.is_symlink():  # as after `scp -r`, which follows links
        raise InputError(f"{name} should be a link to the project's {target}. Move {name.parent} away.")


def environment(project: Path) -> dict[str, str]:
    """The variables that hold a path from the project's root."""
    cache = os.environ.get(downloads.VARIABLE)
    return {downloads.VARIABLE: str(project.absolute() / os.path.expanduser(cache))} if cache else {}


def with_sources_of(project: Path, copy: Path, params: Params) -> Params:
    """`params` with the project's own path for each local source that the copy lacks, in whole or in part."""

    def found(value: Any) -> Any:
        match value:
            case str() if Source("", value).local and _lacks(copy, project, os.path.expanduser(value)):
                return str(project.absolute() / value)
            case tuple():
                return tuple(map(found, value))
            case dict():
                return {name: found(each) for name, each in value.items()}
            case EvaluationSet():
                return replace(value, source=found(value.source))
            case Sources() | SplitFiles():
                return replace(value, **{f.name: found(getattr(value, f.name)) for f in fields(value)})
        return value

    train = replace(params.train, start_from=found(params.train.start_from))
    return replace(
        params, sources=found(params.sources), evaluation_sets=found(params.evaluation_sets), train=train
    )


def _lacks(copy: Path, project: Path, source: str) -> bool:
    if os.path.isabs(source):
        return False
    original, copied = locate(project / source)[0], locate(copy / source)[0]
    files = [copied / name for name in members(original)] if original.is_dir() else []
    return original.exists() and (
        ".." in Path(source).parts or not all(map(os.path.exists, [copied, *files]))
    )
