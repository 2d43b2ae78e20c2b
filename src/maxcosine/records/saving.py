"""A folder of records: results.json, which lists the arms and seals the rest, and each member's folder."""

import hashlib
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from maxcosine import storage
from maxcosine.errors import InputError
from maxcosine.paths import Paths
from maxcosine.records import migration
from maxcosine.records.arms import Arm, Scored
from maxcosine.records.inputs import Inputs, SplitOrigin, VectorOrigin
from maxcosine.storage import Arrays, Damaged, load_parts, save_parts

FORMAT = 5
"""Format 4 has no titles. `migration` opens the earlier ones."""
INDEX = "results.json"
NEXT = ".next"
"""A save is written here whole before it replaces anything, so that a kill at any moment loses nothing."""


def check_name(name: str) -> str:
    """Refuse a name that is no plain file name, since records may come from anyone."""
    if not re.fullmatch(r"\w[\w .+-]*", name):
        raise InputError(f"{name!r} cannot be the name of an experiment, a model or a split.")
    return name


def holds_records(folder: Path) -> bool:
    return (_newest(folder) / INDEX).is_file()


def format_of(folder: Path) -> int:
    return _index(folder).version


def maker_of(paths: Paths) -> str | None:
    """What wrote this experiment's report: the `pipeline`, a `sweep`, or the command `report`."""
    if not holds_records(paths.records):
        return None
    content, version, _ = _index(paths.records)
    return (
        content["maker"] if version > 3 else migration.maker(content, version, _newest(paths.records), paths)
    )


def save(folder: Path, labels: Sequence[str], gold: Arrays, arms: Sequence[Arm], maker: str) -> None:
    """Make `folder` hold these records. Of what is there, only the files of an earlier save are deleted."""
    _move_in(folder)
    _write(folder / NEXT, labels, gold, arms, maker)
    _move_in(folder)


def load(folder: Path) -> tuple[tuple[str, ...], Arrays, list[Arm]]:
    """The labels, the gold labels and the arms, from any format."""
    folder = _newest(folder)
    content, version, _ = storage.load_sealed(folder / INDEX, FORMAT, first_sealed=3)
    try:
        if version < 4:
            content = migration.index(content, version, folder)
        gold = load_parts(folder, "gold")
        gold = {check_name(split): gold[split].astype(np.int64) for split in content["splits"]}
        pairs = [
            {name: SplitOrigin(**_with_arrays(split, folder)) for name, split in own.items()}
            for own in content["pairs"]
        ]
        return tuple(content["labels"]), gold, [_read_arm(arm, pairs, folder) for arm in content["arms"]]
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise Damaged(f"The records in {folder} are damaged ({error!r}).") from None


def _newest(folder: Path) -> Path:
    return folder / NEXT if (folder / NEXT / INDEX).is_file() else folder


def _index(folder: Path) -> storage.Sealed:
    return storage.load_sealed(_newest(folder) / INDEX, FORMAT, first_sealed=3, files=False)


def _write(folder: Path, labels: Sequence[str], gold: Arrays, arms: Sequence[Arm], maker: str) -> None:
    save_parts(folder, "gold", {split: own.astype(np.int32) for split, own in gold.items()})
    pairs: list[dict[str, Any]] = []
    listed = []
    for arm in arms:
        members, shown = [], [next((m for m in cell if m.alignments), None) for cell in arm.cells]
        for member in arm.members:
            members.append(name := f"{check_name(arm.slug)}/{check_name(member.run.member.name)}")
            alignments = member.alignments if member in shown else None
            member.run.save(folder / name, member.probabilities, alignments=alignments)
        splits = {name: _without_arrays(split, folder) for name, split in arm.pairs.items()}
        if splits not in pairs:
            pairs.append(splits)
        libraries = {name: vars(library) for name, library in arm.inputs.libraries.items()}
        inputs = _without_arrays(arm.inputs, folder) | {"libraries": libraries}
        own = {"params": arm.params, "edits": arm.edits, "swept": arm.swept, "average": arm.average}
        stored = {"members": members, "pairs": pairs.index(splits), "inputs": inputs}
        listed.append({"name": arm.name, "title": arm.title, **own, **stored})
    content = {"maker": maker, "labels": labels, "splits": list(gold), "arms": listed, "pairs": pairs}
    storage.save_sealed(folder / INDEX, content, FORMAT, _files(folder))


def _without_arrays(origin: SplitOrigin | Inputs, folder: Path) -> dict[str, Any]:
    """Its fields, with its arrays in files that are named by their contents, so that arms share them."""
    arrays = {name: np.ascontiguousarray(array) for name, array in origin.arrays.items()}
    stem = f"arrays-{hashlib.sha256(safetensors.numpy.save(arrays)).hexdigest()[:12]}"
    save_parts(folder, stem, arrays)
    return {each.name: getattr(origin, each.name) for each in fields(origin)} | {"arrays": stem}


def _with_arrays(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    return stored | {"arrays": load_parts(folder, check_name(stored["arrays"]))}


def _read_arm(stored: dict[str, Any], pairs: Sequence[dict[str, SplitOrigin]], folder: Path) -> Arm:
    members = tuple(Scored.load(folder.joinpath(*map(check_name, n.split("/")))) for n in stored["members"])
    libraries = {name: VectorOrigin(**own) for name, own in stored["inputs"]["libraries"].items()}
    inputs = Inputs(**_with_arrays(stored["inputs"] | {"libraries": libraries}, folder))
    own = {key: stored[key] for key in ("average", "params", "edits", "swept")} | {
        "title": stored.get("title", "")
    }
    return migration.with_short_alignments(Arm(members, inputs=inputs, pairs=pairs[stored["pairs"]], **own))


def _move_in(folder: Path) -> None:
    """Put a finished save in the place of the one before it, or drop an unfinished one."""
    source = folder / NEXT
    if (source / INDEX).is_file():
        files = {file.relative_to(source).as_posix() for file in _files(source)}
        for stale in _saved_in(folder) - files:
            (folder / stale).unlink()
            for parent in Path(stale).parents[:-1]:
                if not any((folder / parent).iterdir()):
                    (folder / parent).rmdir()
        for name in sorted(files, key=lambda name: name == INDEX):
            with storage.atomic(folder / name) as partial:
                shutil.copyfile(source / name, partial)
        (source / INDEX).unlink()
    shutil.rmtree(source, ignore_errors=True)


def _saved_in(folder: Path) -> set[str]:
    """The files that the index there says a save wrote. None, if it cannot be read."""
    present = {file.relative_to(folder).as_posix() for file in _files(folder)}
    try:
        content, version, seal = storage.load_sealed(folder / INDEX, FORMAT, first_sealed=3, files=False)
    except InputError:
        return set()
    if version >= 3:
        return present & seal.keys()
    members = content.get("members", ())
    stems = ["gold", *(f"{kind}-{n}-arrays" for kind in ("pairs", "inputs") for n in content.get(kind, ()))]
    stems += [f"{member}/{stem}" for member in members for stem in ("probabilities", "alignments")]
    parts = {name for name in present if re.sub(r"(\.\d+)?\.safetensors$", "", name) in stems}
    return parts | present & {"origins.json", *(f"{member}/run.json" for member in members)}


def _files(folder: Path) -> Iterable[Path]:
    return [file for file in folder.rglob("*") if file.is_file()]
