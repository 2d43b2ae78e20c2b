"""The content of a report, free of any format. Every string is plain text, which each writer escapes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line, without the control characters that break XML or reorder the text around them."""
    return UNPRINTABLE.sub("\ufffd", " ".join(text.split()))


def listed(items: Sequence[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass(frozen=True)
class Number:
    value: float
    digits: int = 2
    signed: bool = False
    deviation: float | None = None
    interval: tuple[float, float] | None = None
    floor: float | None = None
    """A smaller value is shown as "< floor"."""

    def __str__(self) -> str:
        if self.floor is not None and self.value < self.floor:
            return f"< {self.floor}"
        deviation = "" if self.deviation is None else f" ± {self.deviation:.{self.digits}f}"
        return self._format(self.value) + deviation

    @property
    def bounds(self) -> str:
        return " to ".join(map(self._format, self.interval or ()))

    def _format(self, value: float) -> str:
        return f"{value:{'+' if self.signed else ''}z,.{self.digits}f}".replace("-", "−")


Cell = str | Number | None


@dataclass(frozen=True)
class Table:
    name: str
    """The stem of its CSV and LaTeX files."""
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    @property
    def numeric(self) -> list[bool]:
        return [any(isinstance(cell, Number) for cell in column) for column in zip(*self.rows, strict=True)]

    def trimmed(self) -> "Table":
        """Without the columns that this grid leaves empty."""
        kept = [i for i in range(len(self.header)) if any(row[i] is not None for row in self.rows)]
        rows = [[row[i] for i in kept] for row in self.rows]
        return replace(self, header=[self.header[i] for i in kept], rows=rows)


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    caption: str
    svg: str


@dataclass(frozen=True)
class Notice:
    """What a reader must know before trusting any figure."""

    title: str
    points: Sequence[str]


@dataclass(frozen=True)
class Finding:
    statement: str
    verdict: str
    reason: str


@dataclass(frozen=True)
class Listing:
    title: str
    yaml: str


Block = str | Table | Figure | Notice | Finding | Listing


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    opening: Sequence[Block]
    sections: Sequence[Section]

    @property
    def blocks(self) -> list[Block]:
        return [*self.opening, *(block for section in self.sections for block in section.blocks)]
