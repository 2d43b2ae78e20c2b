"""A member's key: a hash of what can change its numbers, and of nothing else."""

import ast
import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from maxcosine.config.catalog import MODELS
from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.vectors.space import Space

LIBRARY = Path(__file__).parents[1]
NOT_NUMERICAL = ("maxcosine.config", "maxcosine.paths", "maxcosine.project", "maxcosine.members.progress")
"""Code that training runs but that cannot change a number. The settings enter the key by their values."""


@dataclass(frozen=True)
class Keys:
    """What the keys of one model's members share."""

    model: str
    settings: TrainParams
    data: str
    code: str
    start: str = ""
    """The digest of the weights that the members start from, if they are fine-tuned."""

    def of(self, member: Member) -> str:
        entry = MODELS[self.model]
        parts = [self.data, self.code, self.start, self.model, entry.location, entry.options]
        return _hashed([*parts, numerical(self.settings), asdict(member)])


def numerical(settings: TrainParams) -> dict[str, Any]:
    """The settings that shape every step. `epochs` and `patience` only say when to stop."""
    left_out = {"device", "threads", "start_from", "patience"}
    if settings.schedule == "constant":
        left_out.add("epochs")
    return {name: value for name, value in asdict(settings).items() if name not in left_out}


def data_digest(corpus: Corpus, space: Space) -> str:
    """Covers the train and dev examples as a model reads them.

    Words are numbered as they first appear, and train and dev come first. So later splits change nothing.
    """
    train, pairs = len(corpus.splits["train"]), corpus.splits["dev"].stop
    offsets = corpus.offsets[: 2 * pairs + 1]
    tokens = corpus.tokens[: offsets[-1]]
    table = space.table[: tokens.max() + 1]
    arrays = table, tokens, space.matches[: len(tokens)], offsets, corpus.gold[:pairs]
    digests = [hashlib.sha256(np.ascontiguousarray(array).data).hexdigest() for array in arrays]
    return _hashed([corpus.labels, train, table.shape, digests])


def code_digest(model: str) -> str:
    """Covers the syntax trees of `numerical_code`, so comments, docstrings and layout do not count."""
    return _hashed({name: syntax(_parsed(file)) for name, file in numerical_code(model).items()})


def numerical_code(model: str) -> dict[str, Path]:
    """The files, by module name, of the train stage, the model, and all that those two import."""
    files: dict[str, Path] = {}
    waiting = ["stages.train", "maxcosine.members.trainer", MODELS[model].module]
    while waiting:
        name = waiting.pop()
        top, *rest = name.split(".")
        file = Path(
            LIBRARY if top == "maxcosine" else (MODELS[model].project or Path()) / top, *rest
        ).with_suffix(".py")
        if name not in files and not name.startswith(NOT_NUMERICAL) and file.is_file():
            files[name] = file
            waiting += imported_names(_parsed(file), name)
    return files


def imported_names(tree: ast.Module, module: str) -> Iterator[str]:
    """Every dotted name that `module` imports anywhere in its `tree`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = module.split(".")[: -node.level]
            package = ".".join(filter(None, [*above, node.module]))
            yield from (package, *(f"{package}.{alias.name}" for alias in node.names))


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


def _parsed(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}.") from None


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _hashed(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
