"""Carries a project over from an earlier release: its own models, its presets and its runs' code digests."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from maxcosine.config.catalog import MODELS, OWN
from maxcosine.errors import InputError

FIRST_RELEASE = Path(__file__).with_name("first_release.json")
"""Under "code", what the first release put in each model's key. Under "retired", its files that are gone."""
OWN_FIRST_RELEASE = Path("data/first_release.json")
"""The same "code" as it stood in one project, whose owner may have added models or edited the library."""

DESCRIBE = """
import dataclasses, json, pathlib
from maxcosine.config.catalog import MODELS
code = {}
if pathlib.Path("stages/route.py").exists():
    from maxcosine.storage import digest
    from maxcosine.training.store import code_files
    code = {name: [digest(code_files(name)), e.location, e.options] for name, e in MODELS.items()}
print(json.dumps([{name: dataclasses.asdict(e) for name, e in MODELS.items()}, code]))
"""
"""Run by the project's own code before that is replaced. Only the first release has a route stage."""

MODEL_FILE = '''\
"""{title}."""

from maxcosine.models.{module} import {name}

MODEL = {name}
SPACE = {space!r}
OPTIONS = {options!r}
'''


def first_release_code() -> dict[str, list[Any]]:
    file = OWN_FIRST_RELEASE if OWN_FIRST_RELEASE.exists() else FIRST_RELEASE
    return json.loads(file.read_bytes())["code"]


def carry_over(folder: Path) -> None:
    """Save what an update would otherwise lose, then delete the files that this release no longer has."""
    environment = os.environ | {"PYTHONPATH": str(folder.absolute() / "src")}
    command = [sys.executable, "-B", "-P", "-c", DESCRIBE]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise InputError(f"The models in {folder / 'src'} do not load, so nothing was updated: {cause}")
    entries, code = json.loads(done.stdout.splitlines()[-1])
    if code:
        _write_new(folder / OWN_FIRST_RELEASE, json.dumps({"code": code}))
    for model, entry in entries.items():
        if (model not in MODELS or MODELS[model].location.startswith(OWN)) and not entry[
            "location"
        ].startswith(OWN):
            module, _, name = entry["location"].rpartition(".")
            title = entry["title"].replace("\\", "\\\\").replace('"', '\\"')
            text = MODEL_FILE.format(**entry | {"title": title, "module": module, "name": name})
            _write_new(folder / "models" / f"{model}.py", text)
    for name in json.loads(FIRST_RELEASE.read_bytes())["retired"]:
        (folder / name).unlink(missing_ok=True)
    for preset in folder.glob("src/maxcosine/project/presets/*.yaml"):
        _write_new(folder / "src/maxcosine/config/presets" / preset.name, preset.read_text("utf-8"))
        preset.unlink()
    for cache in list(folder.glob("src/maxcosine/**/__pycache__")):
        shutil.rmtree(cache)
    for package in sorted(folder.glob("src/maxcosine/**/"), reverse=True):
        if not any(package.iterdir()):
            package.rmdir()


def _write_new(file: Path, text: str) -> None:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
