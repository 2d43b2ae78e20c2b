"""Makes new pairs from a corpus's own sentences. Each keeps a premise, and gets another hypothesis."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

BORROWED, CHANGED = "borrowed hypothesis", "changed word"
NEIGHBOURS = 8
COMMON_WORDS = 8000
"""A word is changed to one of this many, the commonest of the sentences."""
POOL = 30_000
"""Like premises are looked for among this many at most, which keeps the time linear in the corpus."""
SMOOTHING = 1e-3
"""A word with this share of the text has half the weight of a rare one."""
PATIENCE = 1000
"""After this many tries in a row that give nothing new, the sentences are taken to be used up."""

_WORD = re.compile(r"(?<![\w'’-])[^\W\d_]+(?![\w'’-])")


class NewPair(NamedTuple):
    origin: int
    """The position of the pair whose premise it has."""
    premise: str
    hypothesis: str
    made: str


def new_pairs(
    pairs: Sequence[tuple[str, str]], count: int, seed: int, word_vectors: Callable[[Sequence[str]], Tensor]
) -> list[NewPair]:
    """Up to `count` different pairs that are not among `pairs`. A larger count holds every smaller one.

    They take turns: one borrows the hypothesis of a like premise, and the next changes a word of its own.
    """
    draw = random.Random(seed)
    counts = Counter(word for pair in pairs for sentence in pair for word in _words(sentence))
    if not counts:
        return []
    words, total = [word for word, _ in counts.most_common()], counts.total()
    rows = {word: row for row, word in enumerate(words)}
    weights = [SMOOTHING / (SMOOTHING + counts[word] / total) for word in words]
    vectors = _directions(word_vectors(words))
    near = _nearest(vectors, min(len(words), COMMON_WORDS))
    hypotheses = defaultdict(list)
    for premise, hypothesis in pairs:
        hypotheses[premise].append(hypothesis)
    premises = draw.sample(list(hypotheses), len(hypotheses))
    like = _like_sentences(premises, rows, vectors * torch.tensor(weights)[:, None])

    def borrowed(premise: str, hypothesis: str) -> str:
        return draw.choice(hypotheses[draw.choice(like[premise])]) if like[premise] else hypothesis

    def changed(premise: str, hypothesis: str) -> str:
        if not (found := list(_WORD.finditer(hypothesis))) or len(words) < 2:
            return hypothesis
        [old] = draw.choices(found, [weights[rows[each[0].lower()]] for each in found])
        new = words[draw.choice(near[rows[old[0].lower()]])]
        return (
            hypothesis[: old.start()]
            + (new.capitalize() if old[0].istitle() else new)
            + hypothesis[old.end() :]
        )

    made: list[NewPair] = []
    seen, misses = set(pairs), 0
    for origin in cycle(draw.sample(range(len(pairs)), len(pairs))):
        if len(made) == count or misses == PATIENCE:
            break
        kind, make = ((BORROWED, borrowed), (CHANGED, changed))[(len(made) + misses // 3) % 2]
        pair = pairs[origin][0], make(*pairs[origin])
        misses = misses + 1 if pair in seen else 0
        if not misses:
            seen.add(pair)
            made.append(NewPair(origin, *pair, kind))
    return made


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
