"""The content of a report, free of any format. Every string is plain text, which each writer escapes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
MARKS = {
    "†": "†Trained with one seed.",
    "‡": "‡Without its diverged members, named at the top.",
    "§": "§Cut short: training ended while dev accuracy was still climbing.",
}
PARTS = (" sd", " low", " high")
SIGNED, P_VALUE = "+z.2f", "p"
Row = dict[str, Any]


def printable(text: str) -> str:
    """One line, without the control characters that break XML or reorder the text around them."""
    return UNPRINTABLE.sub("\ufffd", " ".join(text.split()))


def listed(items: Iterable[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float, form: str = "") -> str:
    """`form` is a format specification, or `P_VALUE`. By default a float has two decimals."""
    if form == P_VALUE:
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    return format(value, form or ("," if isinstance(value, int) else "z,.2f")).replace("-", "−")


@dataclass(frozen=True)
class Table:
    """A column "X" shows the columns "X sd", "X low" and "X high", where there are any, in its own cells."""

    name: str
    """The stem of its CSV and LaTeX files."""
    caption: str
    frame: pd.DataFrame
    forms: Mapping[str, str] = field(default_factory=dict)
    """By column, the `form` of its numbers."""

    @classmethod
    def of(
        cls,
        name: str,
        caption: str,
        rows: Sequence[Row],
        forms: Mapping[str, str] | None = None,
        order: Sequence[str] = (),
    ) -> "Table":
        """Columns follow `order`, or else the longest row. Empty ones go, and marks are explained."""
        columns = [column + part for column in order for part in ("", *PARTS)]
        columns = columns or list({key: None for row in sorted(rows, key=len, reverse=True) for key in row})
        frame = pd.DataFrame(rows, columns=columns, dtype=object).dropna(axis="columns", how="all")
        names = "".join(map(str, [*frame.columns, *frame.iloc[:, 0]]))
        notes = [note for mark, note in MARKS.items() if mark in names]
        return cls(name, " ".join([caption, *notes]), frame, forms or {})

    @property
    def header(self) -> dict[str, bool]:
        """The columns that are shown, each with whether it holds numbers."""
        parts = {column + part for column in self.frame for part in PARTS}
        return {
            column: not all(isinstance(value, str) for value in self.frame[column].dropna())
            for column in self.frame
            if column not in parts
        }

    @property
    def cells(self) -> list[list[tuple[str, str]]]:
        """Each cell's text and its interval. Either may be empty."""
        header = self.header
        return [[self._cell(row.dropna(), column) for column in header] for _, row in self.frame.iterrows()]

    def _cell(self, row: pd.Series, column: str) -> tuple[str, str]:
        value, form = row.get(column, ""), self.forms.get(column, "")
        if isinstance(value, str):
            return value, ""
        deviation, low, high = (row.get(column + part) for part in PARTS)
        text = number(value, form) + ("" if deviation is None else f" ± {number(deviation, form)}")
        return text, "" if low is None else f"{number(low, form)} to {number(high, form)}"


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    panels: Mapping[str, str]
    """SVG by the stem of its file. Panels stand side by side where there is room."""


@dataclass(frozen=True)
class Headline:
    """The few accuracies that answer the reader's question, by what each is of."""

    accuracies: Mapping[str, str]


@dataclass(frozen=True)
class Notice:
    """What a reader must know before trusting any figure."""

    title: str
    text: str


@dataclass(frozen=True)
class Finding:
    statement: str
    verdict: str
    reason: str
    points: Sequence[str] = ()


@dataclass(frozen=True)
class Terms:
    meanings: Mapping[str, str]


@dataclass(frozen=True)
class Example:
    outcome: str
    premise: str
    hypothesis: Sequence[tuple[str, str]]
    """Each word with its match in the premise, which is empty if there is none to show."""


Block = str | Table | Figure | Headline | Notice | Finding | Terms | Example


@dataclass(frozen=True)
class Document:
    title: str
    opening: Sequence[Block]
    sections: Mapping[str, Sequence[Block]]

    @property
    def blocks(self) -> list[Block]:
        return [*self.opening, *(block for section in self.sections.values() for block in section)]
