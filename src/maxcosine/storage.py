"""Atomic, versioned files. Every stored artifact is read and written through here."""

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from maxcosine.errors import InputError


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only if the block ends without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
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


def load_json(path: Path, version: int, older: Collection[int] = ()) -> dict[str, Any]:
    """The content of a file of this format, or of one of the `older` ones that the caller still reads."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    found = content.pop("format", None) if isinstance(content, dict) else None
    if found not in (version, *older):
        raise InputError(f"{path} has format {found}, but this release of maxcosine reads format {version}.")
    return content


def save_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Write a safetensors file. Its format version is that of the JSON file beside it."""
    with atomic(path) as partial:
        partial.write_bytes(safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in arrays.items()}))


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        return safetensors.numpy.load_file(path)
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def digest(files: Iterable[Path]) -> str:
    """One SHA-256 for the contents of these files, in this order."""
    total = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()
