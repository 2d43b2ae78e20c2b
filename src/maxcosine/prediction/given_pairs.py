"""The pairs that a program hands to `Predictor`: tuples, dicts or the rows of a DataFrame."""

from collections.abc import Iterable, Mapping, Sequence, Set
from numbers import Number
from typing import Any

from maxcosine.config.params import Columns
from maxcosine.corpus.columns import Wanted, names_only
from maxcosine.errors import InputError

Texts = tuple[str | None, str | None]
"""A premise and a hypothesis. A missing cell is empty, and one that holds no text is None."""


def texts_of(pairs: Any, columns: Columns) -> list[Texts]:
    """Columns and keys are found as in a file: by the `columns` of the model's corpus, or the usual names."""
    if hasattr(pairs, "columns"):
        rows = list(zip(*(pairs[name] for name in _located(list(pairs.columns), columns)), strict=True))
    elif isinstance(pairs, str | bytes | Mapping) or not isinstance(pairs, Iterable):
        raise InputError(f"pairs must be a list of pairs or a DataFrame, not {pairs!r:.80}.")
    else:
        rows = list(pairs)
    keys = list(dict.fromkeys(key for row in rows if isinstance(row, Mapping) for key in row))
    names = _located(keys, columns) if keys else []
    texts = []
    for position, row in enumerate(rows):
        if isinstance(row, Mapping):
            cells = [row.get(name) for name in names]
        else:
            cells = list(row) if isinstance(row, Iterable) and not isinstance(row, str | bytes | Set) else []
        if len(cells) != 2:
            raise InputError(f"pairs[{position}] must be (premise, hypothesis) or a dict, not {row!r:.80}.")
        texts.append((_text(cells[0]), _text(cells[1])))
    return texts


def _located(names: Sequence[Any], columns: Columns) -> list[Any]:
    header = list(map(str, names))
    try:
        found = Wanted(names_only(columns), labelled=False, strict=False).locate(header, "")
    except InputError:
        raise InputError(
            f"The pairs need one column premise and one column hypothesis, and have {header!r:.200}."
        ) from None
    return [names[position] for position in found[:2] if position is not None]


def _text(cell: object) -> str | None:
    if isinstance(cell, str):
        return cell
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):  # pandas's, which is not imported
        return ""
    if isinstance(cell, Number):
        return str(cell) if cell == cell else ""
    return None
