"""`maxcosine init --update`: merges this release into a project's code, and keeps the user's edits."""

import difflib
import shutil
import subprocess
import tempfile
from pathlib import Path

from maxcosine.config import editing
from maxcosine.config.params import FILE
from maxcosine.errors import InputError
from maxcosine.members.releases import remember
from maxcosine.project import carry_over, scaffold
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


def update(folder: Path) -> list[str]:
    """Returns the files that changed. Results, remotes, the Slurm profile and the user's own files stay."""
    if not scaffold.is_project(folder):
        raise InputError(f"{folder} is not a maxcosine project. Leave out --update to make one.")
    if scaffold.PIPELINE.samefile(folder):
        raise InputError(f"This maxcosine runs from {folder}, so there is nothing newer to copy.")
    present, new = scaffold.code_in(folder), scaffold.release()
    bases = [*folder.glob(scaffold.AS_COPIED), *scaffold.EARLIER.glob("*.tar.xz")]
    origin = max(bases, key=lambda file: _in_common(scaffold.unpacked(file), present))
    base, own, carried = scaffold.unpacked(origin), present, {}
    if earlier := origin.parent == scaffold.EARLIER:
        own, models = carry_over.without_added_models(folder, base, own)
        base, own = carry_over.with_presets_moved(base), carry_over.with_presets_moved(own)
        carried = models | _with_own_label_names(folder)
    code = merged(base, own, new) | carried
    if earlier:
        remember(folder)
    changed = [name for name in sorted({*present, *code}) if present.get(name) != code.get(name)]
    for name in sorted(changed, key=lambda name: name not in carried):  # so that a kill loses no model
        if name in code:
            with atomic((folder / name).resolve()) as partial:
                partial.write_bytes(code[name])
        else:
            (folder / name).unlink()
    _remove_empty_packages(folder / "src/maxcosine")
    scaffold.complete(folder, new)
    return changed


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


def _in_common(base: Files, own: Files) -> int:
    return sum(_plain(content) == _plain(own.get(name)) for name, content in base.items())


def _with_own_label_names(folder: Path) -> Files:
    """The earlier releases kept the spelling of train's labels where params.yaml did not say."""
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
