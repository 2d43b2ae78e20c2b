"""What shaped a model's examples: the params that it read, and the user's edits of the code."""

import ast
import io
import shutil
import subprocess
import tarfile
from pathlib import Path
from typing import Any

from maxcosine.config.catalog import Entry
from maxcosine.config.params import Params
from maxcosine.members.code import syntax
from maxcosine.paths import AS_COPIED
from maxcosine.records.inputs import Inputs, SplitOrigin
from maxcosine.storage import hashed
from maxcosine.vectors.encoder import ENCODER

Settings = dict[str, Any]
"""By their names in params.yaml."""
CODE = "src/maxcosine", "stages"
PARTS = {
    "corpus": ("src/maxcosine/corpus/", "stages/prepare.py"),
    "vectors": ("src/maxcosine/vectors/", "stages/embed.py", "stages/encode.py", "stages/match.py"),
}
"""The code that makes the examples. A member's own record names the code that trained it."""


def resolved(params: Params, entry: Entry, train: SplitOrigin, inputs: Inputs) -> Settings:
    """The params that this model's examples depend on. Sources and the size of train are as they came out."""
    corpus, embed, match = params.corpus, params.embed, params.match
    found: Settings = {"match.single": match.single} if entry.space == "single" else {}
    found["sources.corpus"] = train.source
    found |= {f"sources.{name}": library.source for name, library in inputs.libraries.items()}
    found |= {"corpus.train_pairs": train.count, "corpus.lowercase": corpus.lowercase}
    if train.count < train.available:
        found["corpus.seed"] = corpus.seed
    if ENCODER in inputs.libraries:
        found["sources.encoder"] = found["sources.encoder"].partition("@")[0]  # without its commit
        found["embed.layer"] = embed.layers[0] if len(embed.layers) == 1 else str(list(embed.layers))
    else:
        found["embed.unknown"] = embed.unknown
        if embed.unknown == "window":
            found |= {"embed.window": embed.window, "embed.scope": embed.scope}
    found["match.fusion"] = match.fusion if entry.space == "both" else "none"
    if found["match.fusion"] == "cca":
        found["match.cca_directions"] = match.cca_directions
    return found | {"match.ties": match.ties}


def edits(project: Path) -> dict[str, str]:
    """The digest of each part that differs from what `init` copied or, in a clone, from git's last commit."""
    project = (project / "src").resolve().parent  # a sweep's workspace links to its project's
    if not (archive := _original(project)):
        return {}
    with tarfile.open(fileobj=io.BytesIO(archive)) as original:
        before = {entry.name: file.read() for entry in original if (file := original.extractfile(entry))}
    files = (file for folder in CODE for file in (project / folder).rglob("[!.]*.py"))
    now = {file.relative_to(project).as_posix(): file.read_bytes() for file in files}
    return {part: digest for part in PARTS if (digest := _digest(now, part)) != _digest(before, part)}


def _original(project: Path) -> bytes:
    if (project / AS_COPIED).is_file():
        return (project / AS_COPIED).read_bytes()
    if not ((project / ".git").exists() and shutil.which("git")):
        return b""
    return subprocess.run(["git", "archive", "HEAD", *CODE], cwd=project, capture_output=True).stdout


def _digest(files: dict[str, bytes], part: str) -> str:
    own = (name for name in files if name.startswith(PARTS[part]) and name.endswith(".py"))
    return hashed({name: syntax(ast.parse(files[name])) for name in own})
