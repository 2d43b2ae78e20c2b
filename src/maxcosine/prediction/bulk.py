"""A file of pairs in, a record for each row out, in constant memory."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TextIO

from maxcosine.corpus.delimited import row_writer
from maxcosine.corpus.pairs import PairRow
from maxcosine.prediction.answer import ALIGNMENTS
from maxcosine.prediction.predictor import Prediction, Predictor, refusal
from maxcosine.prediction.reading import Reading

BATCH_CHARACTERS = 400_000
BATCH_ROWS = 4096
SEARCHED_CHARACTERS = 20_000_000
"""Of a batch's long premises. Each counts once, as it is embedded once for all the batch's claims."""

Answered = tuple[PairRow, Prediction]


class Scorer:
    """Scores rows a batch at a time, and counts those that get no label."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self._rows = self._failed = 0
        self._first_failure = ""

    def __call__(self, rows: Iterable[PairRow]) -> Iterator[Answered]:
        for batch in _batches(rows, self.predictor.reading):
            answers = self.predictor.stream((r.premise, r.hypothesis) for r in batch if not r.problem)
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


def _batches(rows: Iterable[PairRow], reading: Reading) -> Iterator[list[PairRow]]:
    batch: list[PairRow] = []
    searched: dict[str, str] = {}
    characters = held = 0
    for row in rows:
        if row.premise in searched or reading.searches(row.premise):
            held += 0 if row.premise in searched else len(row.premise)
            row = row._replace(premise=searched.setdefault(row.premise, row.premise))  # one copy for all
        else:
            characters += len(row.premise)
        batch.append(row)
        characters += len(row.hypothesis)
        if len(batch) == BATCH_ROWS or characters >= BATCH_CHARACTERS or held >= SEARCHED_CHARACTERS:
            yield batch
            batch, searched, characters, held = [], {}, 0, 0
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
            record["evidence"] = record["evidence"] or None
            write(map(record.get, columns))

    @property
    def _columns(self) -> list[str]:
        probabilities = (f"p_{label}" for label in self.labels)
        return [
            "line",
            "premise",
            "hypothesis",
            "label",
            *probabilities,
            "error",
            "unknown_words",
            "evidence",
        ]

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
        record |= prediction.to_dict(self.alignments)
        return record | {name: row.kept[column] for column, name in self._kept_as.items()}
