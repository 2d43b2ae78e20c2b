"""A user's pairs as train, dev and test, under the labels of the fine-tuned model. It needs no torch."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import filterfalse

from maxcosine.config.params import SPLITS
from maxcosine.corpus.labels import ENTAILMENT, NON_ENTAILMENT, gold_numbers, usual_names
from maxcosine.corpus.pairs import LabelledPairs, PairRow
from maxcosine.corpus.preparation import task_labels
from maxcosine.corpus.splits import hold_out, without_leaks
from maxcosine.corpus.tokens import knows_a_word, tokenise
from maxcosine.errors import InputError
from maxcosine.prediction.folder import Export
from maxcosine.prediction.predictor import Predictor

FEWEST_PAIRS = 50
HELD_OUT = {"test": (0.2, 2000), "dev": (0.1, 1000)}
"""The share of the pairs that is cut for a missing split, and about the most pairs that are."""


@dataclass(frozen=True)
class Task:
    labels: tuple[str, ...]
    splits: dict[str, list[PairRow]]
    """Dev chooses the epoch, and test gives the figures. No two splits share a premise."""
    from_old: dict[str, str]
    """What each label of the old model counts as. It is empty if that model cannot give these labels."""
    overlapping: int
    """How many pairs were left out to keep apart the splits that a corpus came with."""

    @classmethod
    def of(cls, read: Mapping[str, LabelledPairs], old: Sequence[str], binary: bool | None) -> "Task":
        """`read` has train, and perhaps dev and test. `old` are the labels of the model to fine-tune."""
        _check_enough(given := sum(len(pairs.rows) for pairs in read.values()))
        labels, names, from_old = _labels(read, old, binary)
        rows = {name: [_respelt(row, names) for row in pairs.rows] for name, pairs in read.items()}
        if len({label for row in rows["train"] for label in row.soft or [row.label]}) < 2:
            only = rows["train"][0].label
            raise InputError(f"Every pair to train on has the label {only!r}, and a model needs two or more.")
        splits = _kept_apart(_completed(rows))
        return cls(labels, splits, from_old, given - sum(map(len, splits.values())))

    def check_size(self) -> None:
        """Refuse a task that has lost too many of its pairs."""
        _check_enough(sum(map(len, self.splits.values())))
        if empty := [name for name, rows in self.splits.items() if not rows]:
            raise InputError(f"Too few pairs: none of {empty[0]} can be used.")


def as_read(task: Task, export: Export, predictor: Predictor) -> tuple[Task, LabelledPairs]:
    """The task without the pairs that get no label from this export's `predictor`, which are `skipped`.

    Train and dev become the texts that its network reads. Test stays as written, since a predictor scores it.
    """
    refused, splits = LabelledPairs(), {name: list[PairRow]() for name in task.splits}
    known = cache(lambda word: not export.lexicon.unknown([word]))
    for name, rows in task.splits.items():
        for row, read in zip(rows, predictor.read((r.premise, r.hypothesis) for r in rows), strict=True):
            sides = (tokenise(text, export.manifest.lowercase) for text in (read.premise, read.hypothesis))
            if read.error or not all(knows_a_word(side, set(filterfalse(known, side))) for side in sides):
                refused.skip(
                    row._replace(problem=read.error or "the model knows no word in a sentence"), name
                )
            elif name == "test":
                splits[name].append(row)
            else:
                splits[name].append(row._replace(premise=read.premise, hypothesis=read.hypothesis))
    return replace(task, splits=splits), refused


def _check_enough(pairs: int) -> None:
    if pairs < FEWEST_PAIRS:
        raise InputError(
            f"Too few pairs: {pairs} can be used, and fine-tuning needs at least {FEWEST_PAIRS}, since some "
            "are held out to test the result. A few hundred are better."
        )


def _labels(
    read: Mapping[str, LabelledPairs], old: Sequence[str], binary: bool | None
) -> tuple[tuple[str, ...], dict[str, str], dict[str, str]]:
    """The new model's labels, and which of them each label of the pairs, and each `old` one, stands for."""
    found = {label: where for pairs in read.values() for label, where in pairs.first_seen.items()}
    if read["train"].is_binary(old, binary):
        gold_numbers(found, old, binary=True)  # refuses a label that is neither
        names, from_old = (
            {
                own: usual if usual == ENTAILMENT else NON_ENTAILMENT
                for own, usual in usual_names(each).items()
            }
            for each in (found, old)
        )
        return (ENTAILMENT, NON_ENTAILMENT), names, from_old
    with suppress(InputError):  # the pairs have a label that the model lacks
        names = {label: old[number] for label, number in gold_numbers(found, old).items()}
        return tuple(old), names, {label: label for label in old}
    labels = task_labels(read)
    return labels, {label: labels[number] for label, number in gold_numbers(found, labels).items()}, {}


def _respelt(row: PairRow, names: Mapping[str, str]) -> PairRow:
    soft: dict[str, float] = {}
    for label, probability in row.soft.items():
        soft[names[label]] = soft.get(names[label], 0) + probability
    return row._replace(label=names[str(row.label)], soft=soft)


def _completed(given: Mapping[str, list[PairRow]]) -> dict[str, list[PairRow]]:
    """With each missing split cut from train."""
    splits, gold = dict(given), sum(not row.soft for row in given["train"])
    for name, (share, most) in HELD_OUT.items():
        if name not in splits:
            left = sum(not row.soft for row in splits["train"])
            try:
                splits |= hold_out(splits["train"], [name], min(share * gold, most) / max(left, 1), seed=0)
            except InputError:  # its remedies are a project's
                raise InputError(
                    "Too few different premises have a gold label. All pairs of a premise stay together, and "
                    "some must be held out to test the result."
                ) from None
    return splits


def _kept_apart(given: Mapping[str, list[PairRow]]) -> dict[str, list[PairRow]]:
    """Without the pairs whose premise is in an earlier split, and the taught ones that give a later away."""
    rows = {**given, "train": without_leaks(given["train"], [*given["dev"], *given["test"]])}
    splits, home = {}, dict[str, str]()
    for name in SPLITS:
        splits[name] = [r for r in rows[name] if home.setdefault("".join(tokenise(r.premise)), name) == name]
        if not splits[name]:
            raise InputError(
                f"Every pair of {name} shares a sentence with another split, so none is left. "
                "Give one file, and the splits are cut from it."
            )
    return splits
