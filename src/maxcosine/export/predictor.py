"""An exported model, ready for new sentence pairs."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from maxcosine.config.machine import FULL_INSTALL
from maxcosine.corpus.tokens import knows_a_word, sentence_problem, tokenise
from maxcosine.corpus.vocabulary import TokenisedPair
from maxcosine.errors import InputError
from maxcosine.export import picture
from maxcosine.export.folder import GRAPH, Export
from maxcosine.export.networks import SIDES, OnnxNetwork, TorchNetwork
from maxcosine.export.samples import check_samples
from maxcosine.paths import model_folder

__all__ = ["Match", "Prediction", "Predictor"]

CHUNK_TOKENS = 100_000
"""Pairs are embedded, matched and scored about this many tokens at a time, which bounds the memory."""
DIGITS = 6
"""About what float32 holds. More would only show rounding that depends on a pair's place in its batch."""
ALIGNMENTS = ("alignment", "premise_alignment")


class Match(NamedTuple):
    """A word, the word of the other sentence that is closest to it, and their cosine."""

    word: str
    match: str
    cosine: float


@dataclass(frozen=True)
class Prediction:
    """A model's answer. With an `error` it has no label, and its probabilities and alignments are empty."""

    label: str | None
    """The most probable label."""
    probabilities: dict[str, float]
    """By label, in the order of `Predictor.labels`."""
    alignment: list[Match]
    """Each word of the hypothesis with its match in the premise."""
    premise_alignment: list[Match]
    """Each word of the premise with its match in the hypothesis."""
    unknown_words: list[str] = field(default_factory=list)
    """The words that the model has no vector for, each once, in the order of the pair."""
    error: str | None = None
    """Why the pair has no label."""
    positions: tuple[Sequence[int], Sequence[int]] = field(default=((), ()), repr=False, compare=False)
    """Where each match of `alignment`, and of `premise_alignment`, is in its sentence. Not a stable name."""
    explained: bool = field(default=True, repr=False, compare=False)
    """Whether the model is known to decide from its matches. Not a stable name."""

    def _repr_svg_(self) -> str:
        """A notebook shows the picture."""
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
        self._network = OnnxNetwork(export) if export.graph else TorchNetwork(export)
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


def pair_record(prediction: Prediction, alignments: bool = True) -> dict[str, Any]:
    """One prediction as JSON values. What a pair with an `error` lacks is null."""
    probabilities = {label: round(value, DIGITS) for label, value in prediction.probabilities.items()}
    record: dict[str, Any] = {"label": prediction.label, "probabilities": probabilities or None}
    for key in ALIGNMENTS if alignments else ():
        matches = [m._asdict() | {"cosine": round(m.cosine, DIGITS)} for m in getattr(prediction, key)]
        record[key] = matches or None
    record["unknown_words"] = prediction.unknown_words
    return record | {"error": prediction.error} if prediction.error else record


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
