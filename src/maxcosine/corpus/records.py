"""Streams the wanted cells of a JSONL, CSV, TSV or Parquet file."""

import io
import json
from collections.abc import Iterator
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from maxcosine.corpus.columns import Wanted
from maxcosine.corpus.delimited import MAX_LINE, read_table
from maxcosine.errors import InputError
from maxcosine.sources import archives

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SUFFIXES = (*JSON_SUFFIXES, ".parquet", ".tsv", ".csv", ".txt")
SPREADSHEETS = (".xlsx", ".xls", ".ods", ".numbers")
DATA_FRAMES = (".arrow", ".feather", ".pkl", ".pickle", ".rds", ".rda", ".rdata")
AS_JSONL = "Write one object a line, as pandas' to_json(orient='records', lines=True) does"
KEYS_WITHIN = 200

Records = Iterator[tuple[int, list[Any] | str]]
"""Line numbers, each with its premise, hypothesis, label and category, or with how the line is malformed."""


def read_records(path: Path, member: str | None, wanted: Wanted) -> Records:
    file, suffix = archives.describe(path, member), archives.plain_suffix(member or path.name)
    if suffix in SPREADSHEETS:
        raise InputError(f"{file} is a spreadsheet. Save it as CSV UTF-8.")
    if suffix in DATA_FRAMES:
        raise InputError(f"{file} is in a format that is not read. Save it as Parquet, CSV or JSONL.")
    with archives.open_binary(path, member) as stream:
        start = stream.peek().removeprefix(b"\xef\xbb\xbf").lstrip()
        if suffix == ".parquet" or start.startswith(b"PAR1"):
            yield from _parquet(stream, wanted, file)
        elif not start:
            raise InputError(f"{file} is empty.")
        elif suffix in JSON_SUFFIXES and start.startswith(b"["):
            raise InputError(f"{file} is a JSON array. {AS_JSONL}, or `jq -c '.[]'`.")
        elif suffix in JSON_SUFFIXES or start.startswith(b"{"):
            yield from _json_lines(_lines(stream, file), wanted, file)
        else:
            yield from _table(_lines(stream, file), wanted, file)


def _lines(stream: io.BufferedReader, file: str) -> Iterator[str]:
    with io.TextIOWrapper(stream, "utf-8", "surrogateescape") as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
            if len(line) == MAX_LINE:
                raise InputError(f"{file}, line {number}: the line has more than {MAX_LINE:,} characters.")
            if number == 1 and "\0" in line:  # UTF-16 with no byte order mark is valid UTF-8
                raise InputError(f"{file}, line 1: this is not UTF-8 text. Save it as UTF-8.")
            if not line.isascii():
                line = line.removeprefix("\ufeff")  # on any line, since files get joined with cat
                try:
                    line.encode()
                except UnicodeError:
                    raise InputError(
                        f"{file}, line {number}: this is not UTF-8 text. Save it as UTF-8."
                    ) from None
            yield line


def _table(lines: Iterator[str], wanted: Wanted, file: str) -> Records:
    header, rows = read_table(lines, wanted.fits, file)
    positions = wanted.locate(header, file)
    width = max(position for position, name in enumerate(header, 1) if name)
    for number, cells in rows:
        if len(cells) > width and "".join(cells[width:]).strip():
            remedy = "Give every column a heading, row numbers too, and quote cells that hold the separator"
            yield number, f"the row has {len(cells)} cells, but the header names {width}. {remedy}"
        elif any(map(str.strip, cells)) and cells != header:
            yield number, [cells[p] if p is not None and p < len(cells) else None for p in positions]


def _json_lines(lines: Iterator[str], wanted: Wanted, file: str) -> Records:
    objects = ((number, _json_object(line)) for number, line in enumerate(lines, 1) if not line.isspace())
    head = list(islice(objects, KEYS_WITHIN))
    keys = list({key: None for _, item in head if isinstance(item, dict) for key in item})
    if head and isinstance(head[0][1], str) and not wanted.fits(keys):
        raise InputError(f"{file}, line {head[0][0]}: {head[0][1]}. JSONL has one object on each line.")
    only = head[0][1] if len(head) == 1 else None
    if only and isinstance(only, dict) and all(isinstance(value, list | dict) for value in only.values()):
        raise InputError(f"{file} holds a whole table in one JSON object. {AS_JSONL}.")
    names = [None if position is None else keys[position] for position in wanted.locate(keys, file)]
    for number, item in chain(head, objects):
        yield number, item if isinstance(item, str) else [item.get(name) for name in names]


def _json_object(line: str) -> dict[Any, Any] | str:
    try:
        item = json.loads(line, strict=False)
    except (ValueError, RecursionError) as error:
        return f"the line is not JSON ({getattr(error, 'msg', error)})"
    return item if isinstance(item, dict) else "the line is not a JSON object"


def _parquet(stream: io.BufferedReader, wanted: Wanted, file: str) -> Records:
    import pyarrow.parquet  # slow to import, and only this format needs it

    try:
        table = pyarrow.parquet.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20)
        header = table.schema_arrow.names
        names = [None if position is None else header[position] for position in wanted.locate(header, file)]
        numbers = count(1)
        for batch in table.iter_batches(4096, columns=list(filter(None, names)), use_threads=False):
            for item in batch.to_pylist():
                yield next(numbers), [item.get(name) for name in names]
    except (pyarrow.ArrowException, UnicodeError) as error:
        raise InputError(f"{file} cannot be read as Parquet: {error}") from None
