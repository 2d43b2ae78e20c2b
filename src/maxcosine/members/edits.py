"""The user's edits of the code that makes a model's examples. `numerics` covers the code that trains it."""

import json
from pathlib import Path

from maxcosine.members.code import code_digest

ROOT = Path(__file__).parents[3]
"""The project whose stages are running."""
RELEASED = Path(__file__).with_name("released.json")
"""Each part's digest in this release. `python tests/members/golden.py VERSION` writes it."""
PARTS = {
    "corpus": ("src/maxcosine/corpus/*.py", "stages/prepare.py"),
    "encoder": (
        *(f"src/maxcosine/vectors/{name}.py" for name in ("encoder", "transformer", "shards")),
        "stages/encode.py",
    ),
    "vectors": ("src/maxcosine/vectors/*.py", "stages/embed.py", "stages/match.py"),
}
"""A file belongs to the first part that names it."""


def edits() -> dict[str, str]:
    """The digest of each part that is not as released."""
    released = json.loads(RELEASED.read_bytes())
    return {part: digest for part, digest in digests().items() if digest != released[part]}


def digests() -> dict[str, str]:
    found, taken = {}, set[Path]()
    for part, patterns in PARTS.items():
        files = {file for each in patterns for file in ROOT.glob(each) if not file.name.startswith(".")}
        found[part] = code_digest({file.relative_to(ROOT).as_posix(): file for file in files - taken})
        taken |= files
    return found
