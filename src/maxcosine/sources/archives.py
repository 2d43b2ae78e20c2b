"""Reads plain, compressed and archived files as streams, without unpacking them to disk."""

import bz2
import gzip
import io
import lzma
import sys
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
STANDARD_INPUT = Path("-")
MAX_BLANK_LINES = 1 << 20  # a spreadsheet has this many rows, and may save them all
MAX_BLANK_SIZE = 1 << 26


def locate(path: Path) -> tuple[Path, str | None]:
    """The file on disk and the member in it, for a path such as `glove.6B.zip/glove.6B.50d.txt`.

    Any other path, whether it exists or not, comes back with None.
    """
    for parent in path.parents:
        if is_archive(parent) and parent.is_file():
            return parent, path.relative_to(parent).as_posix()
    return path, None


def is_archive(path: Path) -> bool:
    """Whether `path` holds files of its own, as a zip, a tar or a folder does."""
    return path.is_dir() or path.name.lower().endswith((".zip", *TARS))


def members(path: Path) -> list[str]:
    """The files in an archive or folder, sorted, without hidden ones and those that macOS adds."""
    with _explained(str(path)):
        if path.is_dir():
            names = [file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file()]
        elif path.suffix.lower() == ".zip":
            with path.open("rb") as file, zipfile.ZipFile(_unless_pointer(file, str(path))) as archive:
                names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
        else:
            with path.open("rb") as file, tarfile.open(fileobj=_unless_pointer(file, str(path))) as tar:
                names = [entry.name for entry in tar if entry.isfile()]
    return sorted(
        name for name in names if not any(p.startswith((".", "__MACOSX")) for p in PurePosixPath(name).parts)
    )


def describe(path: Path, member: str | None = None) -> str:
    """A file's name in messages."""
    if path == STANDARD_INPUT:
        return "standard input"
    return f"{path}/{member}" if member else str(path)


def only_blanks(file: str, first: int, last: int) -> InputError:
    """The error of a reader that gives up on a run of blank lines, which could take minutes to pass."""
    return InputError(
        f"{file}, line {first}: there are only blank lines from here to line {last:,} at least."
    )


def plain_suffix(name: str) -> str:
    """The suffix that tells a file's format: `.jsonl` for `dev.JSONL.gz`."""
    file = PurePosixPath(name.lower())
    return (file.with_suffix("") if file.suffix in COMPRESSIONS else file).suffix


@contextmanager
def open_binary(path: Path, member: str | None = None) -> Iterator[io.BufferedReader]:
    """The decompressed bytes of a file, or of an archive's `member`, which by default is its only file.

    `path` may itself name a member, or be `STANDARD_INPUT`. A missing, damaged or truncated file raises
    `InputError`, also when that shows only while reading.
    """
    if member is None:
        path, member = locate(path)
    if member is None and is_archive(path):
        member = _only_member(path)
    name = describe(path, member)
    with _explained(name), ExitStack() as stack:
        if path == STANDARD_INPUT:
            stream: Any = sys.stdin.buffer
        else:
            stream = stack.enter_context(_open_member(path, member, stack) if member else path.open("rb"))
        stream = _unless_pointer(stream, name)
        if decompress := COMPRESSIONS.get(PurePosixPath((member or path.name).lower()).suffix):
            stream = io.BufferedReader(stack.enter_context(decompress(stream)), 1 << 16)
        yield stream


def _unless_pointer(stream: Any, name: str) -> io.BufferedReader:
    """The stream with a buffer, unless it is what Git leaves in place of a large file."""
    buffered = io.BufferedReader(stream, 1 << 16)
    if buffered.peek().startswith(b"version https://git-lfs"):
        raise InputError(f"{name} is a Git LFS pointer. Fetch the real file with `git lfs pull`.")
    return buffered


def _only_member(path: Path) -> str:
    names = members(path)
    if len(names) != 1:
        choice = f" Name the one meant, as in {describe(path, names[0])}." if names else ""
        raise InputError(f"{path} must hold one file, but holds {', '.join(names[:10]) or 'none'}.{choice}")
    return names[0]


def _open_member(path: Path, member: str, stack: ExitStack) -> Any:
    try:
        if path.is_dir():
            return (path / member).open("rb")
        if path.suffix.lower() == ".zip":
            return stack.enter_context(zipfile.ZipFile(path)).open(member)
        tar = stack.enter_context(tarfile.open(path))  # noqa: SIM115 (the stack closes it)
        for entry in tar:  # `tar -cf a.tar .` starts every name with ./
            if entry.isfile() and PurePosixPath(entry.name) == PurePosixPath(member):
                return tar.extractfile(entry)
        raise KeyError(member)
    except KeyError:
        raise InputError(f"{path} does not hold {member}, but {', '.join(members(path)[:10])}.") from None
    except RuntimeError as error:  # zipfile's answer to a password or an unknown compression
        raise InputError(f"{describe(path, member)} cannot be read: {error}.") from None


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise InputError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
