"""Streams a word-vector file: GloVe text, word2vec text or binary, or fastText .vec."""

import codecs
import re
import threading
from collections.abc import Callable, Iterator
from functools import partial
from io import BufferedReader
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
from tqdm import tqdm

from maxcosine.errors import InputError
from maxcosine.sources.archives import MAX_BLANK_LINES, MAX_BLANK_SIZE, describe, only_blanks, open_binary

MAX_LINE = 2**20
MAX_WORD = 2**16
BLOCK = 2**20
CUT_WORD = 48  # the word2vec tool cuts words of 50 to 100 bytes short, even inside a character
FLOAT32_MAX = float(np.finfo(np.float32).max)
INDEX_NAMES = (b"0", b"word", b"words", b"token", b"tokens", b"term", b"index", b"key")
FORMATS = "Use GloVe text, word2vec text or binary, or fastText .vec."
HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+([1-9]\d{0,5})\s*")
CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
LOOKALIKES = {
    (b"<!doctype", b"<!DOCTYPE", b"<html", b"<HTML", b"<?xml"): "a web page, so its download went wrong.",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "UTF-16 text. Save it as UTF-8.",
    (b"\x1f\x8b",): "gzipped. Give it a name that ends in .gz.",
    (b"PK\x03\x04",): "a zip archive. Give it a name that ends in .zip.",
    (b"\xba\x16\x4f\x2f",): "a whole fastText model. Use its .vec file.",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a pickle. Use gensim's save_word2vec_format.",
}

tqdm.set_lock(threading.RLock())  # on macOS, its own would be reported as leaked when a stage exits


def read_vectors(
    path: Path, wanted: Callable[[str], bool], member: str | None = None
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each wanted word with its float32 vector, in the file's order. The first of duplicates wins.

    The format is told from the content. Every entry is checked, but only wanted ones are parsed and
    remembered. `wanted` is asked about a word only after all earlier words have been yielded.
    A terminal shows the progress.
    """
    name, seen = describe(path, member), set()

    def is_new(word: str) -> bool:
        bar.update()
        return word not in seen and wanted(word)

    with open_binary(path, member) as stream:
        count, entries = _entries(stream, name, is_new)
        with tqdm(
            desc=path.name, total=count, unit=" words", unit_scale=True, leave=False, disable=None
        ) as bar:
            for word, vector in entries:
                seen.add(word)
                yield word, vector


def _entries(
    stream: BufferedReader, name: str, wanted: Callable[[str], bool]
) -> tuple[int | None, Iterator[tuple[str, np.ndarray]]]:
    """How many entries the header promises, if there is one, and the wanted entries."""
    if stream.peek().startswith(codecs.BOM_UTF8):
        stream.read(len(codecs.BOM_UTF8))
    start = stream.peek()
    for signatures, what in LOOKALIKES.items():
        if start.lstrip().startswith(signatures):
            raise InputError(f"{name} is {what}")
    first, _, rest = start.lstrip().partition(b"\n")
    counts_columns = _counts_columns(first, rest.partition(b"\n")[0])
    header = None if counts_columns else HEADER.fullmatch(first)
    skipped = stream.read(len(start) - len(rest)).count(b"\n") if header or counts_columns else 0
    if header:
        count, width = map(int, header.groups())
        if count == 0:
            raise InputError(f"{name} holds no vectors.")
        if _is_binary(rest, width):
            return count, _binary_entries(stream, name, wanted, count, width)
        return count, _text_entries(stream, name, wanted, count, width, skipped + 1)
    if CONTROL.search(first) and not _count_values(first):
        raise InputError(f"{name} is neither text nor word2vec binary. {FORMATS}")
    return None, _text_entries(stream, name, wanted, first_line=skipped + 1)


def _counts_columns(line: bytes, below: bytes) -> bool:
    """Whether this is the header that pandas writes, such as `word 0 1 2` or `0 1 2 3`.

    A short line such as `cat 1 2` is a vector, and so is `cat 0 1` above other whole numbers.
    """
    index, *fields = line.replace(b'"', b"").lower().split() or [b""]
    start = int(fields[:1] == [b"1"])
    if not fields or fields != [b"%d" % number for number in range(start, start + len(fields))]:
        return False
    above_decimals = any(b"." in value for value in below.split()[1:])
    return index in INDEX_NAMES or len(fields) > 4 or (start == 0 and len(fields) > 1 and above_decimals)


def spelling_advice(path: Path, member: str | None = None) -> str:
    """What the first words of a file say about why it lacks a word."""
    words = ", ".join(repr(word[:40]) for word, _ in islice(read_vectors(path, lambda _: True, member), 5))
    return f"It starts with {words}. Language and case must agree, and a word may have no prefix or tag."


def _is_binary(sample: bytes, width: int) -> bool:
    """Whether what follows a header is raw floats. Text with a bad first line is still text."""
    if _count_values(sample.lstrip().partition(b"\n")[0]) >= width:
        return False
    after_word = sample.lstrip().partition(b" ")[2]
    return bool(CONTROL.search(sample)) or not after_word[: 4 * width].partition(b"\n")[0].isascii()


def _binary_entries(
    stream: BufferedReader, name: str, wanted: Callable[[str], bool], count: int, width: int
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the wanted words and their vectors, from just after the header."""
    entry = re.compile(rb"\n?([^ ]{0,%d}) (.{%d})" % (MAX_WORD, 4 * width), re.DOTALL)
    found, rest = 0, b""
    while block := stream.read(BLOCK):
        block, position = rest + block, 0
        spellings: list[bytes] = []
        values: list[bytes] = []
        while found + len(spellings) < count and (next_entry := entry.match(block, position)):
            spellings.append(next_entry[1])
            values.append(next_entry[2])
            position = next_entry.end()
        vectors = np.frombuffer(b"".join(values), "<f4").reshape(-1, width)
        for spelling, vector, finite in zip(
            spellings, vectors, np.isfinite(vectors).all(axis=1), strict=True
        ):
            found += 1
            try:
                word = _decode(spelling)
            except ValueError as error:
                raise InputError(f"{name}, vector {found}: {error}, or check its header's width.") from None
            if not finite:
                raise InputError(f"{name}, vector {found}: {word[:40]!r} has a value that is not finite.")
            if wanted(word):
                yield word, vector.astype(np.float32)
        rest = block[position:]
        if len(rest) > MAX_WORD + 4 * width + 1:
            break
    if found < count:
        raise InputError(f"{name} is cut short or damaged: it holds {found:,} of its {count:,} vectors.")
    if rest.strip():
        raise InputError(f"{name} goes on after the {count:,} vectors of width {width} in its first line.")


def _text_entries(
    stream: BufferedReader,
    name: str,
    wanted: Callable[[str], bool],
    count: int | None = None,
    width: int = 0,
    first_line: int = 1,
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the wanted words and their vectors. Without a header, the first line sets the width."""
    found, blank_size, last = 0, 0, first_line - 1
    for number, raw in enumerate(iter(partial(stream.readline, MAX_LINE), b""), first_line):
        if not (line := raw.strip()):
            blank_size += len(raw)
            if number - last > MAX_BLANK_LINES or blank_size > MAX_BLANK_SIZE:
                raise only_blanks(name, last + 1, number)
            continue
        blank_size, last = 0, number
        try:
            if len(raw) == MAX_LINE or b"\r" in line:
                raise ValueError("its end is missing. Lines must end in LF or CRLF, within 1 MB")
            width = width or _count_values(line)
            spelling, _, values = line.partition(b" ")
            # Parsing is the slow part, so a line of the right number of plain decimals passes unparsed.
            if values and width and values.translate(None, b"0123456789.-") == b" " * (width - 1):
                word = _decode(spelling)
                vector = _parse(values.split(), width) if wanted(word) else None
            else:
                word, parsed = _split(raw, width)
                vector = parsed if wanted(word) else None
        except ValueError as error:
            raise InputError(f"{name}, line {number}: {error}.") from None
        found += 1
        if vector is not None:
            yield word, vector
    if count is not None and found != count:
        raise InputError(f"{name} holds {found:,} vectors, but its first line promises {count:,}.")
    if not found:
        raise InputError(f"{name} holds no vectors.")


def _count_values(line: bytes) -> int:
    """How many numbers end a line, leaving at least one field for the word."""
    return len(list(takewhile(_is_number, line.split()[:0:-1])))


def _decode(spelling: bytes) -> str:
    try:
        return spelling.decode(errors="strict" if len(spelling) < CUT_WORD else "replace")
    except UnicodeDecodeError:
        raise ValueError(f"{_quoted(spelling)} is not UTF-8. Save the file as UTF-8") from None


def _split(line: bytes, width: int) -> tuple[str, np.ndarray]:
    if not width:
        raise ValueError(
            f"expected a word and its values with spaces between them, not {_quoted(line.strip())}"
        )
    spelling, *fields = line.strip().rsplit(None, width)
    if line.startswith(b" ") and len(fields) == width - 1 and _is_number(spelling):
        spelling, fields = b"", [spelling, *fields]  # gensim saves a word that is empty or a space
    if extra := _count_values(spelling):
        raise ValueError(f"expected {width} values, found {width + extra}")
    return _decode(spelling), _parse(fields, width)


def _parse(fields: list[bytes], width: int) -> np.ndarray:
    if len(fields) != width:
        raise ValueError(f"expected {width} values, found {len(fields)}")
    try:
        values = np.fromiter(map(float, fields), np.float64, width)
    except ValueError:
        wrong = next(field for field in fields if not _is_number(field))
        raise ValueError(f"expected {width} numbers, but {_quoted(wrong)} is not one") from None
    if not (finite := np.abs(values) <= FLOAT32_MAX).all():
        raise ValueError(f"{_quoted(fields[finite.argmin()])} is not a finite 32-bit number")
    return values.astype(np.float32)


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _quoted(raw: bytes) -> str:
    return repr(raw[:40].decode(errors="replace") + "..." * (len(raw) > 40))
