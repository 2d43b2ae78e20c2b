"""The code in a member's key. It is a place: `training/`, the shared parts of `models/`, and the model."""

import ast
import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path

from maxcosine.config.catalog import MODELS
from maxcosine.edits import LIBRARY, parsed
from maxcosine.errors import InputError

REMEDY = (
    "An edit there would not train it again. Keep such code in models/ under a name that starts with _, "
    "such as models/_helpers.py, and take from maxcosine only its `models` package."
)


def code_files(model: str, library: Path = LIBRARY) -> dict[str, Path]:
    """The files of the place, by module name. Other models are in it only if this one extends them."""
    entry = MODELS[model]
    place = _files(library.parent, [library / "training", library / "models"])
    if entry.project:
        own = [entry.project / f"models/{name}.py" for name, other in MODELS.items() if other.project]
        place |= _files(entry.project, [*own, *entry.project.glob("models/_*")])
    others = {other.module for other in MODELS.values()} - {entry.module}
    files = {name: file for name, file in place.items() if name not in others}
    waiting = [name for name, file in files.items() if file.suffix == ".py"]
    for module in waiting:
        for name in imported_names(parsed(files[module]), module):
            if name in place and name not in files:
                files[name] = place[name]
                waiting.append(name)
            elif entry.project and module.startswith("models.") and _outside(name, place, entry.project):
                raise InputError(f"{files[module]} imports {name}, which is outside its key. {REMEDY}")
    return files


def check_own_model(model: str) -> None:
    """Import a user's model. Refuse it if that fails, or if it runs other code of the project."""
    from maxcosine.models.layers import Model  # torch takes seconds to import

    project, files, before = MODELS[model].project or Path(), code_files(model).values(), set(sys.modules)
    try:
        MODELS[model].load(Model)
    except InputError:
        raise
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename) in files]
        raise InputError(f"{frames[-1].filename}, line {frames[-1].lineno}: {error!r}.") from None
    for name in sys.modules.keys() - before:
        file = Path(getattr(sys.modules[name], "__file__", None) or sys.prefix)
        if file.is_relative_to(project) and not file.is_relative_to(sys.prefix) and file not in files:
            raise InputError(f"models/{model}.py runs {file}, which is outside its key. {REMEDY}")


def _files(root: Path, places: Iterable[Path]) -> dict[str, Path]:
    """The files at or below `places`. Python's caches and hidden files are left out."""
    found = {}
    for place in places:
        below = (
            Path(folder, name) for folder, _, names in os.walk(place, followlinks=True) for name in names
        )
        for file in [place] if place.is_file() else below:
            parts = file.relative_to(root).parts
            if not any(part.startswith(".") or part == "__pycache__" or part.endswith("~") for part in parts):
                found[".".join(parts).removesuffix(".py")] = file
    return found


def _outside(name: str, place: dict[str, Path], project: Path) -> bool:
    """Whether this dotted name is code of the project that is not in `place`."""
    top = name.partition(".")[0]
    patterns = (f"{root}{top}{rest}.py" for root in ("", "src/") for rest in ("", "/**/*"))
    if top != "maxcosine" and not any(any(project.glob(pattern)) for pattern in patterns):
        return False
    # A name is in the place if it is one of its modules, a package above one, or an attribute of either.
    above = name.rpartition(".")[0]
    inside = any(f"{module}.".startswith(f"{name}.") for module in place)
    return not (inside or above in place or f"{above}.__init__" in place)


def imported_names(tree: ast.Module, module: str) -> Iterator[str]:
    """Every dotted name that `module` imports anywhere in its `tree`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = module.split(".")[: -node.level]
            package = ".".join(filter(None, [*above, node.module]))
            yield from (package, *(f"{package}.{alias.name}" for alias in node.names))
