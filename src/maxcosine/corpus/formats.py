"""Streams the wanted cells of a JSON, JSONL, CSV, TSV or Parquet file."""

import io
import json
import re
from collections.abc import Iterator
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from maxcosine.corpus.columns import Wanted
from maxcosine.corpus.delimited import HEADER_WITHIN, MAX_LINE, read_table
from maxcosine.corpus.labels import class_names
from maxcosine.errors import InputError
from maxcosine.sources import archives

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SUFFIXES = (*JSON_SUFFIXES, ".parquet", ".tsv", ".csv", ".txt")
NOT_READ = (
    dict.fromkeys([".xlsx", ".xls", ".ods", ".numbers"], "a spreadsheet. Save it as CSV UTF-8.")
    | dict.fromkeys(
        [".arrow", ".feather", ".pkl", ".pickle", ".rds", ".rda", ".rdata"],
        "in a format that is not read. Save it as Parquet, CSV or JSONL.",
    )
    | {
        ".xml": "XML, which is not read. Save its pairs as CSV or JSONL. For the RTE challenges, "
        "pandas' read_xml and to_csv do that, and the columns are t, h and entailment or value.",
        ".html": "a web page, so its download went wrong.",
    }
)
"""What a file with each suffix is, and what to do."""
AS_JSONL = "Write one object a line, as pandas' to_json(orient='records', lines=True) does"
KEYS_WITHIN = 200
NESTING = 5
BLOCK = 1 << 16

_ARRAY = re.compile(rb"\[\s*\{")
_INDENTED = re.compile(rb"\{([^\r\n]*[{\[,])?[ \t]*[\r\n]+(?![\r\n{])")
_MARKUP = {
    ".html": re.compile(rb"<(!doctype )?html", re.IGNORECASE),
    ".xml": re.compile(rb"<(\?xml|!DOCTYPE|entailment-corpus)"),
}
_SPACE = re.compile(r"[\s\ufeff]*")

Records = Iterator[tuple[int, list[Any] | str]]
"""Line numbers, each with the cells that `Wanted.locate` lists, or with how the line is malformed."""
Objects = Iterator[tuple[int, dict[str, Any] | str]]
"""Line numbers, each with a JSON object, or with how the line is malformed."""
Keys = tuple[str, ...]
"""The keys that lead to a value in nested objects."""


class Header(list[str]):
    """The columns of a file that also names the `classes` of its label."""

    def __init__(self, columns: list[str], classes: dict[int, str]) -> None:
        super().__init__(columns)
        self.classes = tuple(name.lower() for name in classes.values())


def read_records(path: Path, member: str | None, wanted: Wanted) -> Records:
    """The first record holds the names of the file's columns."""
    file, suffix = archives.describe(path, member), archives.plain_suffix(member or path.name)
    with archives.open_binary(path, member) as stream:
        start = stream.peek().removeprefix(b"\xef\xbb\xbf").lstrip()
        suffix = next((kind for kind, opening in _MARKUP.items() if opening.match(start)), suffix)
        if suffix in NOT_READ:
            raise InputError(f"{file} is {NOT_READ[suffix]}")
        if suffix == ".parquet" or start.startswith(b"PAR1"):
            yield from _parquet(stream, wanted, file)
            return
        if not start:
            raise InputError(f"{file} is empty, or starts with nothing but blank lines.")
        with io.TextIOWrapper(stream, "utf-8", "surrogateescape") as text:
            if _ARRAY.match(start) or (suffix in JSON_SUFFIXES and start.startswith(b"[")):
                yield from _json(_array_items(text, file), wanted, file)
            elif suffix in JSON_SUFFIXES or start.startswith(b"{"):
                if _INDENTED.match(start):
                    raise InputError(
                        f"{file} has a JSON object that runs over several lines, such as a whole table "
                        f"keyed by row or column. {AS_JSONL}, or an array of objects."
                    )
                lines = enumerate(_lines(text, file), 1)
                objects = ((number, _json_object(line)) for number, line in lines if line.strip())
                yield from _json(objects, wanted, file)
            else:
                yield from _table(_lines(text, file), wanted, file)


def read_lines(path: Path, member: str | None) -> Iterator[str]:
    with (
        archives.open_binary(path, member) as stream,
        io.TextIOWrapper(stream, "utf-8", "surrogateescape") as text,
    ):
        yield from _lines(text, archives.describe(path, member))


def _lines(text: io.TextIOWrapper, file: str) -> Iterator[str]:
    blanks: list[str] = []
    blank_size = 0
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
        if len(line) == MAX_LINE:
            remedy = (
                f" If it is a whole table in one JSON object: {AS_JSONL}." if line.startswith("{") else ""
            )
            raise InputError(
                f"{file}, line {number}: the line has more than {MAX_LINE:,} characters.{remedy}"
            )
        if line.isspace():
            blanks.append(line)
            blank_size += len(line)
            if len(blanks) > archives.MAX_BLANK_LINES or blank_size > archives.MAX_BLANK_SIZE:
                raise archives.only_blanks(file, number - len(blanks) + 1, number)
            continue
        if blanks:
            yield from blanks
            blanks, blank_size = [], 0
        if not line.isascii() or number == 1:
            line = line.removeprefix("\ufeff")  # on any line, since files get joined with cat
            _require_utf8(line, file, number)
        yield line


def _require_utf8(text: str, file: str, number: int) -> None:
    """Refuse `text`, which starts on line `number`, if it holds bytes that could not be decoded."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        number += text.count("\n", 0, error.start)
    else:
        if number > 1 or "\0" not in text:  # UTF-16 with no byte order mark is valid UTF-8
            return
    raise InputError(f"{file}, line {number}: this is not UTF-8 text. Save it as UTF-8.")


def _table(lines: Iterator[str], wanted: Wanted, file: str) -> Records:
    header, rows = read_table(lines, wanted, file)
    positions = wanted.locate(header, file)
    yield 0, header
    named = max(position for position, name in enumerate(header, 1) if name)
    head = list(islice(rows, HEADER_WITHIN))
    # Some programs end every row with a separator. Unless all rows are longer, a longer one has shifted.
    widths = [len(cells) for _, cells in head if any(map(str.strip, cells)) and cells != header]
    width = max(len(header), min(widths)) if len(widths) > 1 else len(header)
    remedy = "Give every column a heading, row numbers too, and quote cells that hold the separator"
    for number, cells in chain(head, rows):
        if not any(map(str.strip, cells)) or cells == header:
            continue
        if len(cells) > width or "".join(cells[named:]).strip():
            yield number, f"the row has {len(cells)} cells, but the file has {named} columns. {remedy}"
        else:
            yield number, [cells[p] if p is not None and p < len(cells) else None for p in positions]


def _json(objects: Objects, wanted: Wanted, file: str) -> Records:
    head = list(islice(objects, KEYS_WITHIN))
    if not head:
        raise InputError(f"{file} is empty.")
    found = {keys: None for _, item in head if isinstance(item, dict) for keys in _all_keys(item)}
    paths = _by_dotted_name(list(found))
    (first_line, first), header = head[0], list(paths)
    if not wanted.fits(header) and isinstance(first, str):
        raise InputError(f"{file}, line {first_line}: {first}. {AS_JSONL}, or an array of objects.")
    if len(head) == 1 and isinstance(first, dict) and _is_table(first, header, wanted):
        raise InputError(
            f"{file} holds a whole table in one JSON object, keyed by row or column. {AS_JSONL}."
        )
    chosen = [() if p is None else paths[header[p]] for p in wanted.locate(header, file)]
    yield 0, header
    seen = set(header)
    for number, item in chain(head, objects):
        if isinstance(item, dict) and not seen.issuperset(item):
            if wanted.joins_taught_and_gold(header, [key for key in item if key not in header]):
                raise InputError(
                    f"{file}, line {number}: the labels from here on are in other columns than those of the "
                    f"first {KEYS_WITHIN} rows. Keep gold and taught pairs in files of their own."
                )
            seen.update(item)
        yield number, item if isinstance(item, str) else [_value(item, keys) for keys in chosen]


def _is_table(item: dict[str, Any], header: list[str], wanted: Wanted) -> bool:
    """Whether a file's only object holds columns or rows, and is not one nested pair."""
    nested = [name for name in header if name not in item]
    if wanted.fits(nested) or wanted.fits([key for key in item if isinstance(item[key], str)]):
        return False
    has_rows = any(
        isinstance(value, list) and value and isinstance(value[0], dict) for value in item.values()
    )
    return has_rows or (bool(item) and all(isinstance(value, list | dict) for value in item.values()))


def _all_keys(item: dict[str, Any], above: Keys = ()) -> Iterator[Keys]:
    for key, value in item.items():
        yield (*above, key)
        if isinstance(value, dict) and len(above) < NESTING:
            yield from _all_keys(value, (*above, key))


def _by_dotted_name(found: list[Keys]) -> dict[str, Keys]:
    """Outer keys come first, and a key with a dot in it wins over the nested one of that name."""
    paths: dict[str, Keys] = {}
    for keys in sorted(found, key=len):
        paths.setdefault(".".join(keys), keys)
    return paths


def _value(item: Any, keys: Keys) -> Any:
    for key in keys:
        item = item.get(key) if isinstance(item, dict) else None
    return item if keys else None


def _json_object(line: str) -> dict[str, Any] | str:
    try:
        item = json.loads(line, strict=False)
    except (ValueError, RecursionError) as error:
        return f"the line is not JSON ({getattr(error, 'msg', error)})"
    return item if isinstance(item, dict) else "the line is not a JSON object"


def _array_items(text: io.TextIOWrapper, file: str) -> Objects:
    """The items of a JSON array, a block at a time. Items that share a line are numbered on from it."""
    decode = json.JSONDecoder(strict=False).raw_decode
    held, position, line, number = "", 0, 1, 0

    def read_more() -> bool:
        nonlocal held, position
        held, position = held[position:], 0
        block = text.read(max(BLOCK, len(held))) if len(held) < MAX_LINE else ""
        _require_utf8(block, file, line + held.count("\n"))
        held += block
        return bool(block)

    def move_to(end: int) -> None:
        nonlocal position, line
        position, line = end, line + held.count("\n", position, end)

    def next_character() -> str:
        while (end := _SPACE.match(held, position).end()) == len(held):  # type: ignore[union-attr]
            if not read_more():
                if len(held) >= MAX_LINE:
                    raise archives.only_blanks(file, line, line + held.count("\n"))
                return ""
        move_to(end)
        return held[end]

    while (mark := next_character()) == ("," if number else "["):
        move_to(position + 1)
        if next_character() == "]" and not number:
            return
        while True:
            try:
                item, end = decode(held, position)
                break
            except (ValueError, RecursionError) as error:  # perhaps only because the block ends here
                at = line + held.count("\n", position, getattr(error, "pos", position))
                if not read_more():
                    cause = getattr(error, "msg", error)
                    raise InputError(f"{file}, line {at}: this is not JSON ({cause}).") from None
        number = max(line, number + 1)
        yield number, item if isinstance(item, dict) else "the item is not a JSON object"
        move_to(end)
    if mark != "]":
        raise InputError(f"{file}, line {line}: the array is cut short, or a comma is missing.")
    move_to(position + 1)
    if next_character():
        raise InputError(f"{file}, line {line}: the file goes on after its array. {AS_JSONL}.")


def _parquet(stream: io.BufferedReader, wanted: Wanted, file: str) -> Records:
    try:
        import pyarrow.parquet  # slow to import, and a light install is without it
    except ModuleNotFoundError:
        raise InputError(f"{file} is Parquet, which needs `pip install pyarrow`.") from None

    def all_keys(fields: Any, above: Keys = ()) -> Iterator[Keys]:
        for field in fields:
            yield (*above, field.name)
            if pyarrow.types.is_struct(field.type):
                yield from all_keys(field.type, (*above, field.name))

    try:
        table = pyarrow.parquet.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20)
        paths = _by_dotted_name(list(all_keys(table.schema_arrow)))
        header = list(paths)
        chosen = [() if p is None else paths[header[p]] for p in wanted.locate(header, file)]
        columns, numbers = list({keys[0]: None for keys in chosen if keys}), count(1)
        classes = [_hub_classes(table.schema_arrow.metadata, keys) for keys in chosen]
        if wanted.renamed:
            classes[2] = class_names(classes[2], wanted.renamed, file)
        yield 0, Header(header, classes[2]) if wanted.labelled else header
        for batch in table.iter_batches(4096, columns=columns, use_threads=False):
            for item in batch.to_pylist():
                cells = zip((_value(item, keys) for keys in chosen), classes, strict=True)
                yield next(numbers), [names.get(c, c) if isinstance(c, int) else c for c, names in cells]
    except (pyarrow.ArrowException, UnicodeError) as error:
        raise InputError(f"{file} cannot be read as Parquet: {error}") from None


def _hub_classes(metadata: dict[bytes, bytes] | None, column: Keys) -> dict[int, str]:
    """The name of each integer in a column, as Hugging Face stores them in a Parquet file's metadata."""
    stated = _json_object((metadata or {}).get(b"huggingface", b"{}").decode())
    names = _value(stated, ("info", "features", *column, "names"))
    return dict(enumerate(map(str, names))) if column and isinstance(names, list) else {}
