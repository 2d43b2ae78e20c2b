"""The report's files for programs: results.csv, and the metrics and plots that DVC reads."""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby
from statistics import fmean

from maxcosine.evaluation.contrasts import best_ensemble
from maxcosine.evaluation.diagnostics import accuracy_by_size, calibration
from maxcosine.evaluation.results import Ensemble
from maxcosine.evaluation.statistics import accuracy_interval
from maxcosine.report.experiment import Experiment
from maxcosine.report.formats import spreadsheet
from maxcosine.report.sections.models import points
from maxcosine.training.run import Run

Record = dict[str, spreadsheet.Value]
MOST_PLOTTED_PAIRS = 20_000


def results(experiment: Experiment) -> str:
    """A row for each member and each ensemble. What diverged has a row too, with no accuracies."""
    splits = experiment.results.splits
    header = ["model", "dropout", "seed", *(f"{split}_accuracy" for split in splits)]
    header += [f"{split}_{end}" for split in splits for end in ("low", "high")]
    header += [
        "members",
        "diverged",
        "best_epoch",
        "epochs",
        "parameters",
        "train_seconds",
        "pairs_per_second",
    ]
    return spreadsheet.rows(header, ([record.get(key) for key in header] for record in _records(experiment)))


def _records(experiment: Experiment) -> Iterator[Record]:
    splits = experiment.results.splits
    ensembles = {(ensemble.model, ensemble.dropout): ensemble for ensemble in experiment.results.ensembles}
    for cell, group in groupby(experiment.results.runs, lambda run: (run.model, run.member.dropout)):
        runs, ensemble = list(group), ensembles.get(cell)
        for run in runs:
            record = _cost([run]) | {"seed": run.member.seed, "epochs": len(run.history)}
            if ensemble and run in ensemble.runs:
                record["best_epoch"] = run.best_epoch
                for split in splits:
                    correct = ensemble.member_correct(split)[ensemble.runs.index(run)]
                    interval = accuracy_interval(correct, experiment.groups[split])
                    record |= _accuracy(split, 100 * float(correct.mean()), *interval)
            yield record
        record = _cost(runs) | {"seed": "ensemble"}
        if ensemble:
            for split in splits:
                score = experiment.score(ensemble, split)
                record |= _accuracy(split, score.percent, *score.interval())
        yield record


def _accuracy(split: str, percent: float, low: float, high: float) -> Record:
    return {f"{split}_accuracy": percent, f"{split}_low": low, f"{split}_high": high}


def _cost(runs: list[Run]) -> Record:
    """What these members cost together."""
    kept = [run for run in runs if run.diverged is None]
    return {
        "model": runs[0].model,
        "dropout": runs[0].member.dropout,
        "members": len(kept),
        "diverged": len(runs) - len(kept),
        "parameters": sum(run.parameters for run in kept) or None,
        "train_seconds": sum(run.seconds for run in runs),
        "pairs_per_second": round(1 / sum(1 / run.pairs_per_second for run in kept)) if kept else None,
    }


def metrics(experiment: Experiment) -> str:
    """The ensemble that is best on dev, and the test accuracy of each model's best ensemble on dev."""
    found, best = experiment.results, experiment.results.best
    accuracies = {f"{split}_accuracy": round(best.accuracy(split), 2) for split in found.splits}
    leaders = filter(None, (best_ensemble(found.ensembles, model) for model in experiment.params.grid.models))
    content = {
        "best": {"model": best.model, "dropout": best.dropout, **accuracies},
        "diverged": len(found.diverged),
        "test": {ensemble.model: round(ensemble.accuracy("test"), 2) for ensemble in leaders},
    }
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def plots(experiment: Experiment) -> dict[str, str]:
    """CSV by file name. All but `models` are about the ensemble that is best on dev."""
    best, labels = experiment.results.best, experiment.results.labels
    bins = calibration(best, "test", experiment.groups["test"])
    pairs = list(zip(best.gold["test"], best.probabilities("test").argmax(axis=-1), strict=True))
    pairs = pairs[:: math.ceil(len(pairs) / MOST_PLOTTED_PAIRS)]
    return {
        "learning_curves": spreadsheet.records(list(_mean_history(best))),
        "ensemble_size": spreadsheet.rows(
            ["members", "test_accuracy"], enumerate(accuracy_by_size(best, "test"), 1)
        ),
        "calibration": spreadsheet.rows(["confidence", "accuracy"], [(b.mean, b.accuracy) for b in bins]),
        "confusion": spreadsheet.rows(["actual", "predicted"], [(labels[a], labels[b]) for a, b in pairs]),
        "models": spreadsheet.records([asdict(point) for point in points(experiment)]),
    }


def _mean_history(ensemble: Ensemble) -> Iterator[Record]:
    """The members' mean, for as long as all of them trained."""
    for epochs in zip(*(run.history for run in ensemble.runs), strict=False):
        means = {k: fmean(getattr(e, k) for e in epochs) for k in ("dev_accuracy", "train_loss", "dev_loss")}
        yield {"epoch": epochs[0].epoch, **means}
