"""Makes new pairs from a corpus's own sentences, of several kinds in turn."""

import random
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from typing import NamedTuple

from torch import Tensor

from maxcosine.corpus.pairs import PairRow
from maxcosine.teaching.neighbours import Neighbours
from maxcosine.teaching.rules import Made, Rules

PATIENCE = 1000
"""After this many tries in a row that give nothing new, a kind is taken to be used up."""


class NewPair(NamedTuple):
    origin: PairRow
    kind: str
    made: Made


def new_pairs(
    rows: Sequence[PairRow],
    count: int,
    kinds: Sequence[str],
    seed: int,
    word_vectors: Callable[[Sequence[str]], Tensor],
) -> list[NewPair]:
    """Up to `count` different pairs that are not among `rows`. A larger count holds every smaller one."""
    draw = random.Random(seed)
    neighbours, rules = Neighbours(rows, draw, word_vectors), Rules(rows, draw)
    makers = {
        "borrowed": neighbours.borrowed,
        "changed": neighbours.changed,
        "unrelated": rules.unrelated,
        "number": rules.number,
        "roles": rules.roles,
    }
    origins = cycle(draw.sample(rows, len(rows)))
    seen, turns = {(row.premise, row.hypothesis) for row in rows}, list(kinds)
    found: list[NewPair] = []
    while turns and len(found) < count:
        kind = turns.pop(0)
        for origin in islice(origins, PATIENCE):
            if (made := makers[kind](origin)) and made[:2] not in seen:
                seen.add(made[:2])
                found.append(NewPair(origin, kind, made))
                turns.append(kind)
                break
    return found
