"""Example mistakes, with the premise word that each hypothesis word was matched to."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from maxcosine.corpus.tokenised import Corpus
from maxcosine.records.results import Ensemble, Results
from maxcosine.report.text import number

EXAMPLES = 3
MOST_WORDS = 60  # of a sentence


class Mistake(NamedTuple):
    gold: str
    predicted: str
    probability: float
    premise: str
    hypothesis: list[tuple[str, str]]
    """Each word with its match and their cosine, which is empty if there is none to show."""


def mistakes(results: Results, corpus: Corpus, ensemble: Ensemble) -> Iterator[Mistake]:
    """A few wrong test predictions, drawn at random with the gold labels taking turns."""
    gold, probabilities = ensemble.gold["test"], ensemble.probabilities("test")
    wrong = np.random.default_rng(0).permutation(
        np.flatnonzero(ensemble.answered("test") & ~ensemble.correct("test"))
    )
    by_label = [wrong[gold[wrong] == label] for label in np.unique(gold)]
    ends = ensemble.arm.pairs["test"].arrays["lengths"][:, 1].astype(np.int64).cumsum()
    aligned = ensemble.alignments or ensemble.arm.inputs.arrays
    matches, cosines = aligned.get("matches"), aligned.get("cosines")
    for pair in [own[turn] for turn in range(EXAMPLES) for own in by_label if turn < len(own)][:EXAMPLES]:
        spans = (corpus.span(2 * corpus.splits["test"][pair] + side) for side in (0, 1))
        premise, words = ([corpus.words[row] for row in corpus.tokens[span]] for span in spans)
        shown = [(word, "") for word in _cut(words)]
        for position, word in enumerate(words[:MOST_WORDS]):
            token = ends[pair] - len(words) + position
            if matches is not None and cosines is not None and premise[matches[token]] != word:
                shown[position] = word, f"{premise[matches[token]]} {number(float(cosines[token]))}"
        actual, predicted = results.labels[gold[pair]], results.labels[probabilities[pair].argmax()]
        yield Mistake(actual, predicted, float(probabilities[pair].max()), " ".join(_cut(premise)), shown)


def fits(corpus: Corpus | None, ensemble: Ensemble) -> bool:
    """Whether there is a corpus whose test pairs are tokenised as this ensemble read them."""
    return corpus is not None and corpus.digest("test") == ensemble.arm.pairs["test"].digest


def _cut(words: list[str]) -> list[str]:
    return [*words[:MOST_WORDS], "…"] if len(words) > MOST_WORDS else words
