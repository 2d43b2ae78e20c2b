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
        typer.Argument(metavar="RECORDS...", help="Folders of reports, or data/NAME/train of any project."),
    ],
    name: Annotated[
        str | None, typer.Option(help="Write reports/NAME. By default, the name in params.yaml.")
    ] = None,
) -> None:
    """Build one report from the records of trained members, with no training and no weights."""
    from maxcosine.config.params import FILE, Params
    from maxcosine.evaluation.outputs import summary
    from maxcosine.evaluation.records import check_replaceable, find_corpus, load_records
    from maxcosine.evaluation.results import check_name
    from maxcosine.paths import Paths

    params = Params.load() if FILE.exists() or not name else Params(name)
    paths = Paths(check_name(name or params.name))
    results = load_records(records, params.ensemble.average)
    if not results.pairs:
        raise InputError(
            f"{records[0]} is the first release's, and lacks facts. Give the train folder beside it."
        )
    check_replaceable(paths.records, results)
    corpus = find_corpus(results, paths, records)

    from maxcosine.report.experiment import Experiment  # matplotlib is slow to import, so mistakes come first
    from maxcosine.report.report import write

    write(Experiment(paths.name, results, corpus), paths.report)
    if corpus is None:
        print(f"The example mistakes are left out, since {paths.prepare} has no corpus.", file=sys.stderr)
    print(summary(results, paths), end="")


def compare(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="The columns id and prediction, in any order of rows.")
    ],
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, the one that is best on dev.")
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
    from maxcosine.evaluation.records import find_corpus, load_records
    from maxcosine.evaluation.statistics import ALPHA
    from maxcosine.export.gathering import choose

    params = Params.load()
    paths = params.paths
    if not (records or paths.ensemble.is_dir()):
        raise InputError(
            f"{paths.data} has no results yet. Run the pipeline, or name a report with --records."
        )
    results = load_records([records or paths.ensemble], params.ensemble.average)
    if not results.pairs:
        raise InputError(
            "These results are the first release's. Run the pipeline again, which trains nothing."
        )
    if split not in results.splits:
        raise InputError(f"There is no split {split}, only {', '.join(results.splits)}.")
    ensemble = choose(results, model or results.best.model, dropout)
    if (corpus := find_corpus(results, paths, split=split)) is None:
        raise InputError(
            f"The ids come from the corpus, and {paths.prepare} has none. Run `dvc repro prepare`."
        )
    rows = corpus.splits[split]
    ids = load_sentences(paths.prepare)["id"][rows.start : rows.stop].to_pylist()
    predicted = comparison.read_predictions(file, ids, results, split, labels.split(",") if labels else None)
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
