"""A file of pairs in, a record for each row out, in constant memory."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TextIO

from maxcosine.corpus.delimited import row_writer
from maxcosine.corpus.pairs import PairRow
from maxcosine.prediction.answer import ALIGNMENTS, pair_record
from maxcosine.prediction.predictor import Prediction, Predictor, refusal

BATCH_CHARACTERS = 400_000
BATCH_ROWS = 4096

Answered = tuple[PairRow, Prediction]


class Scorer:
    """Scores rows a batch at a time, and counts those that get no label."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self._rows = self._failed = 0
        self._first_failure = ""

    def __call__(self, rows: Iterable[PairRow]) -> Iterator[Answered]:
        for batch in _batches(rows):
            answers = iter(self.predictor.predict((r.premise, r.hypothesis) for r in batch if not r.problem))
            for row in batch:
                found = refusal(row.problem) if row.problem else next(answers)
                self._rows += 1
                if found.error:
                    self._failed += 1
                    self._first_failure = self._first_failure or f"line {row.line}: {found.error}"
                yield row, found

    @property
    def failures(self) -> str | None:
        """How many rows got no label so far, and why the first did not."""
        share = f"{self._failed:,} of {self._rows:,} rows"
        return f"{share} got no label. The first is {self._first_failure}." if self._failed else None


def _batches(rows: Iterable[PairRow]) -> Iterator[list[PairRow]]:
    batch, characters = [], 0
    for row in rows:
        batch.append(row)
        characters += len(row.premise) + len(row.hypothesis)
        if len(batch) == BATCH_ROWS or characters >= BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    yield batch


@dataclass(frozen=True)
class Layout:
    """What is written of each row."""

    labels: Sequence[str]
    keep: Sequence[str] = ()
    """Columns of the input to copy."""
    alignments: bool = False

    def write_jsonl(self, scored: Iterable[Answered], stream: TextIO) -> None:
        """JSON's own escapes keep every record on one line, and control codes away from a terminal."""
        for row, prediction in scored:
            stream.write(json.dumps(self._record(row, prediction)) + "\n")

    def write_csv(
        self, scored: Iterable[Answered], stream: TextIO, shown: Callable[[str], str] = str
    ) -> None:
        write = row_writer(stream, shown)
        columns = [*self._columns, *(ALIGNMENTS if self.alignments else ()), *self._kept_as.values()]
        write(columns)
        for row, prediction in scored:
            record = self._record(row, prediction)
            record |= {f"p_{label}": value for label, value in (record["probabilities"] or {}).items()}
            record["unknown_words"] = " ".join(record["unknown_words"])  # no token holds a space
            write(map(record.get, columns))

    @property
    def _columns(self) -> list[str]:
        probabilities = (f"p_{label}" for label in self.labels)
        return ["line", "premise", "hypothesis", "label", *probabilities, "error", "unknown_words"]

    @cached_property
    def _kept_as(self) -> dict[str, str]:
        """A kept column whose name the output uses, as a gold `label` does, becomes `input_label`."""
        taken, names = {*self._columns, "probabilities", *ALIGNMENTS}, {}
        for column in dict.fromkeys(self.keep):
            name = column
            while name in taken or (name != column and name in self.keep):
                name = f"input_{name}"
            taken.add(name)
            names[column] = name
        return names

    def _record(self, row: PairRow, prediction: Prediction) -> dict[str, Any]:
        record: dict[str, Any] = {"line": row.line, "premise": row.premise, "hypothesis": row.hypothesis}
        record |= pair_record(prediction, self.alignments)
        return record | {name: row.kept[column] for column, name in self._kept_as.items()}
