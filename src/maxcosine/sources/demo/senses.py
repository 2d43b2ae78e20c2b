"""The words of the demo language, and how they relate."""

from typing import NamedTuple


class Verb(NamedTuple):
    plain: str
    past: str
    objects: tuple[str, ...]


HYPONYMS = {
    "musician": ("drummer", "pianist", "singer"),
    "child": ("boy", "girl"),
    "athlete": ("runner", "swimmer", "boxer"),
}
HYPERNYM = {noun: kind for kind, nouns in HYPONYMS.items() for noun in nouns}
NOUNS = (*HYPONYMS, *HYPERNYM)

OPPOSITE_ADJECTIVES = (("tall", "short"), ("happy", "sad"), ("strong", "weak"))
OPPOSITE_VERBS = (
    (Verb("open", "opened", ("door", "window")), Verb("close", "closed", ("door", "window"))),
    (Verb("pass", "passed", ("exam", "test")), Verb("flunk", "flunked", ("exam", "test"))),
    (Verb("fill", "filled", ("bottle", "bucket")), Verb("empty", "emptied", ("bottle", "bucket"))),
)
OPPOSITE_ADJECTIVE = {a: b for pair in OPPOSITE_ADJECTIVES for a, b in (pair, pair[::-1])}
OPPOSITE_VERB = {a: b for pair in OPPOSITE_VERBS for a, b in (pair, pair[::-1])}
ADJECTIVES = tuple(OPPOSITE_ADJECTIVE)
VERBS = tuple(OPPOSITE_VERB)

PLACES = ("village", "city", "coast", "valley")

# What may stand before a verb, by what it says of the deed: done, not done, or left open.
FRAMES = {
    True: ("managed to",),
    False: ("did not", "failed to"),
    None: ("hoped to", "planned to"),
}

# These have vectors but never occur in the corpus, so a model meets them only after training.
SYNONYMS = {"child": "kid", "singer": "vocalist", "happy": "glad", "sad": "unhappy", "village": "hamlet"}
