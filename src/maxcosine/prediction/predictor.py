"""An exported model, ready for new sentence pairs."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

import numpy as np

from maxcosine.config.machine import FULL_INSTALL
from maxcosine.corpus.tokens import knows_a_word, sentence_problem, tokenise
from maxcosine.corpus.vocabulary import TokenisedPair
from maxcosine.errors import InputError
from maxcosine.paths import model_folder
from maxcosine.prediction import picture
from maxcosine.prediction.answer import Answer, Match
from maxcosine.prediction.folder import GRAPH, Export
from maxcosine.prediction.onnx_network import SIDES, OnnxNetwork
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

    def predict(self, pairs: Iterable[tuple[str, str]]) -> list[Prediction]:
        """One prediction for each (premise, hypothesis), in order. None depends on the other pairs.

        Raises `InputError`, a `ValueError`, for a sentence that is empty or has more than 1,000 tokens.
        A pair gets no label, but an `error`, if the model knows no word in one of its sentences.
        """
        return list(map(_unless_blind, self.answers(pairs)))

    def answers(self, pairs: Iterable[tuple[str, str]]) -> Iterator[Prediction]:
        """What the network makes of every pair, even one with no known word. This is not a stable name."""
        chunk: list[TokenisedPair] = []
        tokens, lowercase = 0, self._manifest.lowercase
        for position, pair in enumerate(pairs):
            premise, hypothesis = (tokenise(text, lowercase) for text in _checked(pair, position))
            chunk.append((premise, hypothesis, 0))
            tokens += len(premise) + len(hypothesis)
            if tokens >= CHUNK_TOKENS:
                yield from self._score(chunk)
                chunk, tokens = [], 0
        if chunk:
            yield from self._score(chunk)

    def _score(self, pairs: list[TokenisedPair]) -> Iterator[Prediction]:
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
    unknown = set(answer.unknown_words)
    for side, matches in zip(SIDES, (answer.premise_alignment, answer.alignment), strict=True):
        if not knows_a_word([match.word for match in matches], unknown):
            return refusal(f"the model knows no word in the {side}", answer.unknown_words)
    return answer


def _checked(pair: object, position: int) -> tuple[str, str]:
    texts = tuple(pair) if isinstance(pair, Iterable) and not isinstance(pair, str | Mapping | Set) else ()
    if len(texts) != 2 or not all(isinstance(text, str) for text in texts):
        raise InputError(f"pairs[{position}] must be two strings, (premise, hypothesis), not {pair!r:.80}.")
    for side, text in zip(SIDES, texts, strict=True):
        if problem := sentence_problem(text):
            raise InputError(f"The {side} of pairs[{position}] {problem}.")
    return texts
