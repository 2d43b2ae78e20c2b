"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maxcosine.errors import InputError

if TYPE_CHECKING:
    from maxcosine.config.params import Columns

ModelFolder = Annotated[Path, typer.Argument(metavar="MODEL", help="An export, such as data/demo/model.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
LabelNames = Annotated[
    str | None,
    typer.Option(
        metavar="A,B,C", help="The names of integer labels from 0, or OLD=NEW for each label to rename."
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
