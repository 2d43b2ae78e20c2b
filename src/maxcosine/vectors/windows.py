"""Vectors for out-of-vocabulary words: the mean of their neighbours (Wang and Jiang 2016), or random."""

import hashlib
from collections.abc import Sequence

import numpy as np

from maxcosine.corpus.tokenised import Corpus


def fill(
    corpus: Corpus, matrix: np.ndarray, pretrained: np.ndarray, window: int, scope: str = "train"
) -> np.ndarray:
    """A copy of `matrix` (rows, width) in which each row that is not `pretrained` has its window mean.

    With scope "train", a train word is pooled over train, and any other word over its own pair. With
    "all", a word is pooled over every pair. A row that nothing is pooled for keeps its value, so a corpus
    with no train split leaves its shared rows as they are.
    """
    pooled = ~pretrained[corpus.tokens]
    if scope == "train":
        train = corpus.splits.get("train", range(0))
        in_train = np.zeros(len(pooled), bool)
        in_train[corpus.offsets[2 * train.start] : corpus.offsets[2 * train.stop]] = True
        pooled &= in_train | (corpus.tokens >= corpus.shared)
        pool = np.arange(len(matrix))
    else:
        first: dict[str, int] = {}
        pool = np.array([0] + [first.setdefault(word, row) for row, word in enumerate(corpus.words[1:], 1)])

    centres, neighbours, counts = _cooccurrences(corpus, np.flatnonzero(pooled), pool, pretrained, window)
    filled = matrix.copy()
    rows, starts = np.unique(centres, return_index=True)
    for row, start, stop in zip(rows, starts, np.append(starts, len(centres))[1:], strict=True):
        weights = counts[start:stop].astype(np.float64)
        filled[row] = weights @ matrix[neighbours[start:stop]] / weights.sum()
    return filled if scope == "train" else filled[pool]


def fill_at_random(
    words: Sequence[str], matrix: np.ndarray, pretrained: np.ndarray, length: float
) -> np.ndarray:
    """A copy of `matrix` in which each word that is not `pretrained` has a vector drawn from its spelling."""
    filled = matrix.copy()
    for row in (np.flatnonzero(~pretrained[1:]) + 1).tolist():
        drawn = hashlib.shake_256(words[row].encode()).digest(2 * matrix.shape[1])
        direction = np.frombuffer(drawn, "<i2") + 0.5
        filled[row] = direction * length / np.sqrt(direction @ direction)
    return filled


def _cooccurrences(
    corpus: Corpus, places: np.ndarray, pool: np.ndarray, pretrained: np.ndarray, window: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How often each pretrained row is near each pool's tokens at `places`: pool, row, count, in order."""
    sentences = np.searchsorted(corpus.offsets, places, side="right") - 1
    before, after = places - corpus.offsets[sentences], corpus.offsets[sentences + 1] - 1 - places
    centres = pool[corpus.tokens[places]].astype(np.int64) * len(pool)
    keys, counts = np.empty(0, np.int64), np.empty(0, np.int64)
    for distance in range(1, window + 1):
        for room, step in (before, -distance), (after, distance):
            inside = room >= distance
            neighbours = corpus.tokens[places[inside] + step]
            # Counting one offset at a time keeps memory independent of the window's width.
            new, times = np.unique((centres[inside] + neighbours)[pretrained[neighbours]], return_counts=True)
            keys, merged = np.unique(np.append(keys, new), return_inverse=True)
            counts = np.bincount(merged, np.append(counts, times)).astype(np.int64)
    return keys // len(pool), keys % len(pool), counts
