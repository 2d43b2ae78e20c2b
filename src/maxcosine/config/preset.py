"""Writes a preset into params.yaml. Each preset is a file in presets/, laid over demo.yaml."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from maxcosine.config import dialect, editing
from maxcosine.config.params import FILE, Params
from maxcosine.errors import InputError
from maxcosine.storage import atomic

PRESETS = Path(__file__).with_name("presets")
DEMO = PRESETS / "demo.yaml"
BACKUPS = "params-backups"
COMMENT = re.compile(rb"(?:^|\s)(#[^\r\n]*)")


def names() -> list[str]:
    return sorted(file.stem for file in PRESETS.glob("*.yaml"))


def values(preset: str, settings: Sequence[str] = (), project: Path = Path()) -> dict[str, Any]:
    """The preset's params with each `KEY=VALUE` applied, checked."""
    if preset not in names():
        raise InputError(f"There is no preset {preset!r}. Choose from {', '.join(names())}.")
    content = dialect.load(DEMO.read_bytes())
    _overlay(content, dialect.load((PRESETS / f"{preset}.yaml").read_bytes()))
    content = editing.with_settings(content, settings)
    params = Params.parse(content, project)
    if params.sources.corpus != "demo":  # leave out what was inherited for the demo's sake alone
        sets, inherited = content["evaluation_sets"], dialect.load(DEMO.read_bytes())["baselines"]
        content["evaluation_sets"] = {name: source for name, source in sets.items() if source != "demo"}
        content["baselines"] = {
            model: own
            for model, own in content["baselines"].items()
            if model not in params.grid.variants or own != inherited.get(model)
        }
    return content


def write(preset: str, settings: Sequence[str] = (), path: Path = FILE) -> Path | None:
    """Replace every value in `path` and keep its comments. Returns where its old text is kept, if it is."""
    content = values(preset, settings, path.parent)
    demo = DEMO.read_bytes()
    own = path.read_bytes() if path.exists() else demo
    text = editing.rewritten(demo.decode(), content)
    # The demo's layout is the tidier start, so the file's own is kept only for the sake of its comments.
    if COMMENT.findall(own) != COMMENT.findall(demo):
        with suppress(InputError):  # a broken file gets the demo's
            text = editing.rewritten(editing.read(path)[0], content)
    backup = None if own in (demo, text.encode()) else _back_up(own, path.with_name(BACKUPS))
    editing.save(path, text)
    return backup


def _back_up(text: bytes, folder: Path) -> Path:
    """The numbered file that holds this text. None is ever written over."""
    folder.mkdir(mode=0o700, exist_ok=True)  # a source may hold a password
    files = (folder / f"{number}.yaml" for number in count(1))
    file = next(file for file in files if not file.exists() or file.read_bytes() == text)
    with atomic(file) as partial:
        partial.write_bytes(text)
    return file


def _overlay(content: dict[str, Any], changes: dict[str, Any]) -> None:
    """A preset replaces whole keys of a section, so a baseline takes none of the demo's settings for it."""
    for key, value in changes.items():
        content[key] = content[key] | value if isinstance(value, dict) else value
