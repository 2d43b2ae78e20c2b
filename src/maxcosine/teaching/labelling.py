"""Has a teacher label many pairs, and keeps each batch on disk, so that a killed run goes on."""

import json
import sys
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import filelock
import numpy as np
from tqdm import tqdm

from maxcosine import storage
from maxcosine.corpus.batching import like_sized
from maxcosine.errors import InputError
from maxcosine.teaching.teacher import Teacher

FORMAT = 1
WINDOW = 16_384
"""Batches are made from this many pairs at a time."""
CPU_PIECES, GPU_PIECES = 1024, 8192
"""In one batch."""
DIGITS = 6

Answers = dict[int, list[float] | None]
"""Each pair's probabilities, by its position. None if the pair is too long for the teacher."""


@contextmanager
def labelled(teacher: Teacher, pairs: Sequence[tuple[str, str]], output: Path) -> Iterator[Answers]:
    """The answers. They wait in a hidden folder beside `output` until the block has ended without error.

    Their file is named by the teacher's checksums and the pairs, so no other run can take them for its own.
    """
    folder = output.with_name(f".{output.name}.teaching")
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / storage.hashed([FORMAT, teacher.origin.sha256, teacher.precision, pairs])
    try:
        with filelock.FileLock(folder / "lock", blocking=False):
            with file.open("a+b") as journal:
                answers = _read(journal)
                _go_on(teacher, pairs, answers, journal)
            yield answers
            for each in set(folder.iterdir()) - {folder / "lock"}:
                each.unlink()
    except filelock.Timeout:
        raise InputError(f"Another `maxcosine teach` is writing {output}.") from None
    (folder / "lock").unlink(missing_ok=True)
    folder.rmdir()


def answered(
    teacher: Teacher, pairs: Sequence[tuple[str, str]], done: Container[int] = ()
) -> Iterator[Answers]:
    """The answers to the pairs that are not `done`, in batches of one length."""
    most = CPU_PIECES if teacher.device.type == "cpu" else GPU_PIECES
    left = [number for number in range(len(pairs)) if number not in done]
    for start in range(0, len(left), WINDOW):
        numbers = np.array(left[start : start + WINDOW])
        pieces = teacher.pieces([pairs[number] for number in numbers])
        lengths = np.array([len(each.ids) for each in pieces])
        for batch in like_sized(lengths, most, kinds=lengths[:, None]):
            own = numbers[batch].tolist()
            if lengths[batch[0]] > teacher.limit:
                yield dict.fromkeys(own)
            else:
                rows = zip(own, teacher.probabilities([pieces[at] for at in batch]), strict=True)
                yield {number: [round(value, DIGITS) for value in row] for number, row in rows}


def _read(journal: BinaryIO) -> Answers:
    """The batches that were written whole. Whatever follows them is cut off."""
    answers: Answers = {}
    whole = journal.seek(0)
    for line in journal:
        try:
            answers.update(json.loads(line[: line.index(b"\n")]))
        except ValueError:
            break
        whole += len(line)
    journal.truncate(whole)
    return answers


def _go_on(teacher: Teacher, pairs: Sequence[tuple[str, str]], answers: Answers, journal: BinaryIO) -> None:
    seconds = 0.5 if sys.stderr.isatty() else 60  # a log gets few updates
    with tqdm(
        desc=f"Labelling on {teacher.device.type}",
        total=len(pairs),
        initial=len(answers),
        unit=" pairs",
        mininterval=seconds,
        maxinterval=2 * seconds,
        smoothing=0,
    ) as bar:
        for found in answered(teacher, pairs, answers):
            journal.write(json.dumps(list(found.items())).encode() + b"\n")
            journal.flush()
            answers.update(found)
            bar.update(len(found))
