"""Tells a pair that is not in a model's language. Names, which may come from any language, do not count."""

from functools import cache
from typing import Any

REFUSED = 13.0
"""A pair is refused if the log odds for another language, summed over its two texts, are higher."""
DOUBTED = 3.0
"""Up to these odds, a text is taken to be in the model's language."""
ALIKE = {"en": ("pcm",)}
"""Terse English is often taken for Nigerian Pidgin."""
NO_LANGUAGE = "zxx"
ONLY_ENGLISH = frozenset("the and with that this there they their from have were which would you it".split())  # noqa: SIM905
"""A text in which these are one word in ten is English, which spares the identifier half its work."""


@cache
def identifier() -> Any:
    """Our own, since a program may have narrowed the languages of py3langid's shared one."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)  # arrays in its wheel, and no pickle


def name_of(language: str) -> str:
    return "English" if language == "en" else f"the language {language!r}"


def odds_against(text: str, language: str) -> float:
    """The log of how much likelier another language is, both with any names and without."""
    words = text.lower().split()
    if language == "en" and 10 * sum(map(ONLY_ENGLISH.__contains__, words)) >= len(words):
        return 0.0
    odds = _odds(text.lower(), language)
    if odds > DOUBTED:
        words = [word for at, word in enumerate(text.split()) if not _may_be_a_name(word, first=not at)]
        common = " ".join(words)
        if any(map(str.isalpha, common)):
            return min(odds, _odds(common, language))
    return odds


def foreign_part(premise: float, hypothesis: float) -> str | None:
    """From the odds against each text of a pair, what is in another language, if anything."""
    if premise + hypothesis <= REFUSED:
        return None
    return "premise" if hypothesis <= DOUBTED else "hypothesis" if premise <= DOUBTED else "pair"


def _may_be_a_name(word: str, first: bool) -> bool:
    """A short first word is more likely an article or a pronoun."""
    return word.lstrip("\"'“‘([")[:1].isupper() and not (first and len(word) <= 3)


def _odds(text: str, language: str) -> float:
    text, own = f" {text} ", (language, *ALIKE.get(language, ()))
    best, score = identifier().classify(text)  # twice as fast as ranking them all
    if best in (*own, NO_LANGUAGE):
        return 0.0
    return float(score - max(each for other, each in identifier().rank(text) if other in own))
