"""Tests another system's predictions against one of our ensembles, pair by pair."""

from dataclasses import dataclass

import numpy as np

from maxcosine.evaluation.scores import Scores
from maxcosine.records.other_system import NO_ANSWER
from maxcosine.records.results import Ensemble, Results, is_right


@dataclass(frozen=True)
class Comparison:
    """Accuracies are in percent. The difference is the file's accuracy minus the ensemble's, in points."""

    difference: float
    interval: tuple[float, float]
    p: float
    file_accuracy: float
    ensemble_accuracy: float
    pairs: int
    model: str
    dropout: float
    unanswered: int
    """How many pairs have an empty prediction. Each counts as a miss."""


def compare(predicted: np.ndarray, results: Results, ensemble: Ensemble, split: str) -> Comparison:
    """The other system's answers are taken as given, so only our side varies with the seed."""
    scores = Scores(results, split, results.pairs[split].arrays["premise"])
    answered = predicted != NO_ANSWER
    theirs, ours = scores.fixed(answered & is_right(predicted, results.gold[split])), scores.of(ensemble)
    found = (theirs - ours).difference()
    accuracies = theirs.percent, ours.percent
    return Comparison(
        found.effect,
        (found.low, found.high),
        found.p,
        *accuracies,
        len(predicted),
        ensemble.arm.name,
        ensemble.dropout,
        int((~answered).sum()),
    )
