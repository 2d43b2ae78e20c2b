"""An export's settings for ordinary text, and what they make of a pair before the network sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, NamedTuple

from maxcosine.config.schema import between, matching
from maxcosine.corpus.tokens import MAX_CHARACTERS, MAX_TOKENS, sentence_problem, tokenise
from maxcosine.prediction import foreign
from maxcosine.prediction.evidence import Document
from maxcosine.prediction.given_pairs import Texts
from maxcosine.prediction.markup import plain

MAX_WORDS = 50_000
"""Of a premise in which evidence is sought."""


@dataclass(frozen=True)
class Selection:
    words: Annotated[int, between(0, MAX_TOKENS)]
    """A premise of more words than this is not read whole."""
    sentences: Annotated[int, between(1, 10)]
    """The most of its sentences that are read."""


class Read(NamedTuple):
    """A pair as the network reads it, or else the reason why it does not."""

    premise: str = ""
    hypothesis: str = ""
    evidence: Sequence[str] = ()
    """The sentences that `premise` was joined from, unless it is the whole text."""
    error: str | None = None


@dataclass(frozen=True)
class Reading:
    """With everything off, text is read exactly as in training."""

    language: Annotated[str, matching("[a-z]{2,3}", "a language's code, such as en")] | None = None
    """A pair in any other language gets no label."""
    strip_markup: bool = False
    evidence: Selection | None = None

    @property
    def libraries(self) -> list[str]:
        """The packages that these settings import."""
        needs = {"py3langid": self.language, "markdown-it-py": self.strip_markup, "syntok": self.evidence}
        return [name for name, needed in needs.items() if needed]

    def searches(self, premise: str) -> bool:
        """Whether evidence is sought in this premise."""
        return bool(self.evidence and _more_words(premise, self.evidence.words))

    def problem(self, side: str, text: str) -> str | None:
        """As `sentence_problem`, with more room for a premise that is searched."""
        if side != "premise" or not self.searches(text):
            return sentence_problem(text)
        if len(text) > 20 * MAX_WORDS:
            return f"has more than {20 * MAX_WORDS:,} characters"
        if _more_words(text, MAX_WORDS):
            return f"has more than {MAX_WORDS:,} words"
        if (tokens := len(tokenise(text))) > 4 * MAX_WORDS:
            return f"has more than {4 * MAX_WORDS:,} tokens"
        if text.encode(errors="replace").decode() != text:
            return "is not valid Unicode"
        return None if tokens else "is empty"

    def read(self, pairs: Sequence[Texts], embedded: Callable[[str], Document]) -> list[Read]:
        """Each distinct text is cleaned once, and each premise that is searched is `embedded` once."""
        cleaned, reads = cache(self._cleaned), []
        claims: dict[str, list[int]] = {}
        for number, (premise, hypothesis) in enumerate(pairs):
            first, second = cleaned("premise", premise), cleaned("hypothesis", hypothesis)
            error = first.error or second.error
            if not error and self.language and (part := foreign.foreign_part(first.odds, second.odds)):
                error = f"the {part} does not seem to be in {foreign.name_of(self.language)}"
            reads.append(Read(error=error) if error else Read(first.text, second.text))
            if not error and first.searched:
                claims.setdefault(first.text, []).append(number)
        most = self.evidence.sentences if self.evidence else 0
        for text, numbers in claims.items():
            document = embedded(text)
            for number in numbers:
                reads[number] = _narrowed(reads[number], document, most)
        return reads

    def _cleaned(self, side: str, text: str | None) -> "_Side":
        if text is None:
            return _Side(error=f"the {side} is not text")
        if self.strip_markup and (len(text) <= MAX_CHARACTERS or not self.problem(side, text)):
            text = plain(text)
        if problem := self.problem(side, text):
            return _Side(error=f"the {side} {problem}")
        odds = foreign.odds_against(text, self.language) if self.language else 0
        return _Side(text, odds, side == "premise" and self.searches(text))


def _narrowed(read: Read, document: Document, most: int) -> Read:
    evidence = document.evidence(read.hypothesis, most)
    if len(evidence) < document.length:
        read = Read(" ".join(evidence), read.hypothesis, evidence)
    problem = sentence_problem(read.premise)
    return Read(error=f"the evidence in the premise {problem}") if problem else read


class _Side(NamedTuple):
    text: str = ""
    odds: float = 0
    """Against the model's language."""
    searched: bool = False
    error: str | None = None


def _more_words(text: str, most: int) -> bool:
    return len(text) > 2 * most and len(text.split(maxsplit=most)) > most
