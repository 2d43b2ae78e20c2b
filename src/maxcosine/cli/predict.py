"""`maxcosine predict`."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, TextIO

import typer

from maxcosine.cli.options import AsJson, ColumnNames, ModelFolder, parse_columns
from maxcosine.cli.terminal import note, print_table, printable
from maxcosine.errors import InputError


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


def command(
    model: ModelFolder,
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="Pairs to label, or - for standard input.")
    ] = None,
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
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column of FILE. May be repeated.")
    ] = None,
    alignments: Annotated[bool, typer.Option("--alignments", help="Write each row's matches too.")] = False,
) -> None:
    """Label one pair, or every row of a file, with an exported model."""
    if file is not None and premise is None and hypothesis is None:
        if as_json and form is Format.CSV:
            raise InputError("Choose one of --json and --format csv.")
        output = None if output == Path("-") else output
        form = _format_of(output, Format.JSONL if as_json else form)
        _label_file(model, file, output, form, columns, keep or [], alignments)
    elif file is None and premise is not None and hypothesis is not None:
        if output or form or columns or keep:
            raise InputError(
                "--output, --format, --columns and --keep go with a FILE. For one pair there is --json."
            )
        _label_pair(model, premise, hypothesis, as_json)
    else:
        raise InputError("Give either a FILE, or both --premise and --hypothesis.")


def _label_pair(model: Path, premise: str, hypothesis: str, as_json: bool) -> None:
    from maxcosine.corpus.tokens import sentence_problem
    from maxcosine.export.predictor import Predictor, pair_record

    for role, text in ("premise", premise), ("hypothesis", hypothesis):
        if problem := sentence_problem(text):
            raise InputError(f"The {role} {problem}.")
    [found] = Predictor.load(model).predict([(premise, hypothesis)])
    if as_json:
        print(json.dumps(pair_record(found)))
        return
    if found.label is None:
        raise InputError(f"No label: {found.error}. Check the language, and that spaces part the words.")
    print(printable(found.label), end="\n\n")
    print_table(["label", "probability"], [[label, f"{p:.3f}"] for label, p in found.probabilities.items()])
    for role, matches in ("hypothesis", found.alignment), ("premise", found.premise_alignment):
        print()
        print_table([role, "match", "cosine"], [[m.word, m.match, f"{m.cosine:.2f}"] for m in matches], 2)
    if found.unknown_words:
        print("\nUnknown words, which take their neighbours' mean:", printable(" ".join(found.unknown_words)))
    if caveat := _caveat(model):
        print(f"\n{caveat}")


def _label_file(
    model: Path,
    file: Path,
    output: Path | None,
    form: Format,
    columns: str | None,
    keep: list[str],
    alignments: bool,
) -> None:
    from tqdm import tqdm

    from maxcosine.corpus.columns import names_only
    from maxcosine.corpus.layout import find_table
    from maxcosine.corpus.pairs import read_rows
    from maxcosine.export.files import Layout, Scorer
    from maxcosine.export.folder import Manifest
    from maxcosine.export.predictor import Predictor

    _check_output(output, file, model)
    named = parse_columns(columns) if columns else names_only(Manifest.load(model).columns)
    rows = chain.from_iterable(
        read_rows(file, named, labelled=False, member=member, strict=bool(columns), keep=keep)
        for member in find_table(file)
    )
    first = list(islice(rows, 1))  # a file that cannot be read is refused before any output starts
    scorer = Scorer(Predictor.load(model))
    layout = Layout(scorer.predictor.labels, keep, alignments)
    with _opened(output) as stream:
        quiet = stream.isatty() or not sys.stderr.isatty()
        scored = tqdm(scorer(chain(first, rows)), unit=" pairs", leave=False, disable=quiet)
        if form is Format.CSV:
            layout.write_csv(scored, stream, printable if stream.isatty() else str)
        else:
            layout.write_jsonl(scored, stream)
    if scorer.failures:
        note(scorer.failures)
    if alignments and (caveat := _caveat(model)):
        note(caveat)


def _caveat(model: Path) -> str | None:
    from maxcosine.export.folder import Manifest

    manifest = Manifest.load(model)
    name = manifest.model
    return (
        None
        if manifest.traits.alignment
        else f"The model {name} is not known to decide from these matches, so they may not explain a label."
    )


def _format_of(output: Path | None, chosen: Format | None) -> Format:
    suffix = output.suffix.lower() if output else ""
    if suffix in (".tsv", ".parquet", ".xlsx", ".gz", ".bz2", ".xz", ".zip"):
        raise InputError(f"predict does not write {suffix} files. End {output} in .jsonl or .csv.")
    return chosen or (Format.CSV if suffix == ".csv" else Format.JSONL)


def _check_output(output: Path | None, file: Path, model: Path) -> None:
    from maxcosine.sources.archives import STANDARD_INPUT, locate

    if output is None or not output.exists():
        return
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file to write.")
    source = Path("/dev/stdin") if file == STANDARD_INPUT else locate(file)[0]
    exported = (path for path in model.glob("*") if path.suffix in (".json", ".safetensors", ".onnx", ".md"))
    inputs = [source, *source.rglob("*"), *exported]
    if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is an input of this command. Write to another file.")


@contextmanager
def _opened(output: Path | None) -> Iterator[TextIO]:
    """Standard output, or a file that appears whole or not at all."""
    from maxcosine.storage import atomic

    if output is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield sys.stdout
        return
    device = output.exists() and not output.is_file()  # a pipe or /dev/null is written to, never replaced
    with (
        nullcontext(output) if device else atomic(output.resolve()) as path,
        path.open("w", encoding="utf-8", newline="") as stream,
    ):
        yield stream
