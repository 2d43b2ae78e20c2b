"""An exported model's accuracy on labelled pairs, by the report's own statistics."""

from dataclasses import dataclass

import numpy as np

from maxcosine.corpus.labels import ENTAILMENT, NON_ENTAILMENT, gold_numbers, is_binary, usual_names
from maxcosine.corpus.pairs import LabelledPairs
from maxcosine.corpus.tokenised import NOT_ENTAILMENT
from maxcosine.evaluation.classes import ClassFigures, confusion, per_class
from maxcosine.evaluation.statistics import accuracy_interval
from maxcosine.export.files import Scorer


@dataclass(frozen=True)
class Assessment:
    pairs: int
    skipped: int
    accuracy: float
    """In percent, as are the interval and the figures per class."""
    interval: tuple[float, float]
    """95%, allowing for pairs that share a premise."""
    per_class: dict[str, ClassFigures]
    confusion: dict[str, dict[str, int]]
    """Counts by gold label, then by predicted label."""
    binary: bool
    """Whether every label but entailment, gold or predicted, counted as non-entailment."""


def assess(scorer: Scorer, pairs: LabelledPairs, binary: bool = False) -> Assessment:
    """A set that says non-entailment is scored as two classes, whether or not `binary` asks for it."""
    labels = scorer.predictor.labels
    binary = is_binary(pairs.first_seen, labels, binary)
    numbers = gold_numbers(pairs.first_seen, labels, binary)
    gold = np.array([numbers[str(row.label)] for row in pairs.rows])
    predicted = np.array([labels.index(found.label) for _, found in scorer(pairs.rows) if found])
    if binary:
        others = np.array([name != ENTAILMENT for name in usual_names(labels).values()], int)
        gold, predicted = (gold == NOT_ENTAILMENT).astype(int), others[predicted]
        labels = ENTAILMENT, NON_ENTAILMENT
    premises: dict[str, int] = {}
    groups = np.array([premises.setdefault(row.premise, len(premises)) for row in pairs.rows])
    counts = confusion(gold, predicted, len(labels))
    return Assessment(
        pairs=len(gold),
        skipped=sum(skipped.count for skipped in pairs.skipped.values()),
        accuracy=100 * float((gold == predicted).mean()),
        interval=accuracy_interval(gold == predicted, groups),
        per_class=per_class(counts, labels),
        confusion={
            label: dict(zip(labels, row, strict=True))
            for label, row in zip(labels, counts.tolist(), strict=True)
        },
        binary=binary,
    )
