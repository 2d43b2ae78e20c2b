"""Atomic, versioned and sealed files. Every stored artifact is read and written through here."""

import hashlib
import json
import os
import secrets
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from maxcosine.errors import InputError

Arrays = dict[str, np.ndarray]
MOST_BYTES = 900_000
"""Of one part's arrays. Records are committed, so larger arrays go on in NAME.2.safetensors and so on."""


class Damaged(InputError):
    """A stored file is not as it was written."""


class Sealed(NamedTuple):
    """A JSON file that lists the checksum of its own content, and of each file that belongs with it."""

    content: dict[str, Any]
    version: int
    checksums: dict[str, str]
    """Of the other files, by their paths from the JSON file's folder. A format without seals has none."""


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only if the block ends without error.

    Each writer has a scratch file of its own, so the last to finish leaves its whole file.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        if path.is_file():  # a private file stays private
            partial.touch()
            partial.chmod(path.stat().st_mode | stat.S_IWUSR)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())  # or a power cut could keep the new name and lose the contents
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def save_json(path: Path, content: Mapping[str, Any], version: int) -> None:
    text = json.dumps({"format": version, **content}, indent=1, ensure_ascii=False, allow_nan=False)
    with atomic(path) as partial:
        partial.write_text(text + "\n", encoding="utf-8")


def load_json(path: Path, version: int) -> dict[str, Any]:
    content = _read(path, [version])
    del content["format"]
    return content


def save_sealed(path: Path, content: Mapping[str, Any], version: int, files: Iterable[Path]) -> None:
    """Write this after `files`, which lie in or below its folder. Until then, the folder does not open."""
    seal = {file.relative_to(path.parent).as_posix(): checksum(file) for file in sorted(files)}
    seal[path.name] = hashed(json.loads(json.dumps({"format": version, **content})))
    save_json(path, {**content, "sha256": seal}, version)


def load_sealed(path: Path, version: int, first_sealed: int, files: bool = True) -> Sealed:
    """A file of any format up to `version`, checked. Formats before `first_sealed` had no seal.

    Without `files`, only the JSON file itself is checked, and the rest is left to `check_files`.
    """
    content = _read(path, range(1, version + 1))
    seal = content.pop("sha256") if isinstance(content.get("sha256"), dict) else {}
    if (seal or content["format"] >= first_sealed) and seal.pop(path.name, None) != hashed(content):
        raise Damaged(f"{path} has been changed since it was written.")
    if files:
        check_files(path.parent, seal)
    return Sealed(content, content.pop("format"), seal)


def check_files(folder: Path, checksums: Mapping[str, str]) -> None:
    for name, stated in checksums.items():
        if not (folder / name).is_file():
            raise Damaged(f"{folder / name} is missing.")
        if checksum(folder / name) != stated:
            raise Damaged(f"{folder / name} has been changed since it was written.")


def save_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Write a safetensors file. Its format version is that of the JSON file beside it."""
    with atomic(path) as partial:
        partial.write_bytes(safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in arrays.items()}))


def load_arrays(path: Path) -> Arrays:
    try:
        return safetensors.numpy.load_file(path)
    except (OSError, safetensors.SafetensorError) as error:
        raise Damaged(f"{path} cannot be read: {error}") from error


def save_parts(folder: Path, stem: str, arrays: Arrays) -> None:
    """Write `arrays` in as few files as stay small, cut along their first axis."""
    row_bytes = sum(array[:1].nbytes for array in arrays.values())
    parts = -(-sum(array.nbytes for array in arrays.values()) // max(MOST_BYTES - row_bytes, 1))
    for part in range(parts):
        pieces = {name: np.array_split(array, parts)[part] for name, array in arrays.items()}
        save_arrays(_part(folder, stem, part), pieces)


def load_parts(folder: Path, stem: str) -> Arrays:
    pieces: dict[str, list[np.ndarray]] = {}
    for part in count():
        if not (file := _part(folder, stem, part)).exists():
            break
        for name, piece in load_arrays(file).items():
            pieces.setdefault(name, []).append(piece)
    return {name: np.concatenate(own) for name, own in pieces.items()}


def _part(folder: Path, stem: str, part: int) -> Path:
    return folder / (f"{stem}.{part + 1}.safetensors" if part else f"{stem}.safetensors")


def digest(files: Iterable[Path]) -> str:
    """One SHA-256 for the contents of these files, in this order."""
    return hashlib.sha256(b"".join(map(sha256, files))).hexdigest()


def checksum(file: Path) -> str:
    """The SHA-256 of a file's bytes; for JSON, of its content, because git may change the line ends."""
    if file.suffix == ".json":
        with suppress(ValueError):
            return hashed(json.loads(file.read_bytes()))
    return sha256(file).hex()


def hashed(value: Any) -> str:
    """The SHA-256 of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def sha256(file: Path) -> bytes:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def _read(path: Path, versions: Collection[int]) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise Damaged(f"{path} cannot be read: {error}") from error
    found = content.get("format") if isinstance(content, dict) else None
    if found not in versions:
        raise InputError(
            f"{path} has format {found}, but this release of maxcosine reads format {max(versions)}."
        )
    return content
