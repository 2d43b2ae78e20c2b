"""The one tokeniser, for training and prediction: Penn Treebank style, as in SNLI's parses."""

import re
import unicodedata
from collections.abc import Container, Sequence

MAX_TOKENS = 1000
MAX_CHARACTERS = 50 * MAX_TOKENS

_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚ʼ´", "'")
    | dict.fromkeys("“”„", '"')
    | dict.fromkeys("‐‑−", "-")
    | dict.fromkeys("–—", " -- ")
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufe0f\ufeff")  # soft hyphen and other invisible marks
)
# `\w` leaves out combining marks, such as the vowel signs of Indic scripts.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c).startswith("M"))
_LETTER = rf"[\w\u200c{_MARKS}]"
_CLITIC = r"'(?:s|m|d|re|ve|ll)\b"
_TOKEN = re.compile(
    rf"""
      n't\b | {_CLITIC}
    | [a-z]+(?=n't\b) | can(?=not\b)                    # do|n't, can|not
    | (?:[a-z]\.){{2,}} | (?:mrs?|ms|dr|st|jr|mt|vs|etc)\.(?!\.)
    | {_LETTER}+ (?: (?: [-/&] | (?<=\d)[.,:](?=\d) | (?!{_CLITIC})' ) {_LETTER}+ )*
                                                        # t-shirt, 1,000.5, o'clock
    | \.{{2,}} | -{{2,}} | `` | '' | -[lr][rsc]b-       # Treebank's own quotes and brackets
    | [^\s\x00-\x1f\x7f]
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def normalise(text: str) -> str:
    """One spelling for accents, ligatures, quotes and dashes, however they were typed."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text.translate(_PLAIN))


def tokenise(text: str, lowercase: bool = True) -> list[str]:
    """Split off punctuation and clitics. Text that is already tokenised comes back as it is."""
    text = normalise(text)
    return _TOKEN.findall(text.lower() if lowercase else text)


def sentence_problem(text: str) -> str | None:
    """Why a model cannot read this sentence, in words that follow "the premise", or None if it can."""
    if len(text) > MAX_CHARACTERS:
        return f"has more than {MAX_CHARACTERS:,} characters"
    text = normalise(text)
    if not _TOKEN.search(text):
        return "is empty"
    if len(text) > MAX_TOKENS and len(tokenise(text)) > MAX_TOKENS:
        return f"has more than {MAX_TOKENS:,} tokens"
    if not text.isascii() and _SURROGATE.search(text):
        return "is not valid Unicode"
    return None


def knows_a_word(tokens: Sequence[str], unknown: Container[str]) -> bool:
    """Whether a model can read a sentence at all. If not, its pair gets no label and counts as a miss.

    Punctuation is no word, and a number is one only in a sentence with no letters.
    """
    in_word = str.isalpha if any(map(str.isalpha, "".join(tokens))) else str.isdigit
    return any(token not in unknown and any(map(in_word, token)) for token in tokens)
