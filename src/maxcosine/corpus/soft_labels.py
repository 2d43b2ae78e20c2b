"""Soft labels: a model's probability for each label, in the columns `p_<label>`."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress

from maxcosine.corpus.labels import label_name, usual_names
from maxcosine.corpus.tokens import normalise
from maxcosine.errors import InputError

SLACK = 0.02
"""How far from 1 a row's probabilities may add up. Three that are rounded to two decimals stay within it."""


def are_about(columns: Iterable[str], gold: Iterable[str], renamed: Mapping[str, str]) -> bool:
    """Whether these columns are named for a file's `gold` labels, as `p_id` and `p_value` are not."""

    def usual(labels: Iterable[str]) -> set[str]:
        names = set()
        for label in labels:
            with suppress(InputError):
                names.add(label_name(label, renamed, ""))
        return set(usual_names(names).values())

    return not usual(column[2:] for column in columns).isdisjoint(usual(gold))


def column_labels(columns: Iterable[str], renamed: Mapping[str, str], file: str) -> dict[str, str]:
    """The label of each column."""
    labels = {column: label_name(column[2:], renamed, f"{file}, column {column}") for column in columns}
    if len(set(usual_names(labels.values()).values())) < len(labels):
        raise InputError(f"{file}: two of the columns {', '.join(labels)} are for the same label.")
    return labels


def probabilities(cells: Mapping[str, str], labels: Mapping[str, str], where: str) -> dict[str, float]:
    """One row's probability for each label. They add up to 1."""
    found = {}
    for column, cell in cells.items():
        try:
            value = float(normalise(cell).replace(",", "."))
        except ValueError:
            value = math.nan
        if not 0 <= value <= 1:
            raise InputError(
                f"{where}: {column} is {cell[:40]!r}, but a soft label is a probability from 0 to 1. "
                "If the column is something else, rename it."
            )
        found[labels[column]] = value
    total = math.fsum(found.values())
    if abs(total - 1) > SLACK:
        raise InputError(f"{where}: {', '.join(cells)} add up to {total:.3g}, not 1.")
    return {label: value / total for label, value in found.items()}
