"""Digests of code, and by them the user's edits of the code that makes a model's examples."""

import ast
import json
from pathlib import Path
from typing import Any

from maxcosine import storage
from maxcosine.errors import InputError

LIBRARY = Path(__file__).parent
RELEASED = LIBRARY / "released.json"
"""The digest of each file of `PARTS` in this release. `python tests/members/golden.py VERSION` writes it."""
PARTS = {
    "corpus": ("corpus/*.py", "../../stages/prepare.py"),
    "encoder": (
        "vectors/encoder.py",
        "vectors/transformer.py",
        "vectors/deberta.py",
        "vectors/eight_bits.py",
        "vectors/nodes.py",
        "vectors/shards.py",
        "../../stages/encode.py",
    ),
    "vectors": ("vectors/*.py", "../../stages/embed.py", "../../stages/match.py"),
}
"""A file belongs to the first part that names it."""


def edits() -> dict[str, str]:
    """For each part that is not as released, a digest of its edited files."""
    parts: dict[str, dict[str, str]] = {}
    for name, digest in edited_files().items():
        part = next(part for part, patterns in PARTS.items() if any(map(Path(name).match, patterns)))
        parts.setdefault(part, {})[name] = digest
    return {part: storage.hashed(files) for part, files in parts.items()}


def edited_files() -> dict[str, str]:
    released = json.loads(RELEASED.read_bytes())
    return {name: digest for name, digest in file_digests().items() if digest != released.get(name)}


def file_digests() -> dict[str, str]:
    files = (file for patterns in PARTS.values() for pattern in patterns for file in LIBRARY.glob(pattern))
    names = {file.relative_to(LIBRARY).as_posix() for file in files if not file.name.startswith(".")}
    return {name: code_digest({name: LIBRARY / name})[:16] for name in sorted(names)}


def code_digest(files: dict[str, Path]) -> str:
    """Python files count by their syntax, so comments, docstrings and layout do not."""
    return storage.hashed(
        {
            name: syntax(parsed(file)) if file.suffix == ".py" else storage.checksum(file)
            for name, file in files.items()
        }
    )


def syntax(node: Any) -> Any:
    """A syntax tree as plain values, without docstrings. Unlike `ast.dump`, it is alike in all Pythons."""
    if isinstance(node, ast.Constant):
        return repr(node.value)
    if isinstance(node, ast.JoinedStr):  # some Pythons add empty parts to an f-string
        return ["f", *(part for part in syntax(node.values) if part != "''")]
    if isinstance(node, list):
        return [syntax(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.AST):
        fields = {name: syntax(value) for name, value in ast.iter_fields(node)}
        return [type(node).__name__, {name: value for name, value in fields.items() if value}]
    return node


def parsed(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}.") from None


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
