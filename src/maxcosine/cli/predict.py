"""`maxcosine predict`."""

import json
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from maxcosine.cli.options import AsJson, ColumnNames, ModelFolder, parse_columns
from maxcosine.cli.output import Format, check_output, format_of, opened
from maxcosine.cli.terminal import note, print_table, printable
from maxcosine.errors import InputError

if TYPE_CHECKING:
    from maxcosine.prediction.bulk import Answered

MOST_PICTURES = 200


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
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE.svg|html", help="Also draw the sentences and their matches.")
    ] = None,
) -> None:
    """Label one pair, or every row of a file, with an exported model."""
    if picture:
        _check_picture(picture, file, output, model)
    if file is not None and premise is None and hypothesis is None:
        if as_json and form is Format.CSV:
            raise InputError("Choose one of --json and --format csv.")
        output = None if output == Path("-") else output
        form = format_of(output, Format.JSONL if as_json else form)
        _label_file(model, file, output, form, columns, keep or [], alignments, picture)
    elif file is None and premise is not None and hypothesis is not None:
        if output or form or columns or keep:
            raise InputError(
                "--output, --format, --columns and --keep go with a FILE. For one pair there is --json."
            )
        _label_pair(model, premise, hypothesis, as_json, picture)
    else:
        raise InputError("Give either a FILE, or both --premise and --hypothesis.")


def _label_pair(model: Path, premise: str, hypothesis: str, as_json: bool, picture: Path | None) -> None:
    from maxcosine.prediction.folder import Manifest
    from maxcosine.prediction.picture import page, svg
    from maxcosine.prediction.predictor import Predictor

    reading = Manifest.load(model).reading
    for role, text in ("premise", premise), ("hypothesis", hypothesis):
        if problem := reading.problem(role, text):
            raise InputError(f"The {role} {problem}.")
    [found] = Predictor.load(model).predict([(premise, hypothesis)])
    if found.error and not as_json:
        advice = " Check the language, and that spaces part the words." if found.unknown_words else ""
        raise InputError(f"No label: {found.error}.{advice}")
    if picture:
        with opened(picture) as stream:
            as_svg = picture.suffix.lower() == ".svg"
            stream.write(svg(found) if as_svg else page([("", premise, hypothesis, found)]))
    if as_json:
        print(json.dumps(found.to_dict()))
        return
    print(printable(str(found.label)), end="\n\n")
    print_table(["label", "probability"], [[label, f"{p:.3f}"] for label, p in found.probabilities.items()])
    if found.evidence:
        sentences = (f"  {printable(' '.join(sentence.split()))}" for sentence in found.evidence)
        print("\nEvidence:", *sentences, sep="\n")
    for role, matches in ("hypothesis", found.alignment), ("premise", found.premise_alignment):
        print()
        print_table([role, "match", "cosine"], [[m.word, m.match, f"{m.cosine:.2f}"] for m in matches], 2)
    if found.unknown_words:
        print("\nUnknown words:", printable(" ".join(found.unknown_words)))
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
    picture: Path | None,
) -> None:
    from tqdm import tqdm

    from maxcosine.corpus.columns import names_only
    from maxcosine.corpus.layout import find_table
    from maxcosine.corpus.pairs import read_rows
    from maxcosine.prediction.bulk import Layout, Scorer
    from maxcosine.prediction.folder import Manifest
    from maxcosine.prediction.predictor import Predictor

    check_output(output, file, model)
    manifest = Manifest.load(model)
    named = parse_columns(columns) if columns else names_only(manifest.columns)
    limits = partial(manifest.reading.problem, "premise")
    rows = chain.from_iterable(
        read_rows(
            file, named, labelled=False, member=member, strict=bool(columns), keep=keep, premises=limits
        )
        for member in find_table(file)
    )
    first = list(islice(rows, 1))  # a file that cannot be read is refused before any output starts
    scorer = Scorer(Predictor.load(model))
    layout = Layout(scorer.predictor.labels, keep, alignments)
    with opened(output) as stream, opened(picture) if picture else nullcontext() as page:
        quiet = stream.isatty() or not sys.stderr.isatty()
        labelled = scorer(chain(first, rows))
        scored = tqdm(_draw(labelled, page) if page else labelled, unit=" pairs", leave=False, disable=quiet)
        if form is Format.CSV:
            layout.write_csv(scored, stream, printable if stream.isatty() else str)
        else:
            layout.write_jsonl(scored, stream)
    if scorer.failures:
        note(scorer.failures)
    if alignments and (caveat := _caveat(model)):
        note(caveat)


def _check_picture(picture: Path, file: Path | None, output: Path | None, model: Path) -> None:
    if picture.suffix.lower() not in (".svg", ".html", ".htm"):
        raise InputError(f"--picture writes SVG or HTML. End {picture} in .svg or .html.")
    if file and picture.suffix.lower() == ".svg":
        raise InputError(f"An SVG holds one pair. For a FILE, end {picture} in .html.")
    if output and output.resolve() == picture.resolve():
        raise InputError(f"--output and --picture are both {picture}. Give each a file of its own.")
    check_output(picture, file, model)


def _draw(scored: Iterator["Answered"], picture: TextIO) -> Iterator["Answered"]:
    """Pass every row on, and then write a page of the first ones."""
    from maxcosine.prediction.picture import page

    figures, count = [], 0
    for count, (row, prediction) in enumerate(scored, 1):
        if count <= MOST_PICTURES:
            figures.append((f"Line {row.line}", row.premise, row.hypothesis, prediction))
        yield row, prediction
    remark = (
        f"The picture shows the first {MOST_PICTURES} of {count:,} rows." if count > MOST_PICTURES else ""
    )
    picture.write(page(figures, remark))
    if remark:
        note(remark)


def _caveat(model: Path) -> str | None:
    from maxcosine.prediction.folder import Manifest

    manifest = Manifest.load(model)
    name = manifest.model
    return (
        None
        if manifest.traits.alignment
        else f"The model {name} is not known to decide from these matches, so they may not explain a label."
    )
