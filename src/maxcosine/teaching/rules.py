"""New pairs whose label follows from a rule: unrelated sentences, changed numbers, exchanged roles.

The last two know English only. Each also makes harmless changes, or a model would learn that any near copy
of a sentence contradicts it.
"""

import random
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from maxcosine.corpus.labels import ENTAILMENT, usual_names
from maxcosine.corpus.pairs import PairRow

HARMLESS = 0.3
"""The share of pairs that stay entailed."""
SHORT = 25
"""The most words in a sentence that is copied."""

NUMBER_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
UNITS = (
    ("hundred", "thousand", "million", "billion"),
    ("seconds", "minutes", "hours", "days", "weeks", "months", "years"),
    ("inches", "feet", "yards", "miles", "meters", "kilometers"),
    ("ounces", "pounds", "tons", "grams", "kilograms"),
    ("mm", "cm", "m", "km"),
    ("mg", "g", "kg"),
    ("am", "pm"),
)
CURRENCIES = "$€£"
_FUNCTION_WORD = re.compile(
    "a|an|the|of|in|on|at|to|for|from|by|with|and|or|but|that|which|who|is|are|was|were|be|been|has|have|had|"
    "will|would|can|could|not|as|it|its|his|her|their|this|than|into|about"
)
_NUMBER = re.compile(
    rf"(?<![\w.,:'-])(?P<sign>[{CURRENCIES}]?)(?P<number>\d+(?:[.,:-]\d+)*|{'|'.join(NUMBER_WORDS)})(?![\w'-])"
    r"(?P<unit> ?%| [a-z]+)?"
)
_LOOSE = re.compile(
    r"n't|\b(not?|never|or|if|over|under|than|least|most|about|around|nearly|almost|before|after|since)\b",
    re.I,
)
"""With one of these words, another number need not contradict."""
_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
_NOUN = re.compile(r"\b(?:the|an?) ([a-z]+)(?= ?[.,]| (?:of|is|was|in|has)\b)")
_SYMMETRIC = re.compile(r"^\s*(is|was|are|were)?\s*$|[,(]|\b(and|or|with|as|like|near|next|me+t|married)\b")


class Made(NamedTuple):
    premise: str
    hypothesis: str
    possible: tuple[str, ...] = ()
    """The labels that it can have. Empty if it can have any."""

    def among(self, labels: Sequence[str]) -> tuple[str, ...]:
        """Those of a teacher's labels that it can have. Its word for "no entailment" may be another."""
        named = tuple(label for label in labels if not self.possible or label in self.possible)
        return named or tuple(label for label in labels if label != ENTAILMENT)


SAME, CONTRARY, NEUTRAL = (ENTAILMENT,), ("contradiction",), ("neutral",)


class Rules:
    """Each public method makes a pair from one of `rows`, or None if that row has nothing to change."""

    def __init__(self, rows: Sequence[PairRow], draw: random.Random) -> None:
        self._rows, self._draw = rows, draw

    def unrelated(self, row: PairRow) -> Made | None:
        """A sentence of this pair, and one of a random other."""
        other = self._draw.choice(self._rows)
        premise = self._draw.choice([row.premise, row.hypothesis])
        return Made(premise, other.hypothesis, NEUTRAL) if other.premise != row.premise else None

    def number(self, row: PairRow) -> Made | None:
        """A quantity that the premise states gets another number, unit or currency, or another spelling."""
        premise, hypothesis = self._entailed(row)
        stated = {found["number"] for found in _NUMBER.finditer(premise)}
        shared = [found for found in _NUMBER.finditer(hypothesis) if found["number"] in stated]
        if not shared or _LOOSE.search(hypothesis):
            return None
        old, harmless = self._draw.choice(shared), self._draw.random() < HARMLESS
        new = _respelt(old) if harmless else self._changed(old, sorted(stated))
        if not harmless and new == old[0]:
            return None
        changed = hypothesis[: old.start()] + new + hypothesis[old.end() :]
        return Made(premise, changed, SAME if harmless else CONTRARY)

    def roles(self, row: PairRow) -> Made | None:
        """Two names or noun phrases change places, or one comes from another sentence of the premise."""
        premise, hypothesis = self._entailed(row)
        phrases, other = self._phrases(hypothesis), self._draw.choice(self._rows).hypothesis
        if not phrases or _LOOSE.search(hypothesis):
            return None
        harmless, one = self._draw.random() < HARMLESS, self._draw.choice(phrases)
        if len(phrases) > 1:
            one, two = sorted(self._draw.sample(phrases, 2))
            between = hypothesis[one.stop : two.start]
            exchanged = _put(_put(hypothesis, two, one.text), one, two.text)
            if between == " and " and not one.start:  # later on, it may join two clauses
                return Made(premise, exchanged, SAME)
            if _SYMMETRIC.search(between) or one.text.split()[-1] == two.text.split()[-1]:
                return None
            return (
                Made(premise, hypothesis, SAME) if harmless else Made(premise, exchanged, CONTRARY + NEUTRAL)
            )
        strangers = [each.text for each in self._phrases(other) if each.text.split()[-1] not in premise]
        if premise != hypothesis or not strangers or not premise.endswith(".") or not other.endswith("."):
            return None
        both = " ".join(self._draw.sample([premise, other], 2))
        return (
            Made(both, hypothesis, SAME)
            if harmless
            else Made(both, _put(hypothesis, one, strangers[0]), NEUTRAL)
        )

    def _entailed(self, row: PairRow) -> tuple[str, str]:
        """The pair if it is labelled entailment, or else one of its sentences twice."""
        if row.label and usual_names([row.label.lower()]).get(row.label.lower()) == ENTAILMENT:
            return row.premise, row.hypothesis
        short = len(row.premise.split()) <= SHORT
        sentence = self._draw.choice([row.premise, row.hypothesis]) if short else row.hypothesis
        return sentence, sentence

    def _changed(self, old: re.Match[str], stated: list[str]) -> str:
        sign, number, unit = old["sign"], old["number"], old["unit"] or ""
        units = [f" {each}" for group in UNITS if unit.strip() in group for each in group]
        if units and self._draw.random() < 0.5:
            return sign + number + self._draw.choice(units)
        if sign and self._draw.random() < 0.3:
            return self._draw.choice(CURRENCIES) + number + unit
        if number in NUMBER_WORDS:
            return sign + self._draw.choice(NUMBER_WORDS) + unit
        places = [at for at, character in enumerate(number) if character.isdigit()]
        at, to = self._draw.choice(places), self._draw.choice(places)
        replaced, swapped = list(number), list(number)
        replaced[at], swapped[at], swapped[to] = self._draw.choice("123456789"), number[to], number[at]
        options = [
            "".join(replaced),
            "".join(swapped),
            self._draw.choice([*filter(str.isdigit, stated), number]),
        ]
        options += [number + "0"] if number.isdigit() and len(number) < 4 else []
        new = self._draw.choice(options)
        return old[0] if new[0] == "0" != number[0] else sign + new + unit

    def _phrases(self, sentence: str) -> list["Phrase"]:
        """Its names, and its nouns with their article and up to two words between."""
        words = list(_WORD.finditer(sentence))
        found: list[Phrase] = []
        for at, word in enumerate(words):
            if found and word.start() < found[-1].stop:
                continue
            article, run = word[0].lower() in ("a", "an", "the"), [word]
            if not article and not self._is_name(word[0], first=not at):
                continue
            for then in words[at + 1 :]:
                goes_on = (
                    not _FUNCTION_WORD.fullmatch(then[0]) and len(run) < 4
                    if article
                    else then[0][0].isupper()
                )
                if not goes_on or sentence[run[-1].end() : then.start()] != " ":
                    break
                run.append(then)
            ends = [
                each.end() for each in run if each[0] in self._nouns or self._is_name(each[0], each is word)
            ]
            if ends:
                text = sentence[word.start() : ends[-1]]
                found.append(Phrase(word.start(), ends[-1], text[0].lower() + text[1:] if article else text))
        return found

    def _is_name(self, word: str, first: bool) -> bool:
        """A sentence's first word has a capital anyway, so it must not be an ordinary word too."""
        return word.istitle() and len(word) > 2 and not (first and self._counts[word.lower()])

    @cached_property
    def _sentences(self) -> set[str]:
        return {sentence for row in self._rows for sentence in (row.premise, row.hypothesis)}

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(word for sentence in self._sentences for word in _WORD.findall(sentence))

    @cached_property
    def _nouns(self) -> set[str]:
        """The words that stand between an article and a phrase's end in one use of twelve, or more."""
        framed = Counter(word for sentence in self._sentences for word in _NOUN.findall(sentence))
        return {word for word, count in framed.items() if 12 * count >= self._counts[word]}


class Phrase(NamedTuple):
    start: int
    stop: int
    text: str
    """As it is written inside a sentence."""


def _put(sentence: str, place: Phrase, text: str) -> str:
    text = text if place.start else text[0].upper() + text[1:]
    return sentence[: place.start] + text + sentence[place.stop :]


def _respelt(old: re.Match[str]) -> str:
    """The same quantity, in other words if it has any."""
    number, unit = old["number"], old["unit"] or ""
    if not old["sign"]:
        digits = {word: str(value) for value, word in enumerate(NUMBER_WORDS, 2)}
        number = (digits | {value: word for word, value in digits.items()}).get(number, number)
    if re.fullmatch(r"\d{1,3}(,\d{3})+", number):
        number = number.replace(",", "")
    return old["sign"] + number + {"%": " percent", "percent": "%"}.get(unit.strip(), unit)
