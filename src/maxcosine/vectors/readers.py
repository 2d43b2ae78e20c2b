"""Streams a word-vector file: GloVe text, word2vec text or binary, or fastText .vec."""

import codecs
import re
import threading
from collections.abc import Callable, Iterator
from io import BufferedReader
from pathlib import Path

import numpy as np
from tqdm import tqdm

from maxcosine.errors import InputError
from maxcosine.sources.archives import describe, open_binary
from maxcosine.vectors import binary, text

FORMATS = "Use GloVe text, word2vec text or binary, or fastText .vec."
HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+([1-9]\d{0,5})\s*")
CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
LOOKALIKES = {
    (b"<!doctype", b"<!DOCTYPE", b"<html", b"<HTML", b"<?xml"): "a web page, so its download went wrong.",
    (b"version https://git-lfs",): "a Git LFS pointer. Fetch the real file with `git lfs pull`.",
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
    if header := HEADER.fullmatch(first):
        count, width = map(int, header.groups())
        skipped = stream.read(len(start) - len(rest)).count(b"\n")
        if count == 0:
            raise InputError(f"{name} holds no vectors.")
        if _is_binary(rest, width):
            return count, binary.entries(stream, name, wanted, count, width)
        return count, text.entries(stream, name, wanted, count, width, skipped + 1)
    if CONTROL.search(first) and not text.count_values(first):
        raise InputError(f"{name} is neither text nor word2vec binary. {FORMATS}")
    return None, text.entries(stream, name, wanted)


def _is_binary(sample: bytes, width: int) -> bool:
    """Whether what follows a header is raw floats. Text with a bad first line is still text."""
    if text.count_values(sample.lstrip().partition(b"\n")[0]) >= width:
        return False
    after_word = sample.lstrip().partition(b" ")[2]
    return bool(CONTROL.search(sample)) or not after_word[: 4 * width].partition(b"\n")[0].isascii()
