"""Reads plain, compressed and archived files as streams, without unpacking them to disk."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from maxcosine.errors import InputError

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
TARS = (".tar", ".tgz", *(f".tar{suffix}" for suffix in COMPRESSIONS))
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)


def is_archive(path: Path) -> bool:
    """Whether `path` holds files of its own, as a zip, a tar or a folder does."""
    return path.is_dir() or path.name.lower().endswith((".zip", *TARS))


def members(path: Path) -> list[str]:
    """The files in an archive or folder, sorted, without hidden ones and those that macOS adds."""
    with _explained(str(path)):
        if path.is_dir():
            names = [file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file()]
        elif path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
        else:
            with tarfile.open(path) as tar:
                names = [entry.name for entry in tar if entry.isfile()]
    return sorted(
        name for name in names if not any(p.startswith((".", "__MACOSX")) for p in PurePosixPath(name).parts)
    )


def describe(path: Path, member: str | None = None) -> str:
    """A file's name in messages."""
    return f"{path}/{member}" if member else str(path)


def plain_suffix(name: str) -> str:
    """The suffix that tells a file's format: `.jsonl` for `dev.JSONL.gz`."""
    file = PurePosixPath(name.lower())
    return (file.with_suffix("") if file.suffix in COMPRESSIONS else file).suffix


@contextmanager
def open_binary(path: Path, member: str | None = None) -> Iterator[io.BufferedReader]:
    """The decompressed bytes of a file, or of an archive's `member`, which by default is its only file.

    A missing, damaged or truncated file raises `InputError`, also when that shows only while reading.
    """
    if member is None and is_archive(path):
        member = _only_member(path)
    with _explained(describe(path, member)), ExitStack() as stack:
        stream = stack.enter_context(path.open("rb") if member is None else _open_member(path, member, stack))
        if decompress := COMPRESSIONS.get(PurePosixPath((member or path.name).lower()).suffix):
            stream = stack.enter_context(decompress(stream))
        yield io.BufferedReader(stream, 1 << 16)


def _only_member(path: Path) -> str:
    names = members(path)
    if len(names) != 1:
        raise InputError(f"{path} must hold one file, but holds {', '.join(names[:10]) or 'none'}.")
    return names[0]


def _open_member(path: Path, member: str, stack: ExitStack) -> Any:
    try:
        if path.is_dir():
            return (path / member).open("rb")
        if path.suffix.lower() == ".zip":
            return stack.enter_context(zipfile.ZipFile(path)).open(member)
        return stack.enter_context(tarfile.open(path)).extractfile(member)
    except KeyError:
        raise InputError(f"{path} does not hold {member}.") from None
    except RuntimeError as error:  # zipfile's answer to a password or an unknown compression
        raise InputError(f"{describe(path, member)} cannot be read: {error}.") from None


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise InputError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
