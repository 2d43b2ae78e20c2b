"""Splits the lines of a CSV or TSV file into cells, and writes CSV that is safe in a spreadsheet."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, TextIO

from maxcosine.corpus.columns import Wanted, written_here
from maxcosine.errors import InputError
from maxcosine.sources.archives import plain_suffix

MAX_LINE = 1 << 22
SEPARATORS = "\t,;|"
HEADER_WITHIN = 50
LINES_IN_A_CELL = 100

_FORMULA = re.compile(r"'*\s*[-=+@＝＋－＠]")
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_QUOTED_BY_R = re.compile(r'"(?:\\"|[^"])*+"')
_ROW_NAME = re.compile(r'"\d+"')
_OPEN_QUOTE = re.compile(r'(?:^|\t)"(?:[^"]|"")*+\Z')

Cells = Iterator[tuple[int, list[str]]]
"""For each row, the number of its first line and its cells."""


def read_table(lines: Iterator[str], wanted: Wanted, file: str) -> tuple[list[str], Cells]:
    """The header and the rows below it.

    The header is the first row that fits `wanted` under some separator, so titles above it are passed over.
    If none does and the columns are given by number, the file has no header, and one is made up.
    Otherwise it is the row with most cells, for the caller's message.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    head = list(islice(lines, HEADER_WITHIN))
    candidates = [
        _as_header(head, above, separator) for above in range(len(head)) for separator in SEPARATORS
    ]
    # Below the first row of a file with no header, cells such as 1, 2 and 3 are not headings.
    searched = candidates[: len(SEPARATORS)] if wanted.numbers and wanted.strict else candidates
    if found := next((candidate for candidate in searched if wanted.fits(candidate[0])), None):
        header, separator, number = found
    else:
        (separator, width), *rivals = _shapes(candidates, file)
        if not wanted.numbers:
            rows = (candidate for candidate in candidates[: 5 * len(SEPARATORS)] if candidate[1] == separator)
            header, _, number = max(rows, key=lambda candidate: sum(map(bool, candidate[0])))
        elif rivals:
            raise InputError(
                f"{file} has no header, and either {separator!r} or {rivals[0][0]!r} could part its cells. "
                "Add a header row, or separate the cells with tabs."
            )
        else:
            header, number = [f"column {position}" for position in range(1, width + 1)], 0
    if number and _has_row_names(head, number, separator, len(header)):
        header = ["", *header]
    body = chain(head[number:], lines)
    table = (
        _tab_rows(body, number, len(header))
        if separator == "\t"
        else _csv_rows(body, number, separator, file)
    )
    if written_here(header):
        return [*map(not_inert, header)], ((line, [*map(not_inert, cells)]) for line, cells in table)
    return header, table


def row_writer(stream: TextIO, shown: Callable[[str], str] = str) -> Callable[[Iterable[Any]], None]:
    """All text is quoted, so that a spreadsheet that splits at semicolons cannot start a cell in it."""
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")

    def write(cells: Iterable[Any]) -> None:
        flat = (json.dumps(c, ensure_ascii=False) if isinstance(c, list | dict) else c for c in cells)
        writer.writerow(shown(inert(cell)) if isinstance(cell, str) else cell for cell in flat)

    return write


def inert(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula.

    Text that looks as if it had that apostrophe gets one too, so that `not_inert` can tell the two apart.
    """
    return f"'{text}" if _FORMULA.match(text) else text


def not_inert(text: str) -> str:
    """The text that `inert` was given."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _shapes(candidates: list[tuple[list[str], str, int]], file: str) -> list[tuple[str, int]]:
    """The separators that split the most rows into the same number of cells, each with that number.

    Sentences hold commas and semicolons but no tabs, so a tab wins if most rows have one, or in a .tsv file.
    """
    agreeing = {}
    for separator in SEPARATORS:
        widths = [len(cells) for cells, other, _ in candidates if other == separator and any(cells)]
        split = Counter(width for width in widths if width > 1)
        width = max(sorted(split), key=split.__getitem__, default=1)
        if separator == "\t" and (2 * split.total() >= len(widths) or plain_suffix(file) == ".tsv"):
            return [(separator, width)]
        agreeing[separator, width] = split[width]
    most = max(agreeing.values())
    return [shape for shape, rows in agreeing.items() if rows == most] if most else [("\t", 1)]


def _as_header(head: list[str], above: int, separator: str) -> tuple[list[str], str, int]:
    """The row that starts below `above` lines, with its separator and last line. A heading may wrap."""
    reader = csv.reader(head[above:], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells, lines = next(reader), reader.line_num
    except csv.Error:  # only between tabs is a stray quote text
        cells, lines = head[above].split(separator) if separator == "\t" else [head[above]], 1
    return [cell.strip() for cell in cells], separator, above + lines


def _has_row_names(head: list[str], above: int, separator: str, width: int) -> bool:
    """R's write.table starts each row with its number in quotes, and leaves that column out of the header."""
    numbered = [row for row in range(above, len(head)) if _ROW_NAME.match(head[row])]
    widths = {len(_as_header(head, row, separator)[0]) for row in numbered}
    return head[above - 1].startswith('"') and above in numbered and widths == {width + 1}


def _csv_rows(lines: Iterator[str], above: int, separator: str, file: str) -> Cells:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    start = above + 1
    try:
        for cells in reader:
            yield start, cells
            start = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file}, line {start}: a quoted cell does not end as it should ({error}). "
            'Close it, and write a quote inside it as "".'
        ) from None


def _tab_rows(lines: Iterator[str], above: int, width: int) -> Cells:
    """SNLI and GLUE never quote a cell, so a stray quote is text, while spreadsheets and pandas do.

    An open quote therefore runs on into the next line only if the two cannot both be rows of their own.
    """
    start, row = 0, ""
    for number, line in enumerate(lines, above + 1):
        if (
            '"' in row
            and number - start < LINES_IN_A_CELL
            and (row.count("\t") < width - 1 or (row + line).count("\t") < width)
            and _OPEN_QUOTE.search(row)
        ):
            row += line
            continue
        if row:
            yield from _tab_cells(row, start, width)
        start, row = number, line
    if row:
        yield from _tab_cells(row, start, width)


def _tab_cells(row: str, start: int, width: int) -> Cells:
    row = row.rstrip("\n")
    if '"' not in row:
        yield start, row.split("\t")
        return
    if "\n" in row or row.count("\t") >= width:  # only quoting explains a line break or a tab too many
        with suppress(csv.Error):
            cells = next(csv.reader([row], delimiter="\t", strict=True))
            if len(cells) == width or row.count("\t") < width:
                yield start, cells
                return
    for number, line in enumerate(row.split("\n"), start):
        yield number, [_unquoted(cell) for cell in line.split("\t")]


def _unquoted(cell: str) -> str:
    if _QUOTED.fullmatch(cell):
        return cell[1:-1].replace('""', '"')
    return cell[1:-1].replace('\\"', '"') if _QUOTED_BY_R.fullmatch(cell) else cell
