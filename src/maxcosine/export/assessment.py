"""An exported model's accuracy on labelled pairs, by the report's own statistics."""

from dataclasses import dataclass

import numpy as np

from maxcosine.corpus.pairs import Pairs
from maxcosine.errors import InputError
from maxcosine.evaluation.classes import ClassFigures, confusion, per_class
from maxcosine.evaluation.statistics import accuracy_interval
from maxcosine.export.files import score
from maxcosine.export.predictor import Predictor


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


def assess(predictor: Predictor, pairs: Pairs) -> Assessment:
    labels = predictor.labels
    for label, where in pairs.first_seen.items():
        if label not in labels:
            raise InputError(f"{where}: the model has no label {label!r}, only {', '.join(labels)}.")
    gold = np.array([labels.index(str(row.label)) for row in pairs.rows])
    predicted = np.array([labels.index(found.label) for _, found in score(predictor, pairs.rows) if found])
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
    )
