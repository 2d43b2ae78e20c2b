"""`maxcosine init --update`: merges this release into a project's code, and keeps the user's edits."""

import difflib
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

from maxcosine.config import editing
from maxcosine.config.params import FILE
from maxcosine.errors import InputError
from maxcosine.members.numerics import note_own_models
from maxcosine.project import scaffold
from maxcosine.project.scaffold import Files
from maxcosine.storage import atomic


class Conflicts(InputError):
    """Edits of the user's that cannot be merged. `shown` has them as a diff."""

    def __init__(self, names: list[str], base: Files, own: Files) -> None:
        cause = "this release changes or removes the same lines" if shutil.which("git") else "git is missing"
        super().__init__(
            f"Nothing was updated. Your edits to {', '.join(names)}, shown above, cannot be merged, because "
            f"{cause}. Take them out, update, and put them back."
        )
        self.shown = "".join(
            line
            for name in names
            for line in difflib.unified_diff(_lines(base, name), _lines(own, name), f"a/{name}", f"b/{name}")
        )


def update(folder: Path) -> tuple[list[str], Path | None]:
    """Returns the files that changed, and where the old code went if the user's edits could not be told.

    Results, remotes, the Slurm profile and the user's models stay.
    """
    if not scaffold.is_project(folder):
        raise InputError(f"{folder} is not a maxcosine project. Leave out --update to make one.")
    if scaffold.PIPELINE.samefile(folder):
        raise InputError(f"This maxcosine runs from {folder}, so there is nothing newer to copy.")
    present, new = scaffold.code_in(folder), scaffold.release()
    if (folder / scaffold.AS_COPIED).exists():
        code, aside = merged(scaffold.unpacked(folder / scaffold.AS_COPIED), present, new), None
    else:
        code, aside = new | _with_own_label_names(folder), _set_aside(folder, present)
    note_own_models(folder)
    changed = [name for name in sorted({*present, *code}) if present.get(name) != code.get(name)]
    for name in changed:
        if name in code:
            with atomic((folder / name).resolve()) as partial:
                partial.write_bytes(code[name])
        else:
            (folder / name).unlink()
    _remove_empty_packages(folder / "src/maxcosine")
    scaffold.complete(folder, new)
    return changed, aside


def merged(base: Files, own: Files, new: Files) -> Files:
    """The release `new`, with the edits and the files by which `own` differs from the release `base`."""
    code, conflicts = dict(new), []
    for name, content in sorted(own.items()):
        old, released = _plain(base.get(name)), _plain(new.get(name))
        if _plain(content) in (old, released):
            continue
        if old == released:
            code[name] = content
        elif released and (both := _merged_file(_plain(content), old, released)):
            code[name] = both
        else:
            conflicts.append(name)
    if conflicts:
        raise Conflicts(conflicts, base, own)
    return code


def _merged_file(*own_base_new: bytes | None) -> bytes | None:
    if not shutil.which("git"):
        return None
    with tempfile.TemporaryDirectory() as scratch:
        names = ("own", "base", "new")
        for name, content in zip(names, own_base_new, strict=True):
            Path(scratch, name).write_bytes(content or b"")
        done = subprocess.run(["git", "merge-file", "--stdout", *names], cwd=scratch, capture_output=True)
    return None if done.returncode else done.stdout


def _plain(content: bytes | None) -> bytes | None:
    """Line ends that git or an editor has changed are no edit."""
    return content and content.replace(b"\r\n", b"\n")


def _lines(files: Files, name: str) -> list[str]:
    return [f"{line}\n" for line in files.get(name, b"").decode(errors="replace").splitlines()]


def _set_aside(folder: Path, code: Files) -> Path:
    aside = next(path for number in count(1) if not (path := folder / f"old-code-{number}").exists())
    for name, content in code.items():
        with atomic(aside / name) as partial:
            partial.write_bytes(content)
    return aside


def _with_own_label_names(folder: Path) -> Files:
    """0.1 kept the spelling of train's labels where params.yaml did not say."""
    text, content = editing.read(folder / FILE)
    if "label_names" in (content.get("corpus") or {}):
        return {}
    stated = editing.assigned(content, {"corpus.label_names": "own"})
    return {FILE.name: editing.rewritten(text, stated).encode()}


def _remove_empty_packages(library: Path) -> None:
    """Python would still import a retired package's folder."""
    for cache in list(library.glob("**/__pycache__")):
        shutil.rmtree(cache)
    for package in sorted(library.glob("**/"), reverse=True):
        if not any(package.iterdir()):
            package.rmdir()
