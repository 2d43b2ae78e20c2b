"""Moves the models and presets that a user added to an earlier release's library to where they now go."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

from maxcosine.errors import InputError
from maxcosine.project.scaffold import Files

CATALOG = "src/maxcosine/config/catalog.py"
DESCRIBE = """
import dataclasses, json
from maxcosine.config.catalog import MODELS
print(json.dumps({name: dataclasses.asdict(entry) for name, entry in MODELS.items()}))
"""
"""Run by the project's own code before that is replaced."""

MODEL_FILE = '''\
"""{title}."""

from maxcosine.models.{module} import {name}

MODEL = {name}
SPACE = {space!r}
OPTIONS = {options!r}
'''


def with_presets_moved(files: Files) -> Files:
    return {name.replace("/project/presets/", "/config/presets/"): text for name, text in files.items()}


def without_added_models(folder: Path, base: Files, own: Files) -> tuple[Files, Files]:
    """`own` without the entries that were added to its catalog, and a file in `models/` for each of them."""
    environment = os.environ | {"PYTHONPATH": str(folder.absolute() / "src")}
    command = [sys.executable, "-B", "-P", "-c", DESCRIBE]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise InputError(f"The models in {folder / 'src'} do not load, so nothing was updated: {cause}")
    entries, places = json.loads(done.stdout.splitlines()[-1]), _entries(own[CATALOG])
    added, models = (entries.keys() & places.keys()) - _entries(base[CATALOG]).keys(), {}
    for model in added:
        module, _, name = entries[model]["location"].rpartition(".")
        title = entries[model]["title"].replace("\\", "\\\\").replace('"', '\\"')
        text = MODEL_FILE.format(**entries[model] | {"title": title, "module": module, "name": name}).encode()
        file = folder / "models" / f"{model}.py"
        if file.exists() and file.read_bytes() != text:
            raise InputError(f"Nothing was updated. {file} and {CATALOG} both define {model}. Rename one.")
        models[f"models/{model}.py"] = text
    lines = enumerate(own[CATALOG].splitlines(keepends=True), 1)
    rest = b"".join(line for number, line in lines if not any(number in places[model] for model in added))
    return own | {CATALOG: base[CATALOG] if rest.split() == base[CATALOG].split() else rest}, models


def _entries(catalog: bytes) -> dict[object, range]:
    """The lines of each `"name": ...` and each `MODELS["name"] = ...`."""
    places: dict[object, range] = {}
    for node in ast.walk(ast.parse(catalog)):
        pairs: list[tuple[ast.expr | None, ast.expr]] = []
        if isinstance(node, ast.Dict):
            pairs = list(zip(node.keys, node.values, strict=True))
        elif isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Subscript):
            pairs = [(target.slice, node.value)]
        for key, value in pairs:
            if isinstance(key, ast.Constant):
                places[key.value] = range(key.lineno, (value.end_lineno or key.lineno) + 1)
    return places
