"""`maxcosine check pairs` and `check vectors`: read a file as the pipeline would."""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from maxcosine.cli.options import ColumnNames, LabelNames, parse_columns
from maxcosine.errors import InputError

if TYPE_CHECKING:
    from maxcosine.corpus.pairs import LabelledPairs


def pairs(
    file: Annotated[Path, typer.Argument(help="A file of pairs, or an archive or folder of splits.")],
    labels: LabelNames = None,
    columns: ColumnNames = None,
) -> None:
    """Count a file's usable pairs, labels and skipped rows, as JSON."""
    from maxcosine.config.params import Columns, CorpusParams
    from maxcosine.corpus.preparation import read_corpus, task_labels

    named = parse_columns(columns) if columns else Columns()
    splits = read_corpus(file, CorpusParams(named, tuple(labels.split(",")) if labels else None))
    if len(splits) > 1 and "train" in splits:  # a lone file may be an evaluation set, with any labels
        task_labels(splits)
    counts = {name: _counts(found) for name, found in splits.items()}
    print(json.dumps(counts["train"] if list(counts) == ["train"] else _totals(counts), indent=2))


def _counts(pairs: "LabelledPairs") -> dict[str, Any]:
    return {
        "pairs": len(pairs.rows),
        **({"taught": sum(bool(row.soft) for row in pairs.rows)} if pairs.taught else {}),
        "labels": pairs.labels,
        "skipped": sum(skipped.count for skipped in pairs.skipped.values()),
        "reasons": {reason: asdict(skipped) for reason, skipped in pairs.skipped.items()},
    }


def _totals(splits: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {
        "pairs": sum(split["pairs"] for split in splits.values()),
        "labels": sum((Counter(split["labels"]) for split in splits.values()), Counter()),
        "skipped": sum(split["skipped"] for split in splits.values()),
        "splits": splits,
    }


def vectors(
    file: Annotated[
        Path,
        typer.Argument(
            help="GloVe text, word2vec text or binary, or fastText .vec; may be zipped or gzipped."
        ),
    ],
    word: Annotated[str | None, typer.Option(help="Also print this word's vector.")] = None,
) -> None:
    """Check every vector in a file, and print its number of distinct words and its width as JSON."""
    from maxcosine.vectors.readers import read_vectors, spelling_advice

    summary: dict[str, int | list[float]] = {}
    found = None
    for words, (spelling, vector) in enumerate(read_vectors(file, lambda _: True), 1):
        summary.update(words=words, dim=len(vector))
        if spelling == word:
            found = vector
    if word is not None:
        if found is None:
            raise InputError(
                f"{word!r} is not among the {summary['words']:,} words of {file}. {spelling_advice(file)}"
            )
        summary["vector"] = [float(str(value)) for value in found]  # 0.1, not 0.10000000149011612
    typer.echo(json.dumps(summary))
