"""The report's files for programs: results.csv, and what DVC shows and plots."""

import math
import statistics
from dataclasses import asdict

import numpy as np
import pandas as pd

from maxcosine.evaluation.diagnostics import accuracy_by_size, calibration
from maxcosine.members.record import Record
from maxcosine.prediction.accuracy import accuracy_interval
from maxcosine.records.arms import shown
from maxcosine.report.experiment import Experiment
from maxcosine.report.tabular import Row

MOST_PLOTTED_PAIRS = 20_000


def results_table(experiment: Experiment) -> pd.DataFrame:
    """A row for each member and each ensemble. What diverged has a row too, with no accuracies."""
    results, rows = experiment.results, []
    splits, ensembles = results.splits, {(e.arm, e.dropout): e for e in results.ensembles}
    cells = [(arm, [member.run for member in cell]) for arm in results.arms for cell in arm.cells]
    for arm, runs in cells:
        ensemble = ensembles.get((arm, runs[0].member.dropout))
        values = {key: shown(value) for key, value in arm.values.items()}
        for run in runs:
            rows.append(values | _cost([run]) | {"seed": run.member.seed, "epochs": len(run.history)})
            if ensemble and run in ensemble.runs:
                rows[-1]["best_epoch"] = run.best_epoch
                for split in splits:
                    correct = ensemble.member_correct(split)[ensemble.runs.index(run)]
                    interval = accuracy_interval(correct, experiment.groups(split))
                    rows[-1] |= _ends(split, 100 * float(correct.mean()), *interval)
        rows.append(values | _cost(runs) | {"seed": "ensemble"})
        for split, scores in experiment.scores.items():
            if ensemble:
                rows[-1] |= _ends(split, scores.of(ensemble).percent, *scores.of(ensemble).interval())
    columns = ["model", *results.keys, "dropout", "seed", *(f"{split}_accuracy" for split in splits)]
    columns += [f"{split}_{end}" for split in splits for end in ("low", "high")]
    columns += ["members", "diverged", "best_epoch", "epochs", "parameters", "train_seconds"]
    return pd.DataFrame(rows, columns=[*columns, "pairs_per_second"], dtype=object)


def metrics(experiment: Experiment) -> Row:
    """The ensemble that is best on dev, and then each arm's own best."""
    results, best = experiment.results, experiment.results.best
    accuracies = {f"{split}_accuracy": round(best.accuracy(split), 2) for split in results.splits}
    return {
        "best": {"model": best.model, **best.arm.values, "dropout": best.dropout, **accuracies},
        "diverged": len(results.diverged),
        **{s: {e.arm.name: round(e.accuracy(s), 2) for e in results.leaders} for s in ("dev", "test")},
    }


def costs(experiment: Experiment) -> pd.DataFrame:
    """Each arm's single members: their test accuracy, their size and their speed."""
    return pd.DataFrame(
        {"model": arm.name, "test_accuracy": ensemble.single_accuracy("test")}
        | {"parameters": ensemble.runs[0].parameters}
        | {"pairs_per_second": statistics.median(run.pairs_per_second for run in ensemble.runs)}
        for arm, ensemble in experiment.results.chosen.items()
    )


def plots(experiment: Experiment) -> dict[str, pd.DataFrame]:
    """By file name. All but `models` are about the ensemble that is best on dev."""
    best, labels = experiment.results.best, np.array(experiment.results.labels, object)
    epochs = min(len(run.history) for run in best.runs)
    history = pd.DataFrame(asdict(epoch) for run in best.runs for epoch in run.history[:epochs])
    sizes, bins = accuracy_by_size(best, "test"), calibration(best, "test", experiment.groups("test"))
    actual, predicted = labels[best.gold["test"]], labels[best.probabilities("test").argmax(axis=-1)]
    pairs = pd.DataFrame({"actual": actual, "predicted": predicted})[best.answered("test")]
    return {
        "learning_curves": history.groupby("epoch")[["dev_accuracy", "train_loss", "dev_loss"]]
        .mean()
        .reset_index(),
        "ensemble_size": pd.DataFrame(enumerate(sizes, 1), columns=["members", "test_accuracy"]),
        "calibration": pd.DataFrame({"confidence": b.mean, "accuracy": b.accuracy} for b in bins),
        "confusion": pairs[:: math.ceil(len(actual) / MOST_PLOTTED_PAIRS)],
        "models": costs(experiment),
    }


def _ends(split: str, percent: float, low: float, high: float) -> Row:
    return {f"{split}_accuracy": percent, f"{split}_low": low, f"{split}_high": high}


def _cost(runs: list[Record]) -> Row:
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
