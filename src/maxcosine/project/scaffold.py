"""Copies the pipeline and the library into a project, which then pins the code that DVC watches."""

import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from maxcosine.config import preset
from maxcosine.config.params import FILE
from maxcosine.errors import InputError
from maxcosine.project import upgrade

LIBRARY = Path(__file__).parents[1]
PACKAGED = LIBRARY / "project" / "pipeline"
"""Where a wheel holds the checkout's files; pyproject.toml puts them there."""

CODE = ("dvc.yaml", "Snakefile", "stages", "src/maxcosine")
SETTINGS = (
    "profiles",
    "watched.yaml",
    ".dvc/config",
    ".dvc/.gitignore",
    "models/README.md",
    "data/README.md",
)
IGNORE_FILES = (".gitignore", ".dvcignore")


def create(folder: Path) -> None:
    """Nothing that is already in `folder` is replaced."""
    taken = [name for name in (*CODE, *SETTINGS, FILE.name) if (folder / name).exists()]
    if taken:
        remedy = "Add --update to renew this project" if _is_project(folder) else "Choose another folder"
        raise InputError(f"{folder} already holds {', '.join(taken)}. {remedy}.")
    had_git = (folder / ".git").exists()
    _install(folder)
    preset.write("demo", path=folder / FILE)
    if not had_git and (folder / ".git").exists():  # `dvc exp run` needs a commit to start from
        with suppress(InputError):  # git may not know the user's name yet
            _git(folder, "add", "--", *CODE, *SETTINGS, *IGNORE_FILES, FILE.name)
            _git(folder, "commit", "--message", "Start a maxcosine project")


def update(folder: Path) -> list[Path]:
    """Returns the files that changed. Params, results, profiles, remotes and the user's own files stay."""
    if not _is_project(folder):
        raise InputError(f"{folder} is not a maxcosine project. Leave out --update to make one.")
    if _origin("dvc.yaml").samefile(folder / "dvc.yaml"):
        raise InputError(f"This maxcosine runs from {folder}, so there is nothing newer to copy.")
    if (folder / ".git").exists() and _git(folder, "status", "--porcelain", "--", *CODE):
        raise InputError(f"An update would replace files in {folder} that are not in git. Commit them first.")
    before = _code(folder)
    upgrade.carry_over(folder)
    _install(folder)
    return sorted(name for name, _ in before.items() - _code(folder).items())


def _code(folder: Path) -> dict[Path, bytes]:
    paths = (path for name in CODE for path in (folder / name, *(folder / name).rglob("*")))
    files = (path for path in paths if path.is_file() and path.parent.name != "__pycache__")
    return {file.relative_to(folder): file.read_bytes() for file in files}


def _is_project(folder: Path) -> bool:
    return (folder / "dvc.yaml").exists() and (folder / "src" / "maxcosine").is_dir()


def _install(folder: Path) -> None:
    for name in (*CODE, *(name for name in SETTINGS if not (folder / name).exists())):
        _copy(_origin(name), folder / name)
    for name in IGNORE_FILES:
        _add_lines(_origin(name), folder / name)
    if shutil.which("git"):
        _git(folder, "init", "--quiet")
    elif not (folder / ".dvc/config.local").exists():
        (folder / ".dvc/config.local").write_text("[core]\n    no_scm = true\n")


def _origin(name: str) -> Path:
    if name == "src/maxcosine":
        return LIBRARY
    return (PACKAGED if PACKAGED.is_dir() else LIBRARY.parents[1]) / name


def _copy(origin: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if origin.is_file():
        shutil.copyfile(origin, target)
        return
    for child in origin.iterdir():
        if child != PACKAGED and child.name != "__pycache__":
            _copy(child, target / child.name)


def _add_lines(origin: Path, target: Path) -> None:
    present = target.read_bytes().splitlines() if target.exists() else []
    missing = [line for line in origin.read_bytes().splitlines() if line not in present]
    target.write_bytes(b"\n".join([*present, *missing, b""]))


def _git(folder: Path, *arguments: str) -> str:
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"git {arguments[0]} failed in {folder}: {done.stderr}")
    return done.stdout
