"""A table, how its cells are shown, and its CSV and LaTeX."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from maxcosine.report.text import SIGNED, number, printable

Row = dict[str, Any]
PARTS = (" sd", " low", " high")
LATEX_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # after a row's \\ they would be read as its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\ufffd": "?"}
    | {"±": r"$\pm$", "−": "$-$", "†": r"$\dagger$", "‡": r"$\ddagger$", "§": r"$\S$"}
)


class Table:
    """A column "X" shows the columns "X sd", "X low" and "X high", where there are any, in its own cells."""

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
        if isinstance(value, str):
            return value, ""
        if column in self._gaps:
            return number(value, form), f"ours {number(row[self._gaps[column]], SIGNED)}"
        deviation, low, high = (row.get(column + part) for part in PARTS)
        text = number(value, form) + ("" if deviation is None else f" ± {number(deviation, form)}")
        return text, "" if low is None else f"{number(low, form)} to {number(high, form)}"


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
    """A booktabs `tabular`, to `\\input` inside a float of one's own. Two-line cells keep it narrow."""

    def escaped(text: str) -> str:
        return printable(text).translate(LATEX_ESCAPES) or "--"

    def title(text: str) -> str:
        lines = textwrap.wrap(text, 10, break_long_words=False, break_on_hyphens=False)
        return r"\shortstack[r]{" + r"\\".join(map(escaped, lines)) + "}" if lines[1:] else escaped(text)

    rows = [[title(text) if numeric else escaped(text) for text, numeric in table.header.items()]]
    for cells in table.cells:
        rows.append([escaped(text) for text, _ in cells])
        if any(small for _, small in cells):
            rows.append([small and rf"\scriptsize {escaped(small)}" for _, small in cells])
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    alignment = "".join("r" if numeric else "l" for numeric in table.header.values())
    start = rf"{{\small\setlength{{\tabcolsep}}{{4pt}}\begin{{tabular}}{{{alignment}}}"
    lines = [f"% {escaped(caption)}", start, r"\toprule", header, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}}", ""])
