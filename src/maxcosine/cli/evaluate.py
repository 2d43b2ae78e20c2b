"""`maxcosine evaluate`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maxcosine.cli.options import AsJson, ColumnNames, LabelNames, ModelFolder, parse_columns
from maxcosine.cli.terminal import print_table, printable

if TYPE_CHECKING:
    from maxcosine.export.assessment import Assessment


def command(
    model: ModelFolder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Labelled pairs.")],
    as_json: AsJson = False,
    labels: LabelNames = None,
    columns: ColumnNames = None,
) -> None:
    """Measure an exported model's accuracy on a labelled file."""
    from maxcosine.corpus.layout import find_table
    from maxcosine.corpus.pairs import read_pairs
    from maxcosine.export.folder import Manifest

    manifest = Manifest.load(model)
    named = parse_columns(columns) if columns else manifest.columns
    order = labels.split(",") if labels else manifest.integer_labels
    pairs = read_pairs(file, named, order, find_table(file), strict=bool(columns))
    if order and not labels:
        _warn(f"Any integer labels are read as in training: {','.join(order)}. --labels sets another order.")
    for reason, skipped in pairs.skipped.items():
        _warn(skipped.describe(reason))

    from maxcosine.export.assessment import assess  # torch is slow to import, so mistakes come first
    from maxcosine.export.predictor import Predictor

    assessment = assess(Predictor.load(model), pairs)
    if as_json:
        print(json.dumps(asdict(assessment), indent=2))
    else:
        _show(assessment)


def _warn(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _show(result: "Assessment") -> None:
    from maxcosine.report.document import counted

    low, high = result.interval
    pairs = counted(result.pairs, "pair")
    print(f"accuracy {result.accuracy:.2f}% on {pairs} (95% interval {low:.2f} to {high:.2f})\n")
    rows = []
    for label, each in result.per_class.items():
        figures = (
            "-" if value is None else f"{value:.2f}" for value in (each.precision, each.recall, each.f1)
        )
        rows.append([label, f"{each.pairs:,}", *figures])
    print_table(["label", "pairs", "precision", "recall", "F1"], rows)
