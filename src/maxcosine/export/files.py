"""A file of pairs in, a record for each row out, in constant memory."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TextIO

from maxcosine.corpus.pairs import Row
from maxcosine.export.predictor import Prediction, Predictor

BATCH_CHARACTERS = 200_000
BATCH_ROWS = 4096
DIGITS = 6
"""About what float32 holds. More would only show rounding that depends on a pair's place in its batch."""

Scored = tuple[Row, Prediction | None]
"""The prediction is None if the row has a problem."""


def score(predictor: Predictor, rows: Iterable[Row]) -> Iterator[Scored]:
    for batch in _batches(rows):
        predictions = iter(
            predictor.predict((row.premise, row.hypothesis) for row in batch if not row.problem)
        )
        yield from ((row, None if row.problem else next(predictions)) for row in batch)


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch, characters = [], 0
    for row in rows:
        batch.append(row)
        characters += len(row.premise) + len(row.hypothesis)
        if len(batch) == BATCH_ROWS or characters >= BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    yield batch


def _rounded(prediction: Prediction) -> dict[str, float]:
    return {label: round(probability, DIGITS) for label, probability in prediction.probabilities.items()}


def pair_record(prediction: Prediction) -> dict[str, Any]:
    """All of one prediction, as JSON values."""
    forward, backward = (
        [{"word": word, "match": match, "cosine": round(cosine, DIGITS)} for word, match, cosine in matches]
        for matches in (prediction.alignment, prediction.premise_alignment)
    )
    verdict = {"label": prediction.label, "probabilities": _rounded(prediction)}
    return verdict | {"alignment": forward, "premise_alignment": backward}


def write_jsonl(scored: Iterable[Scored], stream: TextIO) -> None:
    """JSON's own escapes keep every record on one line, and control codes away from a terminal."""
    for row, prediction in scored:
        record: dict[str, Any] = {"line": row.line, "premise": row.premise, "hypothesis": row.hypothesis}
        if prediction:
            record |= {"label": prediction.label, "probabilities": _rounded(prediction)}
        else:
            record |= {"label": None, "probabilities": None, "error": row.problem}
        stream.write(json.dumps(record) + "\n")


def write_csv(
    scored: Iterable[Scored], labels: Sequence[str], stream: TextIO, shown: Callable[[str], str] = str
) -> None:
    """All text is quoted, so that a spreadsheet that splits at semicolons cannot start a cell inside it."""
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")

    def write(*cells: str | float | None) -> None:
        writer.writerow(shown(_inert(cell)) if isinstance(cell, str) else cell for cell in cells)

    write("line", "premise", "hypothesis", "label", *(f"p_{label}" for label in labels), "error")
    for row, prediction in scored:
        verdict = (
            (prediction.label, *_rounded(prediction).values()) if prediction else [None] * (1 + len(labels))
        )
        write(row.line, row.premise, row.hypothesis, *verdict, row.problem)


def _inert(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text
