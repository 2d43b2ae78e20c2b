"""New pairs for a teacher to label. Each keeps a premise, and gets a hypothesis that is near its own."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from maxcosine.corpus.pairs import PairRow
from maxcosine.teaching.rules import Made

NEIGHBOURS = 8
COMMON_WORDS = 8000
"""A word is changed to one of this many, the commonest of the sentences."""
POOL = 30_000
"""Like premises are looked for among this many at most, which keeps the time linear in the corpus."""
SMOOTHING = 1e-3
"""A word with this share of the text has half the weight of a rare one."""

_WORD = re.compile(r"(?<![\w'’-])[^\W\d_]+(?![\w'’-])")


class Neighbours:
    """Each public method makes a pair from one of `rows`, or None if it cannot."""

    def __init__(
        self, rows: Sequence[PairRow], draw: random.Random, word_vectors: Callable[[Sequence[str]], Tensor]
    ) -> None:
        self._draw, self._word_vectors = draw, word_vectors
        counts = Counter(word for row in rows for word in _words(f"{row.premise} {row.hypothesis}"))
        self._words, total = [word for word, _ in counts.most_common()], counts.total()
        self._rows = {word: row for row, word in enumerate(self._words)}
        self._weights = [SMOOTHING / (SMOOTHING + counts[word] / total) for word in self._words]
        self._hypotheses = defaultdict(list)
        for row in rows:
            self._hypotheses[row.premise].append(row.hypothesis)

    def borrowed(self, row: PairRow) -> Made | None:
        """The hypothesis of a like premise."""
        if not self._words or not (like := self._like[row.premise]):
            return None
        return Made(row.premise, self._draw.choice(self._hypotheses[self._draw.choice(like)]))

    def changed(self, row: PairRow) -> Made | None:
        """Its own hypothesis, with a near word in place of one."""
        if not (found := list(_WORD.finditer(row.hypothesis))) or len(self._words) < 2:
            return None
        [old] = self._draw.choices(found, [self._weights[self._rows[each[0].lower()]] for each in found])
        new = self._words[self._draw.choice(self._near[self._rows[old[0].lower()]])]
        new = new.capitalize() if old[0].istitle() else new
        return Made(row.premise, row.hypothesis[: old.start()] + new + row.hypothesis[old.end() :])

    @cached_property
    def _vectors(self) -> Tensor:
        return _directions(self._word_vectors(self._words))

    @cached_property
    def _near(self) -> list[list[int]]:
        return _nearest(self._vectors, min(len(self._words), COMMON_WORDS))

    @cached_property
    def _like(self) -> dict[str, list[str]]:
        premises = self._draw.sample(list(self._hypotheses), len(self._hypotheses))
        return _like_sentences(premises, self._rows, self._vectors * torch.tensor(self._weights)[:, None])


def _words(sentence: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(sentence)]


def _like_sentences(sentences: Sequence[str], rows: dict[str, int], weighted: Tensor) -> dict[str, list[str]]:
    """For each sentence, the others whose sum of `weighted` word vectors is nearest to its own."""
    like, pools = {}, -(-len(sentences) // POOL)
    for pool in (sentences[start::pools] for start in range(pools)):
        own = [[rows[word] for word in _words(sentence)] for sentence in pool]
        tokens = torch.tensor([row for each in own for row in each], dtype=torch.int64)
        starts = torch.tensor([0, *map(len, own[:-1])]).cumsum(0)
        gists = _directions(embedding_bag(tokens, weighted, starts, mode="sum"))
        for sentence, others in zip(pool, _nearest(gists, len(pool)), strict=True):
            like[sentence] = [pool[other] for other in others]
    return like


def _directions(vectors: Tensor) -> Tensor:
    """Of length 1, and without what all have in common."""
    return normalize(vectors - vectors.mean(0), dim=1)


def _nearest(directions: Tensor, among: int) -> list[list[int]]:
    """For each row, the nearest others `among` the first rows."""
    most = min(NEIGHBOURS + 1, among)
    found = torch.cat([(part @ directions[:among].T).topk(most).indices for part in directions.split(1024)])
    return [
        [other for other in others if other != row][:NEIGHBOURS] for row, others in enumerate(found.tolist())
    ]
