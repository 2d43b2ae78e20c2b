"""Max-cosine matching (eq. 1-2 of the paper), in both directions."""

from collections.abc import Callable, Iterator

import numpy as np

from maxcosine.corpus.batching import like_sized
from maxcosine.corpus.tokenised import Corpus
from maxcosine.vectors.states import States

# Unit vectors are rounded to whole multiples of 1 / GRID, about as fine as float32. Every partial sum of a
# dot product is then a whole number below 2**53, which float64 holds exactly. So a cosine is the same in
# any order of summation, and neither batch mates, threads nor the BLAS library can tip a tie.
GRID = 2**26
BATCH_VALUES = 2**17  # small enough to stay in the processor's cache


def match(corpus: Corpus, table: np.ndarray | States, ties: str = "first") -> tuple[np.ndarray, np.ndarray]:
    """For each token, the position of its match in the pair's other sentence, and their cosine.

    `table` is (rows, width), and the results are (tokens,) int32 and float32. Among equal cosines the
    `ties` position wins, "first" or "last". A zero vector has cosine 0 with every word.
    """
    directions = _directions_of(corpus.tokens, table)
    matches = np.empty(len(corpus.tokens), np.int32)
    cosines = np.empty(len(corpus.tokens), np.float32)
    for premise, hypothesis in _batches(corpus, table.shape[1]):
        x, y = (directions(sentence).astype(np.float64) for sentence in (premise, hypothesis))
        products = x @ y.mT  # (pairs, premise, hypothesis)
        for sentence, scores in (premise, products), (hypothesis, products.mT):
            matches[sentence] = _best(scores, ties)
            cosines[sentence] = scores.max(axis=-1) / GRID**2
    return matches, cosines.clip(-1, 1)


def _directions_of(tokens: np.ndarray, table: np.ndarray | States) -> Callable[[np.ndarray], np.ndarray]:
    """From token numbers to their directions. Those of a table in memory are worked out once."""
    if isinstance(table, States):
        return lambda at: _directions(table[tokens[at.ravel()]]).reshape(*at.shape, -1)
    directions = _directions(table)
    return lambda at: directions[tokens[at]]


def _directions(vectors: np.ndarray) -> np.ndarray:
    """Each vector at length GRID, as int32. A zero vector stays zero."""
    directions = np.empty(vectors.shape, np.int32)
    step = max(1, BATCH_VALUES // vectors.shape[1])
    for start in range(0, len(vectors), step):
        block = vectors[start : start + step].astype(np.float64, order="C")
        lengths = np.linalg.norm(block, axis=1, keepdims=True)
        directions[start : start + step] = np.rint(block / np.where(lengths > 0, lengths, 1) * GRID)
    return directions


def _batches(corpus: Corpus, width: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Token numbers (pairs, n) and (pairs, m) of pairs with equal lengths, so that nothing is padded."""
    lengths, starts = corpus.lengths, corpus.offsets[:-1].reshape(-1, 2)
    values = lengths.sum(axis=1) * width + lengths.prod(axis=1)
    for batch in like_sized(values, BATCH_VALUES, kinds=lengths):
        n, m = lengths[batch[0]]
        yield starts[batch, :1] + np.arange(n), starts[batch, 1:] + np.arange(m)


def _best(scores: np.ndarray, ties: str) -> np.ndarray:
    if ties == "first":
        return scores.argmax(axis=-1)
    return scores.shape[-1] - 1 - scores[..., ::-1].argmax(axis=-1)
