"""Pairs whose label follows from their meaning.

The hypothesis and the label are drawn independently and the premise is built to fit both, so the
hypothesis alone says nothing of the label.
"""

from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple, TypeVar

from maxcosine.sources.demo import senses

LABELS = ("entailment", "contradiction", "neutral")
DENIED = 0.5
"""The share of contradictions in which the premise adds "failed to" or "did not". No hypothesis word
matches those words, so only a model that also reads the premise can see them."""

Word = TypeVar("Word")


class Pair(NamedTuple):
    premise: str
    hypothesis: str
    label: str


@dataclass(frozen=True)
class Sentence:
    """The [adjective] noun [from the place] [frame] verb the thing."""

    adjective: str | None
    noun: str
    place: str | None
    frame: str | None
    verb: senses.Verb
    thing: str

    def __str__(self) -> str:
        place = self.place and f"from the {self.place}"
        verb = f"{self.frame} {self.verb.plain}" if self.frame else self.verb.past
        words = ("The", self.adjective, self.noun, place, verb, "the", self.thing)
        return " ".join(filter(None, words)) + "."


def draw_pair(random: Random) -> Pair:
    hypothesis = draw_sentence(random)
    label = random.choice(LABELS)
    premise = _entailing(hypothesis, random)
    if label == "contradiction":
        premise = random.choice(_contradicting(premise, hypothesis, random))
    elif label == "neutral":
        premise = random.choice(_undecided(premise, hypothesis, random))
    return Pair(str(premise), str(hypothesis), label)


def draw_sentence(random: Random) -> Sentence:
    adjective, verb = _either(senses.OPPOSITE_ADJECTIVES, random), _either(senses.OPPOSITE_VERBS, random)
    return Sentence(
        adjective=_perhaps((adjective,), 0.7, random),
        noun=random.choice(senses.NOUNS),
        place=_perhaps(senses.PLACES, 0.5, random),
        frame=_perhaps(("did not",), 0.1, random),
        verb=verb,
        thing=random.choice(verb.objects),
    )


def _entailing(hypothesis: Sentence, random: Random) -> Sentence:
    """Says as much as the hypothesis or more: a narrower noun, added detail, other wording."""
    frames = senses.FRAMES[False] if hypothesis.frame else (None, None, *senses.FRAMES[True])
    return replace(
        hypothesis,
        adjective=hypothesis.adjective or _perhaps(senses.ADJECTIVES, 0.5, random),
        noun=random.choice((hypothesis.noun, *senses.HYPONYMS.get(hypothesis.noun, ()))),
        place=hypothesis.place or _perhaps(senses.PLACES, 0.5, random),
        frame=random.choice(frames),
    )


def _contradicting(premise: Sentence, hypothesis: Sentence, random: Random) -> list[Sentence]:
    """Single changes that make an entailing premise deny the hypothesis."""
    if hypothesis.frame:
        return [replace(premise, frame=random.choice((None, *senses.FRAMES[True])))]
    if random.random() < DENIED:
        return [replace(premise, frame=random.choice(senses.FRAMES[False]))]
    options = [replace(premise, verb=senses.OPPOSITE_VERB[hypothesis.verb])]
    if hypothesis.adjective:
        options.append(replace(premise, adjective=senses.OPPOSITE_ADJECTIVE[hypothesis.adjective]))
    return options


def _undecided(premise: Sentence, hypothesis: Sentence, random: Random) -> list[Sentence]:
    """Single changes that make an entailing premise silent on a part of the hypothesis."""
    options = []
    if hypothesis.adjective:
        options.append(replace(premise, adjective=None))
    if hypothesis.place:
        options.append(replace(premise, place=None))
    if hypothesis.noun in senses.HYPERNYM:
        options.append(replace(premise, noun=senses.HYPERNYM[hypothesis.noun]))
    return options or [replace(premise, frame=random.choice(senses.FRAMES[None]))]


def _either(opposites: tuple[tuple[Word, Word], ...], random: Random) -> Word:
    """One of two opposites. As in real text, the first is much the commoner."""
    return random.choices(random.choice(opposites), weights=(6, 1))[0]


def _perhaps(words: tuple[str, ...], chance: float, random: Random) -> str | None:
    return random.choice(words) if random.random() < chance else None
