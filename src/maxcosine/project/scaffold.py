"""Copies the pipeline and the library into a project, which then pins the code that DVC watches."""

import importlib.util
import io
import shutil
import subprocess
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from maxcosine.config import preset
from maxcosine.config.machine import FULL_INSTALL
from maxcosine.config.params import FILE
from maxcosine.errors import InputError
from maxcosine.paths import AS_COPIED
from maxcosine.storage import atomic

Files = dict[str, bytes]
"""Contents, by their paths from a project's root."""

LIBRARY = Path(__file__).parents[1]
PACKAGED = LIBRARY / "project" / "pipeline"
"""Where a wheel holds the checkout's files; pyproject.toml puts them there."""
PIPELINE = PACKAGED if PACKAGED.is_dir() else LIBRARY.parents[1]

CODE = ("dvc.yaml", "Snakefile", "stages", "src/maxcosine", "profiles/default")
SETTINGS = (
    "profiles/slurm/config.yaml",
    "watched.yaml",
    ".dvc/config",
    ".dvc/.gitignore",
    "models/README.md",
    "data/README.md",
)
README = LIBRARY / "project" / "README.md"
"""What a colleague who clones a project reads first."""
ANY_README = "[Rr][Ee][Aa][Dd][Mm][Ee]*"
RULE_FILES = (".gitignore", ".dvcignore", ".gitattributes")


def create(folder: Path) -> None:
    """Nothing that is already in `folder` is replaced."""
    taken = [name for name in (*CODE, *SETTINGS, FILE.name) if (folder / name).exists()]
    if taken:
        remedy = "Add --update to renew this project" if is_project(folder) else "Choose another folder"
        raise InputError(f"{folder} already holds {', '.join(taken)}. {remedy}.")
    code, readme = release(), [] if any(folder.glob(ANY_README)) else [README.name]
    for name, content in code.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    complete(folder, code)
    preset.write("demo", path=folder / FILE)
    if not shutil.which("git"):
        (folder / ".dvc/config.local").write_text("[core]\n    no_scm = true\n")
    elif not (folder / ".git").exists():
        _git(folder, "init", "--quiet")
        with suppress(InputError):  # `dvc exp run` needs a commit, but git may not know the user's name yet
            _git(folder, "add", "--", *CODE, *SETTINGS, *RULE_FILES, *readme, AS_COPIED, FILE.name)
            _git(folder, "commit", "--message", "Start a maxcosine project")


def is_project(folder: Path) -> bool:
    return (folder / "dvc.yaml").exists() and (folder / "src" / "maxcosine").is_dir()


def release() -> Files:
    """The code that this release gives a project."""
    if not (importlib.util.find_spec("dvc") and (PIPELINE / "dvc.yaml").exists()):
        raise InputError(f"A project needs dvc and the pipeline's files. {FULL_INSTALL}")
    return code_in(PIPELINE) | dict(_files(LIBRARY, "src/maxcosine"))


def code_in(folder: Path) -> Files:
    return dict(file for name in CODE for file in _files(folder / name, name))


def complete(folder: Path, code: Files) -> None:
    """Add the settings and git's and DVC's rules that a project lacks, and then note which code it got."""
    for name in SETTINGS:
        if not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(PIPELINE / name, folder / name)
    if not any(folder.glob(ANY_README)):
        shutil.copyfile(README, folder / README.name)
    for name in RULE_FILES:
        _add_lines(PIPELINE / name, folder / name)
    with atomic(folder / AS_COPIED) as partial, tarfile.open(partial, "w:xz", preset=1) as archive:
        for name, content in sorted(code.items()):
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def unpacked(file: Path) -> Files:
    try:
        with tarfile.open(file) as archive:
            return {entry.name: each.read() for entry in archive if (each := archive.extractfile(entry))}
    except (tarfile.TarError, EOFError):
        raise InputError(f"{file} is damaged. Restore it, as with `git checkout`.") from None


def _files(path: Path, name: str) -> Iterator[tuple[str, bytes]]:
    if path.is_file():
        yield name, path.read_bytes()
    elif path.is_dir() and path != PACKAGED and path.name != "__pycache__":
        for child in path.iterdir():
            yield from _files(child, f"{name}/{child.name}")


def _add_lines(origin: Path, target: Path) -> None:
    present = target.read_bytes().splitlines() if target.exists() else []
    missing = [line for line in origin.read_bytes().splitlines() if line not in present]
    target.write_bytes(b"\n".join([*present, *missing, b""]))


def _git(folder: Path, *arguments: str) -> None:
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"git {arguments[0]} failed in {folder}: {done.stderr}")
