"""Arguments and options that several commands share."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maxcosine.cli.terminal import note
from maxcosine.errors import InputError
from maxcosine.paths import model_folder

if TYPE_CHECKING:
    from maxcosine.config.params import Columns
    from maxcosine.corpus.pairs import LabelledPairs

ModelFolder = Annotated[
    Path,
    typer.Argument(
        metavar="MODEL", help="english, or an export such as data/demo/model.", parser=model_folder
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
LabelNames = Annotated[
    str | None,
    typer.Option(
        metavar="A,B,C", help="The names of integer labels from 0, or OLD=NEW for each label to rename."
    ),
]
Binary = Annotated[
    bool | None,
    typer.Option(
        "--binary/--no-binary",
        help="Count every label but entailment as non-entailment. By default the file's labels decide.",
    ),
]
ColumnNames = Annotated[
    str | None,
    typer.Option(metavar="P,H[,L]", help="The premise, hypothesis and label columns, by name or number."),
]


def parse_columns(text: str) -> "Columns":
    from maxcosine.config.params import Columns

    names = [name.strip() or None for name in text.split(",")]
    if len(names) not in (2, 3):
        raise InputError(f"--columns takes two or three names, as in left,right,verdict, not {text!r}.")
    return Columns(*names)


def read_labelled(file: Path, model: Path, columns: str | None, labels: str | None) -> "LabelledPairs":
    """The pairs of FILE by these options, or else as `model` read its corpus. Skipped rows are noted."""
    from maxcosine.corpus.layout import find_table
    from maxcosine.corpus.pairs import read_set
    from maxcosine.prediction.folder import Manifest

    manifest = Manifest.load(model)
    named, stated = parse_columns(columns) if columns else None, labels.split(",") if labels else None
    limits = partial(manifest.reading.problem, "premise")
    pairs = read_set(file, find_table(file), named, stated, manifest.columns, manifest.integer_labels, limits)
    for reason, skipped in pairs.skipped.items():
        note(skipped.describe(reason))
    return pairs
