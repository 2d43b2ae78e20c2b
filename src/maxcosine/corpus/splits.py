"""Cuts, samples and compares splits."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from maxcosine.corpus.pairs import PairRow
from maxcosine.corpus.summary import Overlap
from maxcosine.corpus.tokens import normalise
from maxcosine.errors import InputError


def hold_out(
    rows: Sequence[PairRow], names: Sequence[str], share: float, seed: int
) -> dict[str, list[PairRow]]:
    """Train, and about `share` of the rows for each of `names`.

    All pairs of a premise go the same way, and a premise stays in train if it has the last pairs of a label.
    Only pairs with a gold label are cut, or counted.
    """
    taught = [row for row in rows if row.soft]
    rows = [row for row in rows if not row.soft]
    if not rows:
        raise InputError(
            f"Every train pair has soft labels (p_<label> columns), so none can go to {' or '.join(names)}. "
            "List a file of gold labels beside it, or give each split a file in sources.corpus. "
            "To train on a file's own gold labels, remove its p_<label> columns."
        )
    premises = [_identity(row.premise) for row in rows]
    labels: dict[str, list[str | None]] = defaultdict(list)
    for premise, row in zip(premises, rows, strict=True):
        labels[premise].append(row.label)
    left = Counter(row.label for row in rows)
    order = sorted(labels)
    random.Random(seed).shuffle(order)
    home = {}
    for name in names:
        taken = 0
        while order and taken < share * len(rows):
            premise = order.pop()
            leaving = Counter(labels[premise])
            if all(left[label] > count for label, count in leaving.items()):
                home[premise] = name
                left -= leaving
                taken += leaving.total()
    if set(home.values()) != set(names):
        raise InputError(
            f"Train has too few different premises ({len(labels)}) to cut {' and '.join(names)} from it. "
            "Add pairs, lower corpus.holdout, or give each split a file in sources.corpus."
        )
    splits: dict[str, list[PairRow]] = {name: [] for name in ("train", *names)}
    for premise, row in zip(premises, rows, strict=True):
        splits[home.get(premise, "train")].append(row)
    splits["train"] += taught
    return splits


def without_leaks(train: Sequence[PairRow], scored: Iterable[PairRow]) -> list[PairRow]:
    """Train without the taught pairs that have a sentence of a `scored` pair, in either role."""
    kept_out = {_letters(sentence) for row in scored for sentence in (row.premise, row.hypothesis)}
    return [
        row
        for row in train
        if not row.soft or kept_out.isdisjoint(map(_letters, (row.premise, row.hypothesis)))
    ]


def sample(rows: Sequence[PairRow], size: int, seed: int) -> list[PairRow]:
    """At most `size` rows, in their order. With one seed, a larger sample holds every smaller one."""
    order = list(range(len(rows)))
    random.Random(seed).shuffle(order)
    return [rows[position] for position in sorted(order[:size])]


def overlaps(splits: Mapping[str, Sequence[PairRow]]) -> list[Overlap]:
    """What each split shares with those before it that shape the models: train and dev."""
    found = []
    pairs = {
        name: [(_identity(r.premise), _identity(r.hypothesis)) for r in rows] for name, rows in splits.items()
    }
    names = list(splits)
    for first in "train", "dev":
        known = set(pairs[first])
        premises = {premise for premise, _ in known}
        for second in names[names.index(first) + 1 :]:
            if shared := sum(premise in premises for premise, _ in pairs[second]):
                found.append(Overlap(first, second, sum(pair in known for pair in pairs[second]), shared))
    return found


def _identity(sentence: str) -> str:
    """The same for sentences that differ only in case, spacing or the style of their quotes."""
    return "".join(normalise(sentence).lower().split())


def _letters(sentence: str) -> str:
    """As `_identity`, and punctuation does not count either."""
    return "".join(filter(str.isalnum, _identity(sentence)))
