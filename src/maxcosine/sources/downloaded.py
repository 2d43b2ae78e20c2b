"""What the download stage hands on: the files of one source, and where each came from."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from maxcosine.errors import InputError
from maxcosine.sources.archives import members
from maxcosine.storage import digest, load_json, save_json, sha256

FORMAT = 2
INDEX = "files.json"
FROM_CORPUS = "from-corpus"
"""The source of vectors that have no file, since the embed stage trains them."""


@dataclass(frozen=True)
class File:
    path: Path
    """As the user gave it if it is `local`, and otherwise in the download stage's folder."""
    source: str
    """A known name, a URL or a bare file name. It is always the known name if the file is `official`."""
    sha256: str = ""
    official: bool = False
    """Whether the checksum is that of a known original, wherever this copy came from."""
    member: str | None = None
    """The one file to read in an archive."""
    local: bool = False


@dataclass(frozen=True)
class Downloaded:
    """Files by their role: corpus, or train, dev and test; vectors; or the name of an evaluation set."""

    files: dict[str, File]

    def save(self, folder: Path) -> None:
        files = {role: asdict(file) | {"path": str(file.path)} for role, file in self.files.items()}
        save_json(folder / INDEX, {"files": files}, FORMAT)

    @classmethod
    def load(cls, folder: Path) -> "Downloaded":
        files = load_json(folder / INDEX, FORMAT)["files"]
        return cls({role: File(**fields | {"path": Path(fields["path"])}) for role, fields in files.items()})


@contextmanager
def reading(folder: Path) -> Iterator[dict[str, File]]:
    """The files of one source. What is read inside the block is sure to have their recorded checksums."""
    files = Downloaded.load(folder).files
    before = {file: state(file.path) for file in files.values() if file.local}
    yield files
    for file, was in before.items():
        if content_sha256(file.path) != file.sha256 or state(file.path) != was:
            raise InputError(f"{file.path} changed while the pipeline ran. Run the same command again.")


def content_sha256(path: Path) -> str:
    return digest(path / name for name in members(path)) if path.is_dir() else sha256(path).hex()


def state(path: Path) -> list[tuple[str, str, int, int, int]]:
    """Something that differs after any change to a file or a folder's files, or to a link on their way."""
    files = [path / name for name in members(path)] if os.path.isdir(path) else [path]
    found = {file: file.stat() for file in files if os.path.exists(file)}
    return [(str(f), str(f.resolve()), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for f, s in found.items()]
