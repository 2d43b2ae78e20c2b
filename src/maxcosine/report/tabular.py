"""A table, how its cells are shown, and its CSV and LaTeX."""

import copy
import textwrap
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from maxcosine.report.text import SIGNED, number, printable

Row = dict[str, Any]
PARTS = (" sd", " low", " high", " meaning", " note")
MOST_EXPLAINED = 6
"""A LaTeX table of more rows would not fit a page with their meanings, so it has only their names."""
LATEX_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # after a row's \\ they would be read as its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\ufffd": "?"}
    | {"±": r"$\pm$", "−": "$-$", "†": r"$\dagger$", "‡": r"$\ddagger$", "§": r"$\S$", "“": "``", "”": "''"}
)


class Table:
    """A column "X" shows the columns of its `PARTS`, such as "X sd", in its own cells."""

    def __init__(
        self,
        name: str,
        rows: Sequence[Row],
        forms: Mapping[str, str] | None = None,
        order: Sequence[str] = (),
        gaps: Mapping[str, str] | None = None,
        hidden: Sequence[str] = (),
    ) -> None:
        """Columns follow `order`, or else the longest row. Empty ones go.

        `name` is the stem of its files. By column, `forms` gives the form of its numbers, and `gaps` the
        column with our difference from it, which is shown in the same cell. Only the CSV has `hidden` ones.
        """
        columns = [column + part for column in order for part in ("", *PARTS)]
        columns = columns or list({key: None for row in sorted(rows, key=len, reverse=True) for key in row})
        self.name, self._forms, self._gaps = name, forms or {}, gaps or {}
        self.hidden = {*hidden, *self._gaps.values()}
        self.frame = pd.DataFrame(rows, columns=columns, dtype=object).dropna(axis="columns", how="all")

    @property
    def header(self) -> dict[str, bool]:
        """The columns that are shown, each with whether it holds numbers."""
        parts = {column + part for column in self.frame for part in PARTS} | self.hidden
        return {
            column: not all(isinstance(value, str) for value in self.frame[column].dropna())
            and not any(self.frame.get(f"{column} meaning", ()))
            for column in self.frame
            if column not in parts
        }

    @property
    def cells(self) -> list[list[tuple[str, str]]]:
        """Each cell's text, and the small line below it. Either may be empty."""
        header = self.header
        return [[self._cell(row.dropna(), column) for column in header] for _, row in self.frame.iterrows()]

    def _cell(self, row: pd.Series, column: str) -> tuple[str, str]:
        value, form = row.get(column, ""), self._forms.get(column, "")
        deviation, low, high, meaning, note = (row.get(column + part) for part in PARTS)
        text = number(value, form) + ("" if deviation is None else f" ± {number(deviation, form)}")
        if self._gaps.get(column) in row:
            note = f"ours {number(row[self._gaps[column]], SIGNED)}"
        if low is not None:
            note = f"{number(low, form)} to {number(high, form)}"
        return meaning or text, ", ".join(filter(None, [meaning and text, note]))


def csv(frame: pd.DataFrame) -> str:
    cells = frame.astype(object).map(_csv_cell).rename(columns=_csv_cell)
    return cells.to_csv(index=False, lineterminator="\n")


def _csv_cell(value: object) -> str:
    if isinstance(value, str):  # a leading apostrophe keeps a spreadsheet from running the cell as a formula
        text = printable(value)
        return f"'{text}" if text.startswith(tuple("=+-@＝＋－＠")) else text
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return str(round(value, 4) if abs(value) >= 0.01 else float(f"{value:.3g}"))
    return str(value)


def latex(table: Table, caption: str) -> str:
    """A booktabs `tabular` over its notes, to `\\input` in a float of one's own. Long cells wrap."""
    if len(table.frame) > MOST_EXPLAINED:
        table = copy.copy(table)
        table.frame = table.frame.drop(
            columns=[f"{column} meaning" for column in table.frame], errors="ignore"
        )
    header = table.header
    texts = sum(not numeric for numeric in header.values())
    width = 36 if texts < 3 else 54 // texts  # characters

    def escaped(text: str) -> str:
        return printable(text).translate(LATEX_ESCAPES)

    def cell(text: str, small: str, numeric: bool, width: int = width, anchor: str = "t") -> str:
        wrap = partial(textwrap.wrap, break_long_words=False, break_on_hyphens=False)
        lines = [*map(escaped, wrap(text, width) or ["--"])]
        lines += [rf"\scriptsize {escaped(line)}" for line in wrap(small, width + 4)]
        start = rf"\begin{{tabular}}[{anchor}]{{@{{}}{'r' if numeric else 'l'}@{{}}}}"
        return start + r"\\[-2pt]".join(lines) + r"\end{tabular}" if lines[1:] else lines[0]

    rows = [[cell(text, "", numeric, 10, "b") for text, numeric in header.items()]]
    rows += [
        [cell(*own, numeric) for own, numeric in zip(row, header.values(), strict=True)]
        for row in table.cells
    ]
    top, *body = (" & ".join(row) + r" \\[2pt]" for row in rows)
    alignment = "".join("r" if numeric else "l" for numeric in header.values())
    start = r"\noindent\begin{minipage}{\linewidth}\small\setlength{\tabcolsep}{4pt}"
    lines = [start, rf"\centerline{{\begin{{tabular}}{{{alignment}}}", r"\toprule", top, r"\midrule", *body]
    notes = rf"\smallskip\footnotesize {escaped(caption)}"
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", notes, r"\end{minipage}", ""])
