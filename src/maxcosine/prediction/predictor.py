"""An exported model, ready for new sentence pairs."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from maxcosine.config.machine import FULL_INSTALL
from maxcosine.corpus.tokens import knows_a_word, tokenise
from maxcosine.corpus.vocabulary import TokenisedPair
from maxcosine.errors import InputError
from maxcosine.paths import model_folder
from maxcosine.prediction import foreign, picture
from maxcosine.prediction.answer import Answer, Match
from maxcosine.prediction.evidence import Document
from maxcosine.prediction.folder import GRAPH, Export
from maxcosine.prediction.given_pairs import texts_of
from maxcosine.prediction.onnx_network import SIDES, OnnxNetwork
from maxcosine.prediction.reading import Read, Reading
from maxcosine.prediction.samples import Network, check_samples

CHUNK_TOKENS = 100_000
"""Pairs are embedded, matched and scored about this many tokens at a time, which bounds the memory."""


class Prediction(Answer):
    """An `Answer` that a notebook shows as a picture."""

    def _repr_svg_(self) -> str:
        return picture.svg(self)

    _repr_html_ = _repr_svg_


class Predictor:
    """Labels sentence pairs on the CPU, with the pipeline's own tokens, vectors and matching.

    It runs the export's ONNX graph if there is one, and otherwise torch. For example:

        predictor = Predictor.load("english")
        [prediction] = predictor.predict([("A dog runs.", "An animal runs.")])
    """

    def __init__(self, export: Export) -> None:
        self._manifest, self._lexicon = export.manifest, export.lexicon
        if export.graph:
            self._network: Network = OnnxNetwork(export)
        else:
            from maxcosine.export.torch_network import TorchNetwork  # only the full install can run this

            self._network = TorchNetwork(export)
        check_samples(export, self._network)
        if self.reading.language:
            foreign.identifier()  # now, so that a server's forked workers share it

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Predictor":
        """Open `english` or an export. Raises `InputError`, a `ValueError`, if it is no usable model."""
        export = Export.load(model_folder(path))
        try:
            return cls(export)
        except InputError as error:
            raise InputError(f"The model in {path} cannot run. {error}") from None
        except ModuleNotFoundError as error:
            if str(error.name).partition(".")[0] != "torch":
                raise
            raise InputError(f"{path} has no {GRAPH}, so it needs torch. {FULL_INSTALL}") from None

    @property
    def labels(self) -> tuple[str, ...]:
        return self._manifest.labels

    @property
    def reading(self) -> Reading:
        """The export's settings for ordinary text. This is not a stable name."""
        return self._manifest.reading

    def predict(self, pairs: Iterable[Any]) -> list[Prediction]:
        """One prediction for each pair, in order. None depends on the other pairs.

        The pairs are (premise, hypothesis) tuples, dicts, or the rows of a DataFrame. Anything else raises
        `InputError`, a `ValueError`. A pair that the model cannot read, such as one with an empty cell,
        gets no label but an `error`.
        """
        return list(self.stream(pairs))

    def stream(self, pairs: Iterable[Any]) -> Iterator[Prediction]:
        """As `predict`, but it holds only a chunk's predictions at a time. This is not a stable name."""
        return map(_unless_blind, self.answers(pairs))

    def read(self, pairs: Iterable[Any]) -> list[Read]:
        """Each pair's texts as the network reads them, or why it does not. This is not a stable name."""
        manifest = self._manifest
        return self.reading.read(
            texts_of(pairs, manifest.columns),
            lambda premise: Document(premise, self._lexicon, manifest.lowercase, manifest.window),
        )

    def answers(self, pairs: Iterable[Any]) -> Iterator[Prediction]:
        """What the network makes of every pair, even one with no known word. This is not a stable name."""
        for chunk in self._chunks(self.read(pairs)):
            scored = self._score([(read, words) for read, words in chunk if not read.error])
            yield from (refusal(read.error) if read.error else next(scored) for read, _ in chunk)

    def _chunks(self, reads: list[Read]) -> Iterator[list[tuple[Read, TokenisedPair]]]:
        chunk: list[tuple[Read, TokenisedPair]] = []
        tokens, lowercase = 0, self._manifest.lowercase
        for read in reads:
            premise, hypothesis = tokenise(read.premise, lowercase), tokenise(read.hypothesis, lowercase)
            chunk.append((read, (premise, hypothesis, 0)))
            tokens += len(premise) + len(hypothesis)
            if tokens >= CHUNK_TOKENS:
                yield chunk
                chunk, tokens = [], 0
        yield chunk

    def _score(self, chunk: list[tuple[Read, TokenisedPair]]) -> Iterator[Prediction]:
        pairs = [words for _, words in chunk]
        corpus, table = self._lexicon.embed(pairs, self._manifest.window)
        answers = self._network(corpus, table)
        unknown = self._lexicon.unknown(corpus.words[corpus.shared :])
        matches, cosines, starts = answers.matches.tolist(), answers.cosines.tolist(), corpus.offsets.tolist()

        def aligned(sentence: int, own: Sequence[str], other: Sequence[str]) -> list[Match]:
            span, others = slice(starts[sentence], starts[sentence + 1]), set(other)
            found = list(map(Match, own, [other[at] for at in matches[span]], cosines[span]))
            for token, (word, match, cosine) in enumerate(found, span.start):
                if word != match and word in others:  # it lost a tie, unless the alignment is learned
                    rows = corpus.tokens[[token, starts[sentence ^ 1] + matches[token]]]
                    if self._same_input(*table[rows]):
                        found[token - span.start] = Match(word, word, cosine)
            return found

        for number, row in enumerate(answers.probabilities.tolist()):
            premise, hypothesis, _ = pairs[number]
            words = [word for word in (*premise, *hypothesis) if word in unknown] if unknown else []
            yield Prediction(
                label=self.labels[row.index(max(row))],
                probabilities=dict(zip(self.labels, row, strict=True)),
                alignment=aligned(2 * number + 1, hypothesis, premise),
                premise_alignment=aligned(2 * number, premise, hypothesis),
                unknown_words=list(dict.fromkeys(words)),
                evidence=list(chunk[number][0].evidence),
                positions=(matches[corpus.span(2 * number + 1)], matches[corpus.span(2 * number)]),
                explained=bool(self._manifest.traits.alignment),
            )

    def _same_input(self, word: np.ndarray, match: np.ndarray) -> bool:
        """Whether the model would read the same if the word with this vector were its own match."""
        traits = self._manifest.traits
        return not traits.alignment or (not traits.reads_positions and np.array_equal(word, match))


def refusal(error: str, unknown_words: Iterable[str] = ()) -> Prediction:
    """The answer for a pair that gets no label."""
    return Prediction(None, {}, [], [], list(unknown_words), error)


def _unless_blind(answer: Prediction) -> Prediction:
    """A label that rests on no known word would mean nothing, so it gives way to the reason."""
    if answer.error:
        return answer
    unknown = set(answer.unknown_words)
    for side, matches in zip(SIDES, (answer.premise_alignment, answer.alignment), strict=True):
        if not knows_a_word([match.word for match in matches], unknown):
            return refusal(f"the model knows no word in the {side}", answer.unknown_words)
    return answer
