"""How a model, an accuracy and a difference appear in every table."""

import statistics

from maxcosine.evaluation.results import Ensemble
from maxcosine.evaluation.scores import Difference
from maxcosine.report.document import Cell, Number, Table
from maxcosine.report.experiment import Experiment

FOOTNOTES = {"†": "†Trained with one seed.", "‡": "‡Without its diverged members, named at the top."}
TWO_SEEDS = "Two seeds say little about the spread over seeds, so p may be too small."


def table(name: str, caption: str, header: list[str], rows: list[list[Cell]]) -> Table:
    """A table without empty columns, whose caption explains the marks in it. Short rows are filled up."""
    text = "".join(cell for cell in (*header, *(row[0] for row in rows)) if isinstance(cell, str))
    notes = [note for mark, note in FOOTNOTES.items() if mark in text]
    filled = [row + [None] * (len(header) - len(row)) for row in rows]
    return Table(name, " ".join([caption, *notes]), header, filled).trimmed()


def mark(ensemble: Ensemble) -> str:
    return "‡" if ensemble.diverged else "†" if len(ensemble.runs) == 1 else ""


def title(ensemble: Ensemble) -> str:
    return ensemble.model + (" ensemble" if len(ensemble.runs) > 1 else " model")


def single(experiment: Experiment, ensemble: Ensemble, split: str) -> Number:
    """The members' mean accuracy, with their deviation and the interval over pairs and seeds."""
    score, each = experiment.scores[split].singles[ensemble], ensemble.member_accuracies(split)
    deviation = statistics.stdev(each) if len(each) > 1 else None
    return Number(score.percent, deviation=deviation, interval=score.interval())


def together(experiment: Experiment, ensemble: Ensemble, split: str) -> Number | None:
    """The ensemble's accuracy, if there is more than one member."""
    score = experiment.scores[split].ensembles.get(ensemble)
    return Number(score.percent, interval=score.interval()) if score else None


def difference(found: Difference) -> tuple[Number, Number]:
    """The effect with its interval, and p."""
    return Number(found.effect, signed=True, interval=(found.low, found.high)), Number(
        found.p, 3, floor=0.001
    )


def cost(ensemble: Ensemble) -> tuple[Number, Number]:
    """One member's parameters, and its seconds of training."""
    seconds = statistics.fmean(run.seconds for run in ensemble.runs)
    return Number(ensemble.runs[0].parameters, 0), Number(
        seconds, 0 if seconds >= 100 else 1 if seconds >= 1 else 2
    )


def speed(ensemble: Ensemble) -> float:
    return statistics.median(run.pairs_per_second for run in ensemble.runs)
