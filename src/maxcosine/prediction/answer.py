"""What a model says of one pair."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

DIGITS = 6
"""About what float32 holds. More would only show rounding that depends on a pair's place in its batch."""
ALIGNMENTS = ("alignment", "premise_alignment")


class Match(NamedTuple):
    """A word, the word of the other sentence that is closest to it, and their cosine."""

    word: str
    match: str
    cosine: float


@dataclass(frozen=True)
class Answer:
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
    evidence: list[str] = field(default_factory=list, kw_only=True)
    """The premise's sentences that the answer was decided from, in the text's order. The matches then cover
    just their words. It is empty if the premise was read whole."""
    positions: tuple[Sequence[int], Sequence[int]] = field(default=((), ()), repr=False, compare=False)
    """Where each match of `alignment`, and of `premise_alignment`, is in its sentence. Not a stable name."""
    explained: bool = field(default=True, repr=False, compare=False)
    """Whether the model is known to decide from its matches. Not a stable name."""

    def to_dict(self, alignments: bool = True) -> dict[str, Any]:
        """As the JSON values that `predict --json` prints. What a pair with an `error` lacks is None."""
        probabilities = {label: round(value, DIGITS) for label, value in self.probabilities.items()}
        record: dict[str, Any] = {"label": self.label, "probabilities": probabilities or None}
        for key in ALIGNMENTS if alignments else ():
            matches = [m._asdict() | {"cosine": round(m.cosine, DIGITS)} for m in getattr(self, key)]
            record[key] = matches or None
        record |= {"unknown_words": list(self.unknown_words), "evidence": list(self.evidence)}
        return record | {"error": self.error} if self.error else record
