"""What shaped a model's examples: the params that it read, and the user's edits of the code."""

import io
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from maxcosine.config.catalog import Entry
from maxcosine.config.params import Params
from maxcosine.members.code import code_digest
from maxcosine.paths import AS_COPIED
from maxcosine.records.inputs import Inputs, SplitOrigin
from maxcosine.vectors.encoder import ENCODER

Settings = dict[str, Any]
"""By their names in params.yaml."""
PARTS = {
    "corpus": ("src/maxcosine/corpus/**/*.py", "stages/prepare.py"),
    "vectors": ("src/maxcosine/vectors/**/*.py", "stages/embed.py", "stages/encode.py", "stages/match.py"),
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
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(fileobj=io.BytesIO(archive)) as original:
        original.extractall(scratch, filter="data")
        before = _digests(Path(scratch))
    return {part: digest for part, digest in _digests(project).items() if digest != before[part]}


def _original(project: Path) -> bytes:
    if (project / AS_COPIED).is_file():
        return (project / AS_COPIED).read_bytes()
    if not (project / ".git").exists():
        return b""
    command = ["git", "archive", "HEAD", "src/maxcosine", "stages"]
    return subprocess.run(command, cwd=project, capture_output=True).stdout


def _digests(root: Path) -> dict[str, str]:
    found = {}
    for part, patterns in PARTS.items():
        files = (file for pattern in patterns for file in root.glob(pattern))
        found[part] = code_digest({file.relative_to(root).as_posix(): file for file in files})
    return found
