"""`maxcosine predict`."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maxcosine.cli.destination import check_output, open_output
from maxcosine.cli.options import AsJson, ColumnNames, ModelFolder, parse_columns
from maxcosine.cli.terminal import print_table, printable
from maxcosine.errors import InputError

if TYPE_CHECKING:
    from maxcosine.corpus.pairs import Row


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


def command(
    model: ModelFolder,
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="Pairs to label.")] = None,
    premise: Annotated[str | None, typer.Option(metavar="TEXT", help="One pair, in place of FILE.")] = None,
    hypothesis: Annotated[str | None, typer.Option(metavar="TEXT", help="Goes with --premise.")] = None,
    as_json: AsJson = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="By default, standard output.")
    ] = None,
    form: Annotated[
        Format | None, typer.Option("--format", help="By default jsonl, or csv if OUT ends in .csv.")
    ] = None,
    columns: ColumnNames = None,
) -> None:
    """Label one pair, or every row of a file, with an exported model."""
    if file is not None and premise is None and hypothesis is None:
        if as_json and form is Format.CSV:
            raise InputError("Choose one of --json and --format csv.")
        _label_file(model, file, output, _format_of(output, Format.JSONL if as_json else form), columns)
    elif file is None and premise is not None and hypothesis is not None:
        if output or form or columns:
            raise InputError("--output, --format and --columns go with a FILE. For one pair there is --json.")
        _label_pair(model, premise, hypothesis, as_json)
    else:
        raise InputError("Give either a FILE, or both --premise and --hypothesis.")


def _format_of(output: Path | None, chosen: Format | None) -> Format:
    suffix = output.suffix.lower() if output else ""
    if suffix in (".tsv", ".parquet", ".xlsx", ".gz", ".bz2", ".xz", ".zip"):
        raise InputError(f"predict does not write {suffix} files. End {output} in .jsonl or .csv.")
    return chosen or (Format.CSV if suffix == ".csv" else Format.JSONL)


def _label_pair(model: Path, premise: str, hypothesis: str, as_json: bool) -> None:
    from maxcosine.corpus.tokens import sentence_problem

    for role, text in ("premise", premise), ("hypothesis", hypothesis):
        if problem := sentence_problem(text):
            raise InputError(f"The {role} {problem}.")

    from maxcosine.config.catalog import MODELS
    from maxcosine.export.files import pair_record  # torch is slow to import, so mistakes come first
    from maxcosine.export.folder import read_header
    from maxcosine.export.predictor import Predictor

    [found] = Predictor.load(model).predict([(premise, hypothesis)])
    if as_json:
        print(json.dumps(pair_record(found)))
        return
    print(printable(found.label), end="\n\n")
    print_table(["label", "probability"], [[label, f"{p:.3f}"] for label, p in found.probabilities.items()])
    for role, matches in ("hypothesis", found.alignment), ("premise", found.premise_alignment):
        print()
        print_table([role, "match", "cosine"], [[m.word, m.match, f"{m.cosine:.2f}"] for m in matches], 2)
    if (header := read_header(model)) and not MODELS[header["model"]].reads_matches:
        print(f"\nThe model is {header['model']}, so these matches may not explain its label.")


def _label_file(model: Path, file: Path, output: Path | None, form: Format, columns: str | None) -> None:
    from tqdm import tqdm

    from maxcosine.corpus.layout import find_table
    from maxcosine.corpus.pairs import read_rows
    from maxcosine.export.folder import Manifest

    check_output(output, file, model)
    named = parse_columns(columns) if columns else Manifest.load(model).columns
    rows = chain.from_iterable(
        read_rows(file, named, labelled=False, member=member, strict=bool(columns))
        for member in find_table(file)
    )
    first = list(islice(rows, 1))  # a file that cannot be read is refused before torch loads or output starts

    from maxcosine.export.files import score, write_csv, write_jsonl
    from maxcosine.export.predictor import Predictor

    predictor = Predictor.load(model)
    problems: Counter[str] = Counter()
    with open_output(output) as stream:
        quiet = stream.isatty() or not sys.stderr.isatty()
        counted = _counting(chain(first, rows), problems)
        scored = tqdm(score(predictor, counted), unit=" pairs", leave=False, disable=quiet)
        if form is Format.CSV:
            write_csv(scored, predictor.labels, stream, printable if stream.isatty() else str)
        else:
            write_jsonl(scored, stream)
    if failed := problems["failed"]:
        print(
            f"{failed:,} of {problems['all']:,} rows have no label. Their `error` says why.", file=sys.stderr
        )


def _counting(rows: Iterator["Row"], counts: Counter[str]) -> Iterator["Row"]:
    for row in rows:
        counts["all"] += 1
        counts["failed"] += bool(row.problem)
        yield row
