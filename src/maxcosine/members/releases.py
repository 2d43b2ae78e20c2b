"""What the members and exports of earlier releases do not say about themselves."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from maxcosine import storage
from maxcosine.config.catalog import MODELS, PAPER_VARIANTS, PLUS_PARTS, Traits
from maxcosine.errors import InputError
from maxcosine.members.code import body_digest
from maxcosine.paths import Paths

KNOWN = Path(__file__).with_name("releases.json")
"""Under "digests", each model's code in formats 1 and 2. Under "traces", how both releases trained."""
OWN = Path(".maxcosine/models.json")
"""The digests of a project's own models, as they stood before its update."""

DIGESTS = """
import json, pathlib
from maxcosine.config.catalog import MODELS
found, files = {}, {}
for name, entry in MODELS.items():
    try:
        if pathlib.Path("stages/route.py").exists():
            from maxcosine.storage import digest
            from maxcosine.training.store import code_files
            found[name] = {"1": [digest(code_files(name)), entry.location, entry.options]}
        else:
            from maxcosine.training.key import code_digest
            found[name] = {"2": code_digest(name)}
        files[name] = entry.location.rpartition(".")[0]
    except Exception:
        pass
print(json.dumps([found, files]))
"""
"""Run by a project's own code. Only the first release has a route stage, and later ones give nothing."""

TRAITS = {
    **dict.fromkeys(PAPER_VARIANTS, Traits("static", reads_positions=False)),
    **dict.fromkeys(["plus", *(f"plus-no-{part}" for part in PLUS_PARTS)], Traits("static")),
    **dict.fromkeys(["plus-learned", *(f"plus-learned-no-{p}" for p in PLUS_PARTS)], Traits("learned")),
}


def traits(model: str) -> Traits:
    """For a run or an export of format 1 or 2, which stored none."""
    return TRAITS.get(model, Traits())


def traces() -> dict[str, dict[str, Any]]:
    return json.loads(KNOWN.read_bytes())["traces"]


def digests(model: str) -> dict[str, Any]:
    """By format, the code that an earlier release put in this model's keys.

    A user's model has none once it has been edited, since no trace would show what the edit did to training.
    """
    own = json.loads(OWN.read_bytes()).get(model) if OWN.exists() else None
    if own is None:
        return json.loads(KNOWN.read_bytes())["digests"].get(model, {})
    same = all(
        not Path(file).exists() or body_digest(Path(file)) == was for file, was in own["files"].items()
    )
    return own["digests"] if same else {}


def remember(project: Path) -> None:
    """Before an update, note the digests of the project's own models, if its library is a release's."""
    command, source = [sys.executable, "-B", "-P", "-c", DIGESTS], str(project.absolute() / "src")
    done = subprocess.run(command, cwd=project, env=os.environ | {"PYTHONPATH": source}, capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"The models in {source} do not load, so nothing was updated: {cause}")
    (found, modules), known = (
        json.loads(done.stdout.splitlines()[-1]),
        json.loads(KNOWN.read_bytes())["digests"],
    )
    if "base" not in found or not found["base"].items() <= known["base"].items():
        return
    own = {}
    for model in found.keys() - known.keys():
        files = [*project.glob(f"src/maxcosine/models/{modules[model]}.py"), *project.glob("models/_*.py")]
        files += [file for file in [project / "models" / f"{model}.py"] if file.exists()]
        bodies = {file.relative_to(project).as_posix(): body_digest(file) for file in files}
        own[model] = {"digests": found[model], "files": bodies}
    if own:
        with storage.atomic(project / OWN) as partial:
            partial.write_text(json.dumps(own, indent=1, sort_keys=True))


def fits_first_key(run: Path, paths: Paths) -> bool:
    """A run.json of format 1 names its data and code only inside its key, so that key is made again."""
    stored = json.loads(run.read_bytes())
    space = paths.match(MODELS[stored["model"]].space)
    data = storage.digest([*sorted(paths.prepare.glob("corpus.*")), *sorted(space.glob("space.*"))])
    code, location, options = digests(stored["model"]).get("1", ("", "", {}))
    parts = [[data, code, stored["model"], location, options, stored["settings"]], stored["member"]]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest() == stored["key"]
