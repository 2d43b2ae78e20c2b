"""An exported model, ready for new sentence pairs."""

import os
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from maxcosine.corpus.tokens import sentence_problem, tokenise
from maxcosine.corpus.vocabulary import TokenisedPair
from maxcosine.errors import InputError
from maxcosine.evaluation.ensembles import combine
from maxcosine.export.folder import Export, damaged
from maxcosine.training.inference import load_stack, probabilities
from maxcosine.training.pairs import PairTensors
from maxcosine.vectors.matching import match
from maxcosine.vectors.space import Space

__all__ = ["Match", "Prediction", "Predictor"]

CHUNK_TOKENS = 50_000
"""Pairs are embedded, matched and scored about this many tokens at a time, which bounds the memory."""


class Match(NamedTuple):
    """A word, the word of the other sentence whose vector is closest to it, and their cosine."""

    word: str
    match: str
    cosine: float


@dataclass(frozen=True)
class Prediction:
    label: str
    """The most probable label."""
    probabilities: dict[str, float]
    """By label, in the order of `Predictor.labels`."""
    alignment: list[Match]
    """Each word of the hypothesis with its match in the premise."""
    premise_alignment: list[Match]
    """Each word of the premise with its match in the hypothesis."""


class Predictor:
    """Labels sentence pairs on the CPU, with the pipeline's own tokens, vectors and matching.

    For example:

        predictor = Predictor.load("data/demo/model")
        [prediction] = predictor.predict([("A dog runs.", "An animal runs.")])
    """

    def __init__(self, export: Export) -> None:
        self._manifest = manifest = export.manifest
        self._lexicon = export.lexicon
        size = export.lexicon.width, manifest.hidden, len(manifest.labels)
        self._stack = load_stack(manifest.model, *size, export.weights)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Predictor":
        """Open an exported folder. Raises `InputError`, a `ValueError`, if it is no usable model."""
        export = Export.load(Path(path))
        try:
            return cls(export)
        except InputError as error:
            raise damaged(Path(path), str(error)) from None

    @property
    def labels(self) -> tuple[str, ...]:
        return self._manifest.labels

    def predict(self, pairs: Iterable[tuple[str, str]]) -> list[Prediction]:
        """One prediction for each (premise, hypothesis), in order. None depends on the other pairs.

        Raises `InputError`, a `ValueError`, for a sentence that is empty or has more than 1,000 tokens.
        """
        return [prediction for chunk in self._tokenised(pairs) for prediction in self._score(chunk)]

    def _tokenised(self, pairs: Iterable[tuple[str, str]]) -> Iterator[list[TokenisedPair]]:
        chunk: list[TokenisedPair] = []
        tokens = 0
        for position, pair in enumerate(pairs):
            premise, hypothesis = (
                tokenise(text, self._manifest.lowercase) for text in _checked(pair, position)
            )
            chunk.append((premise, hypothesis, 0))
            tokens += len(premise) + len(hypothesis)
            if tokens >= CHUNK_TOKENS:
                yield chunk
                chunk, tokens = [], 0
        if chunk:
            yield chunk

    def _score(self, pairs: list[TokenisedPair]) -> Iterator[Prediction]:
        corpus, table = self._lexicon.embed(pairs, self._manifest.window)
        matches, cosines = match(corpus, table, self._manifest.ties)
        tensors = PairTensors.of(corpus, Space(self._lexicon.fusion.libraries, table, matches))
        scores = combine(probabilities(self._stack, tensors, range(len(pairs))), self._manifest.average)

        # Tokens lie end to end, so each sentence takes the next values from this one iterator.
        found = zip(matches.tolist(), cosines.tolist(), strict=True)
        for (premise, hypothesis, _), row in zip(pairs, scores.tolist(), strict=True):
            backward, forward = (
                [Match(word, other[at], cosine) for word, (at, cosine) in zip(own, found, strict=False)]
                for own, other in ((premise, hypothesis), (hypothesis, premise))
            )
            by_label = dict(zip(self.labels, row, strict=True))
            yield Prediction(max(by_label, key=by_label.__getitem__), by_label, forward, backward)


def _checked(pair: object, position: int) -> tuple[str, str]:
    texts = tuple(pair) if isinstance(pair, Iterable) and not isinstance(pair, str | Mapping | Set) else ()
    if len(texts) != 2 or not all(isinstance(text, str) for text in texts):
        raise InputError(f"pairs[{position}] must be two strings, (premise, hypothesis), not {pair!r:.80}.")
    for side, text in zip(("premise", "hypothesis"), texts, strict=True):
        if problem := sentence_problem(text):
            raise InputError(f"The {side} of pairs[{position}] {problem}.")
    return texts
