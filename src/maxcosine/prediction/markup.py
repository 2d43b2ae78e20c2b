"""Text as a reader sees it: without Markdown, HTML, citations and invisible characters."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from maxcosine.corpus.tokens import normalise

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

BLOCK_TAGS = frozenset(
    "article aside blockquote body br caption dd details div dl dt figcaption figure footer h1 h2 h3 h4 h5 "  # noqa: SIM905
    "h6 head header hr html li main nav ol p pre section summary table tbody tfoot thead title tr ul".split()
)
HIDING_TAGS = frozenset({"del", "s", "strike", "script", "style"})
"""What stands between these is struck out, or never shown."""
INLINE_TAGS = frozenset(
    "a abbr b big cite code em font i img ins kbd link mark meta q samp small span strong sub sup td th "  # noqa: SIM905
    "time tt u var wbr".split()
)
DEEPEST = 20
"""The parser drops what is nested deeper, so such a text is read as one paragraph."""

# Control characters are gone by then, so they can stand for a link's ends, and for signs that are no markup.
_LINK, _END = "\x01", "\x02"
_PROTECT, _RESTORE = str.maketrans("*`>", "\x03\x04\x05"), str.maketrans("\x03\x04\x05", "*`>", _LINK + _END)
_NO_MARKUP = re.compile(r"(?<=[\w)])(?:\*++|`)(?=[\w(])|(?<!`)``(?!`)|^>(?= ?[-\d=])", re.MULTILINE)
"""As in 2*3*4, it`s, Treebank's quotes and > 5 mg."""
_MARKED = re.compile(r"[^ -~]|[*_`~<\[\\&#]|://|\(|^\W|^\d+[.)]")
_UNUSUAL = re.compile(r"[^\t\n\r -~]")
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u3164\uffa0\ufe00-\ufe0f\U000e0100-\U000e01ef\U0001f3fb-\U0001f3ff]"
)
"""Invisible, though Unicode calls them letters or marks."""
_STRUCK = re.compile(r"[^\u0335\u0336][\u0335\u0336]+")
_BULLET = re.compile(r"^[ \t]*+(?:[•◦‣⁃∙·▪▫■□●○◆►▸➢➤]|[–—](?= \D))[ \t]*", re.MULTILINE)
_TAG = re.compile(r"<(/?)(\w+)(?:\s[^=]*+=.*|\s*/?)>", re.DOTALL)

_ADDRESS = r"https?://[^\s()]{1,2000}+"
_SOURCE = r"(?i:sources?|citations?|refs?|references?)"
_NUMBERS = r"[1-9]\d{0,2}(?:[,–-]\ ?[1-9]\d{0,2}){0,20}"
_NAME = r"[A-Z][\w-]{1,30}"
_AUTHORS = rf"{_NAME}\ (?:et\ al\.,?|&\ {_NAME},)\ \d{{4}}[a-z]?"
"""A lone name with a year may be a place or a month, so it stays."""
_CITATION = re.compile(
    rf"""
    (?<![ \t]) [ \t]*+ \^? (?:
        {_LINK} \[ {_NUMBERS} \] {_END}
      | (?<=[a-z.,^{_END}]) {_LINK} {_NUMBERS} {_END}
      | \[ (?: \^\w{{1,30}} | citation\ needed | (?i:doc|document|source|ref|note)[\ _]?\d+ ) \]
      | [\[(] {_SOURCE}: [^\[\]()]{{1,200}} [\])]
      | 【 \d [^【】]{{0,100}} 】
      | \( {_AUTHORS} (?: ;\ {_AUTHORS} ){{0,10}} \)
      | \( (?:see\ )? (?: (?: {_LINK}[^{_LINK}{_END}]{{0,200}}{_END} | {_ADDRESS} ) [,;]?\ ? ){{1,10}} \)
      | (?<=[.!?]\ ) (?: {_SOURCE}:\ )?
        (?: {_LINK} (?i:(?:read|learn|see)\ )? [^\s{_END}]{{0,30}} {_END} | {_ADDRESS} ) \.? $
      | (?<=[a-z][.,]) [¹²³⁰⁴-⁹]+ | (?<=[a-z][.,]\^) \d{{1,3}}\b
      | (?P<number> (?: \[ {_NUMBERS} \] )+ )
    )""",
    re.VERBOSE | re.MULTILINE,
)
_BEFORE_A_VALUE = re.compile(r"(?:=|\b(?:is|are|was|were|be|in|of|to|equals|returns|interval|range|list))$")
_SENTENCE = re.compile(r"[^\n.!?]+")
_STRESSED = re.compile(r"\b(?:NOT|NO|NEVER|CANNOT|[A-Z]{2,6}N['’]T)\b")


def plain(text: str) -> str:
    """Lines stay lines. What is struck out goes, symbols become words, and capitals become ordinary text."""
    if _MARKED.search(text) and not re.fullmatch(r"\s*\d+[.)]\s*", text):  # a lone number starts no list
        text = _BULLET.sub("- ", _STRUCK.sub("", _UNUSUAL.sub(lambda found: _visible(found[0]), text)))
        text = _shown(_tokens(_NO_MARKUP.sub(lambda found: found[0].translate(_PROTECT), text)))
        text = _CITATION.sub(_unless_a_value, text).translate(_RESTORE)
        text = _UNUSUAL.sub(lambda found: _in_words(found[0]), text)
        text = re.sub(r"(?<=\d)\^(?=st|nd|rd|th)", "", re.sub(r"  +", " ", text)).strip()
    return _STRESSED.sub(lambda found: found[0].lower(), _SENTENCE.sub(_unshouted, text))


@cache
def _parser() -> "MarkdownIt":
    """Without the rules that would take indented text for code, or hide a line that starts with [a]:."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": DEEPEST}).enable("strikethrough")
    return parser.disable(["code", "fence", "html_block", "reference"])


def _tokens(text: str) -> Iterator["Token"]:
    blocks = _parser().parse(text)
    if any(block.level >= DEEPEST - 1 for block in blocks):
        blocks = _parser().parseInline(text)
    for block in blocks:
        yield from block.children or [block]


def _shown(tokens: Iterable["Token"]) -> str:
    parts: list[str] = []
    opened: dict[str, list[int | None]] = defaultdict(list)  # by tag: where each starts, if it hides text
    for token in tokens:
        name, closes = token.tag, token.nesting < 0
        if token.type == "html_inline":
            tag = _TAG.fullmatch(token.content)
            name, closes = (tag[2].lower(), bool(tag[1])) if tag else ("", False)
            if name not in BLOCK_TAGS | HIDING_TAGS | INLINE_TAGS:  # as in List<String>, or a<b and c>d
                parts.append("" if token.content.startswith("<!") else token.content)
                continue
        elif not token.nesting:
            parts.append("\n" if token.type.endswith("break") else token.content)
            continue
        elif token.type == "list_item_open" and len(token.info) > 2:  # a year, say, and no item's number
            parts.append(f"{token.info}{token.markup} ")
        if not closes:
            opened[name].append(
                len(parts) if name in HIDING_TAGS or "line-through" in token.content else None
            )
        elif opened[name] and (start := opened[name].pop()) is not None:
            del parts[start:]
        if name == "a":
            parts.append(_END if closes else _LINK)
        elif name in BLOCK_TAGS and (closes or not token.block):
            parts.append("\n" if name == "br" else "\n\n")
        elif name in ("td", "th") or (name == "sup" and not closes):
            parts.append("^" if name == "sup" else " ")
    return "".join(parts)


def _unless_a_value(found: re.Match[str]) -> str:
    """Numbers in brackets may also be what the sentence is about: "is [1, 2]", or "items[1] is"."""
    text, (start, end) = found.string, found.span()
    before, glued = text[max(start - 12, 0) : start], found[0].startswith("[")
    index = glued and before[-1:].isalnum() and (not before[-2:].isalpha() or text[end : end + 1] == " ")
    return found[0] if found["number"] and (index or _BEFORE_A_VALUE.search(before)) else ""


@lru_cache(4096)
def _visible(character: str) -> str:
    if character.isspace():
        return character if unicodedata.category(character) == "Zs" else "\n"
    return "" if unicodedata.category(character) in ("Cc", "Cf") or _BLANK.match(character) else character


@lru_cache(4096)
def _in_words(character: str) -> str:
    """A symbol's name, because a tokenizer reads all those that it does not know as one and the same."""
    kind, name = unicodedata.category(character), unicodedata.name(character, f"U+{ord(character):X}")
    usual = character <= "\xff" or character in "€\ufffd" or "\u2500" <= character < "\u25a0"  # a box's lines
    if not _visible(character) or usual or kind not in ("So", "Sm", "Sc", "Cn"):
        return _visible(character)
    if re.search(r"CHECK MARK|WITH CHECK", name):
        return " yes "
    if re.search(r"CROSS MARK|BALLOT X|BOX WITH X|HEAVY MULTIPLICATION X", name):
        return " no "
    return f" {name.lower()} " if normalise(character) == character else character


def _unshouted(found: re.Match[str]) -> str:
    sentence = found[0]
    if not sentence.isupper() or sum(word.isalpha() and len(word) > 1 for word in sentence.split()) < 2:
        return sentence
    return re.sub(r"^\W*\w|\bi\b", lambda start: start[0].upper(), sentence.lower())
