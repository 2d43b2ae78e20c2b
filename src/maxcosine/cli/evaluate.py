"""`maxcosine evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maxcosine.cli.options import AsJson, Binary, ColumnNames, LabelNames, ModelFolder, read_labelled
from maxcosine.cli.terminal import note, print_table

if TYPE_CHECKING:
    from maxcosine.prediction.assessment import Assessment


def command(
    model: ModelFolder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Labelled pairs, or - for standard input.")],
    as_json: AsJson = False,
    labels: LabelNames = None,
    columns: ColumnNames = None,
    binary: Binary = None,
) -> None:
    """Measure an exported model's accuracy on a labelled file."""
    from maxcosine.prediction.assessment import assess
    from maxcosine.prediction.bulk import Scorer
    from maxcosine.prediction.predictor import Predictor

    pairs = read_labelled(file, model, columns, labels)
    scorer = Scorer(Predictor.load(model))
    found = (prediction.label for _, prediction in scorer(pairs.rows))
    assessment = assess(scorer.predictor.labels, found, pairs, binary)
    if assessment.binary:
        note("Scored as two classes: every label but entailment counts as non-entailment.")
    if scorer.failures:
        note(f"{scorer.failures} Each counts as a miss.")
    if as_json:
        print(json.dumps(asdict(assessment), indent=2))
    else:
        _show(assessment)


def _show(result: "Assessment") -> None:
    low, high = result.interval
    pairs = "1 pair" if result.pairs == 1 else f"{result.pairs:,} pairs"
    print(f"accuracy {result.accuracy:.2f}% on {pairs} (95% interval {low:.2f} to {high:.2f})\n")
    rows = []
    for label, each in result.per_class.items():
        figures = (
            "-" if value is None else f"{value:.2f}" for value in (each.precision, each.recall, each.f1)
        )
        rows.append([label, f"{each.pairs:,}", *figures])
    print_table(["label", "pairs", "precision", "recall", "F1"], rows)
