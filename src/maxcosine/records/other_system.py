"""Reads another system's predictions, in the order of our pairs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from maxcosine.config.params import Columns
from maxcosine.corpus.columns import Wanted
from maxcosine.corpus.formats import read_records
from maxcosine.corpus.labels import NON_ENTAILMENT, SCITAIL, label_name, renamings, usual_names
from maxcosine.corpus.tokenised import NOT_ENTAILMENT
from maxcosine.errors import InputError
from maxcosine.records.results import Results

COLUMNS = ("id", "prediction")
IDS_SHOWN = 5
NO_ANSWER = -2


class _IdAndPrediction(Wanted):
    def fits(self, header: Sequence[str]) -> bool:
        return set(COLUMNS) <= {name.strip().lower() for name in header}

    def locate(self, header: Sequence[str], file: str) -> list[int | None]:
        names = [name.strip().lower() for name in header]
        if any(names.count(column) != 1 for column in COLUMNS):
            found = ", ".join(name[:30] for name in header[:12])
            raise InputError(f"{file} needs one column id and one column prediction, but has {found}.")
        return [names.index(column) for column in COLUMNS]


def read_predictions(
    file: Path, ids: Sequence[str], results: Results, split: str, labels: Sequence[str] | None = None
) -> np.ndarray:
    """The file's label numbers in the order of `ids`. For `labels`, see `corpus.labels.renamings`."""
    numbers = {name: results.labels.index(label) for label, name in usual_names(results.labels).items()}
    numbers |= {label: position for position, label in enumerate(results.labels)}
    if NOT_ENTAILMENT in results.gold[split]:
        numbers.setdefault(NON_ENTAILMENT, NOT_ENTAILMENT)
    known, renamed = set(ids), renamings(labels)
    names: dict[str, str] = {}  # by id
    places: dict[str, str] = {}  # where each label first occurs
    faults: dict[str, list[str]] = {"unknown": [], "repeated": []}
    _, *rows = read_records(file, None, _IdAndPrediction(Columns(), labelled=False, strict=True))
    for line, cells in rows:
        where = f"{file}, line {line}"
        if isinstance(cells, str):
            raise InputError(f"{where}: {cells}.")
        key, label = ("" if cell is None else str(cell).strip() for cell in cells)
        key = key if key in known else key.removesuffix(".0")  # pandas turns whole numbers into floats
        if key in names or key not in known:
            faults["repeated" if key in known else "unknown"].append(f"{key[:40]!r} on line {line}")
        names[key] = label and label_name(label, renamed, where)
        if label:
            places.setdefault(names[key], where)
    faults["missing"] = [repr(key) for key in ids if key not in names]
    if any(faults.values()):
        causes = (
            f"{len(own):,} {kind} ({', '.join(own[:IDS_SHOWN])}{', ...' * (len(own) > IDS_SHOWN)})"
            for kind, own in faults.items()
            if own
        )
        raise InputError(
            f"{file} must have each id of {split} once, but it has {' and '.join(causes)}. The ids are in "
            "predictions.parquet; pairs without a gold label have none."
        )
    if not places:
        raise InputError(f"{file} has an empty prediction for every pair.")
    if places.keys() == SCITAIL and len(np.unique(results.gold[split])) > 2:
        raise InputError(
            f"{file} has only SciTail's labels, where neutral is any pair that is no entailment. But {split} "
            "has more than two classes. Compare on a set of two."
        )
    for name, usual in usual_names(places).items():
        if name not in numbers and usual not in numbers:
            raise InputError(f"{places[name]}: {name!r} is not among the labels {', '.join(results.labels)}.")
        numbers.setdefault(name, numbers.get(usual, 0))
    return np.array([numbers.get(names[key], NO_ANSWER) for key in ids])
