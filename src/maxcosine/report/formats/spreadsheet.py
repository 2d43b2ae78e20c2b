"""Rows and tables as CSV."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from maxcosine.report.document import Number, Table, printable

Value = str | float | None


def escape(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    text = printable(text)
    return f"'{text}" if text.startswith(tuple("=+-@＝＋－＠")) else text


def rows(header: Sequence[str], values: Iterable[Sequence[Value]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_value, row) for row in [header, *values])
    return buffer.getvalue()


def records(content: Sequence[Mapping[str, Value]]) -> str:
    """A column for every key that any record has, in order of first appearance."""
    header = list(dict.fromkeys(key for record in content for key in record))
    return rows(header, ([record.get(key) for key in header] for record in content))


def render(table: Table) -> str:
    """Numbers stay numbers: a deviation and the ends of an interval get columns of their own."""
    columns: list[tuple[str, Sequence[Value]]] = []
    for title, cells in zip(table.header, zip(*table.rows, strict=True), strict=True):
        columns.append((title, [cell.value if isinstance(cell, Number) else cell for cell in cells]))
        parts = zip((" sd", " low", " high"), zip(*map(_uncertainty, cells), strict=True), strict=True)
        columns += [(title + suffix, part) for suffix, part in parts if any(v is not None for v in part)]
    header, values = zip(*columns, strict=True)
    return rows(header, zip(*values, strict=True))


def _uncertainty(cell: object) -> tuple[float | None, ...]:
    return (cell.deviation, *(cell.interval or (None, None))) if isinstance(cell, Number) else (None,) * 3


def _value(value: Value) -> Value:
    if isinstance(value, float):
        return round(value, 4) if abs(value) >= 0.01 else float(f"{value:.3g}")
    return escape(value) if isinstance(value, str) else value
