"""`maxcosine report` and `maxcosine compare`, which work from the records of trained members."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from maxcosine.cli.options import AsJson, LabelNames
from maxcosine.cli.terminal import printable
from maxcosine.errors import InputError


def report(
    records: Annotated[
        list[Path],
        typer.Argument(
            metavar="RECORDS...",
            help="Folders of reports, parts of them such as reports/NAME/runs/base, or data/NAME/train of "
            "any project. The first arm is the reference.",
        ),
    ],
    name: Annotated[
        str | None, typer.Option(help="Write reports/NAME. By default, the name in params.yaml.")
    ] = None,
    title: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="What the report calls an arm. Give it once for each, in order."),
    ] = None,
) -> None:
    """Build one report from the records of trained members. Other settings stand side by side."""
    from maxcosine.config.params import FILE, Params
    from maxcosine.paths import Paths
    from maxcosine.records.joining import check_replaceable, find_corpus, load_records
    from maxcosine.records.outputs import summary
    from maxcosine.records.saving import check_name, maker_of

    params = Params.load() if FILE.exists() or not name else Params(name)
    paths = Paths(check_name(name or params.name))
    results = load_records(records, params.ensemble.average)
    results = results.titled(title) if title else results
    results.check_answered()
    check_replaceable(paths.records, results)
    corpus = find_corpus(results, paths, records)

    from maxcosine.report.experiment import Experiment  # matplotlib is slow to import, so mistakes come first
    from maxcosine.report.writing import write

    own = paths.data.resolve(), paths.report.resolve()
    joined = len(records) > 1 or not any(map(records[0].resolve().is_relative_to, own))
    # A report that is only drawn again stays the pipeline's, or the sweep's.
    maker = "report" if joined else maker_of(paths) or "pipeline"
    write(Experiment(paths.name, results, corpus), paths.report, maker)
    if corpus is None:
        print(f"The example mistakes are left out, since {paths.prepare} has no corpus.", file=sys.stderr)
    print(summary(results, paths), end="")


def compare(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="The columns id and prediction, in any order of rows.")
    ],
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A model or an arm. By default, the one that is best on dev."),
    ] = None,
    dropout: Annotated[float | None, typer.Option(help="By default, the one that is best on dev.")] = None,
    split: Annotated[str, typer.Option(help="dev, test or an evaluation set.")] = "test",
    records: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Take our side from a report, not from this project's run."),
    ] = None,
    labels: LabelNames = None,
    as_json: AsJson = False,
) -> None:
    """Test another system's predictions against one of our ensembles, pair by pair."""
    from maxcosine.config.params import Params
    from maxcosine.corpus.preparation import load_sentences
    from maxcosine.evaluation import comparison
    from maxcosine.prediction.accuracy import ALPHA
    from maxcosine.records.joining import find_corpus, load_records
    from maxcosine.records.other_system import read_predictions

    params = Params.load()
    paths = params.paths
    if not (records or paths.ensemble.is_dir()):
        raise InputError(
            f"{paths.data} has no results yet. Run the pipeline, or name a report with --records."
        )
    results = load_records([records or paths.ensemble], params.ensemble.average)
    if split not in results.splits:
        raise InputError(f"There is no split {split}, only {', '.join(results.splits)}.")
    ensemble = results.choose(model or results.best.arm.name, dropout)
    if (corpus := find_corpus(results, paths, split=split)) is None:
        raise InputError(
            f"The ids come from the corpus, and {paths.prepare} has none. Run `dvc repro prepare`."
        )
    rows = corpus.splits[split]
    ids = load_sentences(paths.prepare)["id"][rows.start : rows.stop].to_pylist()
    predicted = read_predictions(file, ids, results, split, labels.split(",") if labels else None)
    found = comparison.compare(predicted, results, ensemble, split)
    if as_json:
        print(json.dumps(asdict(found), indent=2))
        return
    ours, (low, high) = f"{found.model} at dropout {found.dropout}", found.interval
    verdict = "cannot be told from" if found.p >= ALPHA else "is better than" if low > 0 else "is worse than"
    print(printable(f"{file.name} {verdict} {ours} on the {found.pairs:,} pairs of {split}."))
    print(
        f"{found.file_accuracy:.2f}% against {found.ensemble_accuracy:.2f}%: {found.difference:+.2f} points "
        f"(95% interval {low:+.2f} to {high:+.2f}, p = {found.p:.3g})"
    )
    if found.unanswered:
        print(f"The prediction is empty for {found.unanswered:,} of the pairs, and each counts as a miss.")
