"""Draws a prediction: its label, its two sentences, and their matches.

A picture is as narrow as a phone's screen or a paper's column, and grows downwards. It holds no script
and loads nothing.
"""

import html
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from maxcosine.corpus.tokens import tokenise
from maxcosine.prediction.answer import Answer, Match

PAPER, CHIP, RULE, INK, FAINT = "#ffffff", "#e8ebef", "#d1d9e0", "#1f2328", "#59636e"
GREY, BLUE, TINT, GREEN, RED, AMBER = "#8c959f", "#0969da", "#c8e4ff", "#1a7f37", "#cf222e", "#9a6700"
IN_THE_DARK = {
    **{PAPER: "#151b23", CHIP: "#2f353d", RULE: "#3d444d", INK: "#f0f6fc", FAINT: "#9da7b3"},
    **{GREY: "#7d8590", BLUE: "#58a6ff", TINT: "#17457c", GREEN: "#3fb950", RED: "#ff7b72", AMBER: "#d29922"},
}
LABEL_COLOURS = {"entailment": GREEN, "contradiction": RED, "neutral": AMBER}
FONTS = "Helvetica, Arial, 'Liberation Sans', sans-serif"
X_HEIGHT = 0.53
"""About Helvetica's, in ems. A larger stand-in such as DejaVu is shrunk to it, to keep words apart."""

WIDTH, MARGIN = 420, 18
ROOM = WIDTH - 2 * MARGIN
LARGE, WORD, SMALL = 24, 16, 13
"""The sizes of type."""
BOX, NOTE, GAP = 24, 16, 3
"""The height of a word's box and of a line of small type, and the space between two boxes."""

LINES = (
    "A line joins each word of the hypothesis to its match. "
    "The figure by a word is its cosine with its match."
)
NAMES = (
    "Under each word of the hypothesis are its match and their cosine. "
    "Under a blue word of the premise is each word that chose it."
)
CHOSEN = "The answer was decided from these sentences, which were chosen from a longer premise."
CAVEAT = "The model is not known to decide from these matches, so they may not explain the label."
PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>maxcosine predictions</title>
<style>
:root {{ color-scheme: light dark }}
body {{ font: 15px/1.5 {fonts}; margin: 1em; overflow-wrap: anywhere }}
main {{ display: flex; flex-wrap: wrap; gap: 2em 1em }}
figure {{ margin: 0; width: {width}px; max-width: 100% }}
dt, figcaption {{ font-weight: 600 }}
dd {{ margin: 0 0 .4em }}
</style>
{remark}<main>
{figures}
</main>
</html>
"""


class Word(NamedTuple):
    """A word as it is drawn."""

    match: Match
    colour: str
    """Of its box: `TINT` in a match of different words, `CHIP` in one of the same word, else `PAPER`."""
    notes: Sequence[str]
    """The lines of small type that go with it."""

    @property
    def box(self) -> float:
        return _width(_short(self.match.word, WORD), WORD) + (2 if self.colour == PAPER else 9)

    @property
    def width(self) -> float:
        return max([self.box, *(_width(_short(note, SMALL), SMALL) + 6 for note in self.notes)])


class Card:
    """A picture that is written from the top down. `y` is how far it has got."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.y: float = MARGIN

    def verdict(self, label: str, probabilities: dict[str, float]) -> None:
        colour = LABEL_COLOURS.get(label, INK)
        self.parts.append(_text(MARGIN, self.y + 20, _short(label, LARGE), LARGE, colour, bold=True))
        self.y += 30
        for name, probability in probabilities.items():
            self.y += 19
            ink, bar = (INK, colour) if name == label else (FAINT, FAINT)
            self.parts += [
                _titled(name, _text(MARGIN, self.y, _short(name, SMALL, 120), SMALL, ink)),
                _box(MARGIN + 126, self.y - 8, 200, 7, CHIP, 3),
                _box(MARGIN + 126, self.y - 8, 200 * probability, 7, bar, 3),
                _text(MARGIN + ROOM, self.y, f"{probability:.1%}", SMALL, ink, "end"),
            ]
        self.y += 8

    def heading(self, text: str) -> None:
        self.parts.append(_text(MARGIN, self.y + 24, text, SMALL + 1, INK, bold=True))
        self.y += 31

    def remark(self, text: str) -> None:
        for line in textwrap.wrap(_visible(text), 58):
            self.parts.append(_text(MARGIN, self.y + SMALL, line, SMALL, FAINT))
            self.y += NOTE + 2

    def row(self, words: Sequence[Word], centres: Sequence[float], notes_above: bool = False) -> None:
        notes = NOTE * max(len(word.notes) for word in words)
        top, first_note = (self.y + notes, self.y + 11) if notes_above else (self.y, self.y + BOX + 14)
        for word, x in zip(words, centres, strict=True):
            own, match, cosine = word.match
            ink = BLUE if word.colour == TINT else FAINT
            drawn = _box(x - word.box / 2, top, word.box, BOX, word.colour, 5)
            drawn += _text(x, top + 17.5, _short(own, WORD), WORD, INK, "middle")
            for number, note in enumerate(word.notes):
                drawn += _text(x, first_note + NOTE * number, _short(note, SMALL), SMALL, ink, "middle")
            self.parts.append(_titled(f"{own}: {_short(match, SMALL)}, {cosine:.2f}", drawn))
        self.y += BOX + notes

    def sentence(self, words: Sequence[Word]) -> None:
        backwards = _backwards(words)
        for row in _wrapped(words):
            self.row(row, _centres(row, backwards))
            self.y += 10 if any(word.notes for word in row) else 3

    def key(self, sample: str, meaning: str) -> None:
        self.parts += [sample, _text(MARGIN + 32, self.y + SMALL, meaning, SMALL, FAINT)]
        self.y += NOTE + 2

    def svg(self, description: str) -> str:
        """It has a background of its own, so it can be read on any page, with or without its style."""
        dark = "".join(
            f'.maxcosine [{paint}="{light}"]{{{paint}:{colour}}}'
            for light, colour in IN_THE_DARK.items()
            for paint in ("fill", "stroke")
        )
        height = round(self.y + MARGIN)
        return "\n".join(
            [
                f'<svg xmlns="http://www.w3.org/2000/svg" class="maxcosine" width="{WIDTH}" '
                f'height="{height}" viewBox="0 0 {WIDTH} {height}" role="img" direction="ltr" '
                f'font-family="{FONTS}">',
                f"<desc>{_escaped(description)}</desc>",
                # A phone lays a file out on a page of a desktop's width.
                f"<style>svg.maxcosine{{max-width:100%;height:auto;font-size-adjust:{X_HEIGHT}}}"
                "@media (pointer:coarse){svg.maxcosine:root{width:100%}}"
                f"@media (prefers-color-scheme:dark){{{dark}}}</style>",
                _box(1, 1, WIDTH - 2, height - 2, PAPER, 12, f' stroke="{RULE}"'),
                *self.parts,
                "</svg>\n",
            ]
        )


def svg(prediction: Answer) -> str:
    """The picture, as a file's content or as an element of a page.

    Lines join the matches if each sentence fits on one row. Otherwise they are named under the words.
    """
    card = Card()
    if prediction.label is None:
        card.remark(reason := f"No label: {prediction.error}.")
        return card.svg(reason)
    card.verdict(prediction.label, prediction.probabilities)
    rows = _words(prediction, named=False)
    if prediction.evidence or any(len(list(_wrapped(row))) > 1 for row in rows):
        _draw_text(card, prediction)
    else:
        _draw_lines(card, prediction, *rows)
    if not prediction.explained:
        card.remark(CAVEAT)
    premise, hypothesis = (" ".join(word.match.word for word in row) for row in rows)
    role = "Chosen from a longer premise" if prediction.evidence else "Premise"
    return card.svg(f"{prediction.label}. {role}: {premise} Hypothesis: {hypothesis}")


def page(figures: Iterable[tuple[str, str, str, Answer]], remark: str = "") -> str:
    """A web page of pictures, each with its heading, and its premise and hypothesis as they were given."""
    shown = [
        f"<figure><figcaption>{_escaped(heading)}</figcaption>{svg(prediction)}"
        f"<details{' open' * (prediction.label is None)}><summary>The pair as it was given</summary><dl>"
        f'<dt>Premise</dt><dd dir="auto">{_escaped(premise)}</dd>'
        f'<dt>Hypothesis</dt><dd dir="auto">{_escaped(hypothesis)}</dd></dl></details></figure>'
        for heading, premise, hypothesis, prediction in figures
    ]
    remark = f"<p>{_escaped(remark)}</p>" if remark else ""
    return PAGE.format(fonts=FONTS, width=WIDTH, remark=remark, figures="\n".join(shown))


def _draw_lines(card: Card, prediction: Answer, premise: list[Word], hypothesis: list[Word]) -> None:
    """Two words that match each other have one line. The hypothesis's lie on top."""
    above, below = (_centres(words, _backwards(words)) for words in (premise, hypothesis))
    of_hypothesis, of_premise = _targets(prediction)
    card.heading("Premise")
    card.row(premise, above, notes_above=True)
    top, card.y = card.y, card.y + 72
    alone = [(word, target) for word, target in enumerate(of_premise) if of_hypothesis[target] != word]
    card.parts += [_line(above[word], top, below[target], card.y, None) for word, target in alone]
    for word, target, x in zip(hypothesis, of_hypothesis, below, strict=True):
        card.parts.append(_line(above[target], top, x, card.y, word.colour))
    card.row(hypothesis, below)
    card.y -= 6
    card.heading("Hypothesis")
    _draw_key(card, LINES)
    if alone:
        dashes = _line(MARGIN, card.y + 9, MARGIN + 24, card.y + 9, None)
        card.key(dashes, "From a word of the premise to its own match")


def _draw_text(card: Card, prediction: Answer) -> None:
    premise, hypothesis = _words(prediction, named=True)
    card.heading("Premise")
    if prediction.evidence:
        card.remark(CHOSEN)
        card.y += 6
    starts = accumulate((len(tokenise(sentence)) for sentence in prediction.evidence[:-1]), initial=0)
    for start, end in pairwise([*starts, len(premise)]):
        top = card.y
        card.sentence(premise[start:end])
        if prediction.evidence:
            card.parts.append(_box(MARGIN - 9, top, 3, card.y - top - 3, FAINT, 1.5))
            card.y += 12
    card.heading("Hypothesis")
    card.sentence(hypothesis)
    _draw_key(card, NAMES)


def _draw_key(card: Card, how_to_read: str) -> None:
    card.parts.append(_box(MARGIN, card.y + 6, ROOM, 1, RULE, 0))
    card.y += 15
    card.remark(how_to_read)
    card.y += 3
    for colour, meaning in (TINT, "A match of two different words"), (CHIP, "A match of the same word"):
        card.key(_box(MARGIN, card.y + 2, 24, 13, colour, 4), meaning)


def _words(prediction: Answer, named: bool) -> tuple[list[Word], list[Word]]:
    """The premise and the hypothesis, both coloured by the hypothesis's matches."""
    chosen_by: list[list[Word]] = [[] for _ in prediction.premise_alignment]
    premise, hypothesis = [], []
    for match, target in zip(prediction.alignment, _targets(prediction)[0], strict=True):
        colour = CHIP if match.word.casefold() == match.match.casefold() else TINT
        hypothesis.append(Word(match, colour, [match.match] * named + [f"{match.cosine:.2f}"]))
        chosen_by[target].append(hypothesis[-1])
    for match, words in zip(prediction.premise_alignment, chosen_by, strict=True):
        others = dict.fromkeys(word.match.word for word in words if word.colour == TINT)
        notes = [", ".join(others)] * bool(others) if named else [f"{match.cosine:.2f}"]
        premise.append(Word(match, TINT if others else CHIP if words else PAPER, notes))
    return premise, hypothesis


def _targets(prediction: Answer) -> list[list[int]]:
    """Where the matches of the hypothesis are, and those of the premise.

    A word that lost a tie is shown as its own match, and not at its `positions`.
    """
    sides, targets = (prediction.alignment, prediction.premise_alignment), []
    for own, other, positions in zip(sides, reversed(sides), prediction.positions, strict=True):
        words = [match.word.casefold() for match in other]
        stated = zip((match.match.casefold() for match in own), positions or [0] * len(own), strict=True)
        targets.append([at if words[at] == match else words.index(match) for match, at in stated])
    return targets


def _wrapped(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """A comma or a full stop takes the word before it to the next row."""
    row: list[Word] = []
    for word in words:
        if sum(each.width + GAP for each in row) + word.width > ROOM:
            joined = len(row) > 1 and word.match.word in ".,;:!?" and row[-1].width + GAP + word.width <= ROOM
            carried = [row.pop()] if joined else []
            yield row
            row = carried
        row.append(word)
    yield row


def _centres(row: Sequence[Word], backwards: bool) -> list[float]:
    """Words in a script that runs against their sentence keep their own order."""
    runs = groupby(range(len(row)), lambda number: _backwards([row[number]], backwards) != backwards)
    centres, used = [0.0] * len(row), 0.0
    for against, run in runs:
        for number in sorted(run, reverse=against):
            x = MARGIN + used + row[number].width / 2
            centres[number] = WIDTH - x if backwards else x
            used += row[number].width + GAP
    return centres


def _backwards(words: Sequence[Word], otherwise: bool = False) -> bool:
    """Whether the first letter is of a script that reads from right to left."""
    kinds = (unicodedata.bidirectional(letter) for word in words for letter in word.match.word)
    return next((kind != "L" for kind in kinds if kind in ("L", "R", "AL")), otherwise)


def _line(x: float, y: float, to_x: float, to_y: float, colour: str | None) -> str:
    """In the colour that goes with a word's box, or else dashed."""
    middle, stroke = (y + to_y) / 2, BLUE if colour == TINT else GREY
    path = f"M{x:.1f} {y:.1f}C{x:.1f} {middle:.1f} {to_x:.1f} {middle:.1f} {to_x:.1f} {to_y:.1f}"
    style = 'stroke-width="2"' if colour else 'stroke-dasharray="3 4"'
    return f'<path d="{path}" fill="none" stroke="{stroke}" {style}/>'


def _box(x: float, y: float, width: float, height: float, colour: str, radius: float, more: str = "") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect {place} rx="{radius}" fill="{colour}"{more}/>'


def _text(
    x: float, y: float, text: str, size: int, colour: str, anchor: str = "start", bold: bool = False
) -> str:
    style = f'font-size="{size}" fill="{colour}" text-anchor="{anchor}"' + ' font-weight="600"' * bold
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{_escaped(text)}</text>'


def _titled(title: str, drawn: str) -> str:
    """The title shows when the pointer is over the drawing."""
    return f"<g><title>{_escaped(title)}</title>{drawn}</g>"


def _width(text: str, size: float) -> float:
    """About Helvetica's, and a generous guess for the scripts that it lacks."""

    def ems(letter: str) -> float:
        if unicodedata.category(letter) in ("Mn", "Me"):
            return 0
        if unicodedata.east_asian_width(letter) in "WF" or letter in "MW@%…":
            return 1
        if letter in "fijlrtI.,:;'!()- ":
            return 0.31
        return 0.82 if letter in "mw" else 0.74 if letter.isupper() else 0.57 if letter.isascii() else 0.66

    return size * sum(map(ems, text))


def _short(text: str, size: float, room: float = ROOM - 40) -> str:
    """As much of the text as fits."""
    text = _visible(text)
    if _width(text, size) <= room:
        return text
    ends = accumulate((_width(letter, size) for letter in text), initial=size)
    return text[: sum(end <= room for end in ends) - 1] + "…"


def _visible(text: str) -> str:
    """With an escape for each control character, except the joiners that some scripts need."""
    return "".join(
        c if c.isprintable() or c in "\u200c\u200d" else " " if c.isspace() else ascii(c)[1:-1] for c in text
    )


def _escaped(text: str) -> str:
    return html.escape(_visible(text), quote=False)
