"""What the download stage hands on: the files of one source, and where each came from."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from maxcosine.sources.archives import members
from maxcosine.storage import digest, load_json, save_json

FORMAT = 1
INDEX = "files.json"
WATCHED = "watched"


@dataclass(frozen=True)
class File:
    path: Path  # keeps the original file name; a corpus may be a folder
    source: str  # a known name, a URL or a bare file name; always the known name if `official`
    sha256: str = ""  # a folder's is taken on loading
    official: bool = False  # the checksum is that of a known original, wherever this copy came from
    member: str | None = None  # the one to read, in a known archive


@dataclass(frozen=True)
class Downloaded:
    """Files by their role: corpus, or train, dev and test; vectors; or the name of an evaluation set.

    DVC looks through a link to a file, but into a linked folder only if that link is itself a
    dependency. So the link `watched` leads to the corpus folder, if there is one, for `prepare` to
    depend on. The folder can thus change without the download stage running again.
    """

    files: dict[str, File]

    def save(self, folder: Path) -> None:
        paths = {role: file.path.relative_to(folder).as_posix() for role, file in self.files.items()}
        files = {role: asdict(file) | {"path": paths[role]} for role, file in self.files.items()}
        save_json(folder / INDEX, {"files": files}, FORMAT)
        (folder / WATCHED).symlink_to(next((p for p in paths.values() if (folder / p).is_dir()), INDEX))

    @classmethod
    def load(cls, folder: Path) -> "Downloaded":
        files = {}
        for role, fields in load_json(folder / INDEX, FORMAT)["files"].items():
            file = File(**fields | {"path": folder / fields["path"]})
            if file.path.is_dir():
                file = replace(file, sha256=digest(file.path / name for name in members(file.path)))
            files[role] = file
        return cls(files)
