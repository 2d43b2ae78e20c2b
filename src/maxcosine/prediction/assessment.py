"""An exported model's accuracy on labelled pairs, by the report's own statistics."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from maxcosine.corpus.labels import ENTAILMENT, NON_ENTAILMENT, gold_numbers, usual_names
from maxcosine.corpus.pairs import LabelledPairs
from maxcosine.corpus.tokenised import NOT_ENTAILMENT
from maxcosine.prediction.accuracy import ClassFigures, accuracy_interval, confusion_counts, per_class

NO_ANSWER = "(no label)"


@dataclass(frozen=True)
class Assessment:
    pairs: int
    skipped: int
    unanswered: int
    """How many of the `pairs` got no label, such as those in another language. Each is a miss."""
    accuracy: float
    """In percent, as are the interval and the figures per class."""
    interval: tuple[float, float]
    """95%, allowing for pairs that share a premise."""
    per_class: dict[str, ClassFigures]
    confusion: dict[str, dict[str, int]]
    """Counts by gold label, then by predicted label. `NO_ANSWER` is among the latter if it occurs."""
    binary: bool
    """Whether every label but entailment, gold or predicted, counted as non-entailment."""


def assess(
    labels: tuple[str, ...], found: Iterable[str | None], pairs: LabelledPairs, binary: bool | None = None
) -> Assessment:
    """Scores the label that a model with these `labels` has `found` for each pair.

    Unless `binary` says whether to score two classes, the labels of `pairs` decide.
    """
    binary = pairs.is_binary(labels, binary)
    numbers = gold_numbers(pairs.first_seen, labels, binary)
    gold = np.array([numbers[str(row.label)] for row in pairs.rows])
    classes: dict[str | None, int] = {label: number for number, label in enumerate(labels)}
    if binary:
        classes = {label: int(name != ENTAILMENT) for label, name in usual_names(labels).items()}
        gold, labels = (gold == NOT_ENTAILMENT).astype(int), (ENTAILMENT, NON_ENTAILMENT)
    predicted = np.array([classes.get(label, len(labels)) for label in found])
    unanswered = int((predicted == len(labels)).sum())
    answers = (*labels, NO_ANSWER) if unanswered else labels
    premises: dict[str, int] = {}
    groups = np.array([premises.setdefault(row.premise, len(premises)) for row in pairs.rows])
    counts = confusion_counts(gold, predicted, len(answers))
    figures = per_class(counts, answers)
    return Assessment(
        pairs=len(gold),
        skipped=sum(skipped.count for skipped in pairs.skipped.values()),
        unanswered=unanswered,
        accuracy=100 * float((gold == predicted).mean()),
        interval=accuracy_interval(gold == predicted, groups),
        per_class={label: figures[label] for label in labels},
        confusion={
            label: dict(zip(answers, counts[row].tolist(), strict=True)) for row, label in enumerate(labels)
        },
        binary=binary,
    )
