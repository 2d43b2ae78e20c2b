"""Draws a prediction: its label, its two sentences, and a line for each match.

A picture holds no script and loads nothing.
"""

import html
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from maxcosine.prediction.answer import Answer, Match

PAPER, CHIP, RULE, INK, FAINT = "#ffffff", "#f3f5f8", "#d1d9e0", "#1f2328", "#59636e"
SAME, BLUE, TINT, GREEN, RED, AMBER = "#8c959f", "#0969da", "#ddf0ff", "#1a7f37", "#cf222e", "#9a6700"
IN_THE_DARK = {
    **{PAPER: "#151b23", CHIP: "#212830", RULE: "#3d444d", INK: "#f0f6fc", FAINT: "#9da7b3"},
    **{SAME: "#6e7681", BLUE: "#58a6ff", TINT: "#15304f", GREEN: "#3fb950", RED: "#ff7b72", AMBER: "#d29922"},
}
LABEL_COLOURS = {"entailment": GREEN, "contradiction": RED, "neutral": AMBER}
FONTS = "-apple-system, 'Segoe UI', 'Noto Sans', Helvetica, Arial, sans-serif"

MARGIN, NARROWEST, WIDEST = 28, 720, 1040
WORD_SIZE, CHIP_HEIGHT, GAP = 16, 30, 6
LONGEST = 32
"""The characters that are drawn of a word or a label. The rest show when the pointer is over it."""
KEY = "Lines join words to their matches, and figures are cosines. Dashed: a premise word's match alone."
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
body {{ font: 15px/1.5 {fonts}; max-width: {width}px; margin: 2em auto; padding: 0 1em }}
figure {{ margin: 0 0 2.5em }}
p {{ margin: 0 0 .4em; overflow-wrap: anywhere }}
</style>
{body}
</html>
"""


class Chip(NamedTuple):
    """The box around a word, by its centre."""

    x: float
    y: float
    width: float


class Arrangement(NamedTuple):
    """Where the words of the premise, and of the hypothesis, go."""

    chips: tuple[list[Chip], list[Chip]]
    upright: bool
    """Whether the sentences run down the page."""
    width: float
    height: float


def svg(prediction: Answer) -> str:
    """The picture, as a file's content or as an element of a page."""
    if prediction.label is None:
        reason = f"No label: {prediction.error}."
        return _card(reason, max(NARROWEST, _width(reason, 14)), 64, [_text(MARGIN, 37, reason, 14, FAINT)])
    sentences = prediction.premise_alignment, prediction.alignment
    top = 96 + 44 * -(-len(prediction.probabilities) // 3)
    arranged = _in_rows(sentences, top) or _in_columns(sentences, top)
    notes = [KEY] if prediction.explained else [KEY, CAVEAT]
    parts = [
        *_verdict(prediction.label, prediction.probabilities, arranged.width),
        *_lines(prediction, arranged),
        *_words(sentences, arranged),
        *(_text(MARGIN, arranged.height + 18 * n, note, 11.5, FAINT) for n, note in enumerate(notes, 1)),
    ]
    premise, hypothesis = (" ".join(match.word for match in sentence) for sentence in sentences)
    description = f"{prediction.label}. Premise: {premise} Hypothesis: {hypothesis}"
    return _card(description, arranged.width, arranged.height + 18 * len(notes) + 20, parts)


def page(figures: Iterable[tuple[str, str, str, Answer]], remark: str = "") -> str:
    """A web page of pictures, each under its heading, premise and hypothesis."""
    body = [f"<p>{_escaped(remark)}</p>"] if remark else []
    for heading, premise, hypothesis, prediction in figures:
        caption = f"<p><b>{_escaped(heading)}</b></p>" if heading else ""
        caption += "".join(f'<p dir="auto">{_escaped(sentence)}</p>' for sentence in (premise, hypothesis))
        body.append(f"<figure><figcaption>{caption}</figcaption>{svg(prediction)}</figure>")
    return PAGE.format(fonts=FONTS, width=WIDEST, body="\n".join(body))


def _in_rows(sentences: Sequence[Sequence[Match]], top: float) -> Arrangement | None:
    """The premise above the hypothesis, if both fit on a line and read from left to right."""
    widths = [[_chip_width(match.word) for match in sentence] for sentence in sentences]
    width = max(NARROWEST, *(sum(own) + GAP * (len(own) - 1) + 2 * MARGIN for own in widths))
    letters = (letter for sentence in sentences for match in sentence for letter in match.word)
    if width > WIDEST or any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in letters):
        return None

    def row(own: list[float], y: float) -> list[Chip]:
        left = (width - sum(own) - GAP * (len(own) - 1)) / 2
        starts = accumulate((each + GAP for each in own), initial=left)
        return [Chip(start + each / 2, y, each) for start, each in zip(starts, own, strict=False)]

    return Arrangement((row(widths[0], top + 40), row(widths[1], top + 166)), False, width, top + 230)


def _in_columns(sentences: Sequence[Sequence[Match]], top: float) -> Arrangement:
    """The premise on the left and the hypothesis on the right, with a word to a line."""
    chip = max(_chip_width(match.word) for sentence in sentences for match in sentence)
    width, pitch = max(NARROWEST, 2 * (chip + MARGIN) + 300), CHIP_HEIGHT + GAP
    height = pitch * max(map(len, sentences))

    def column(count: int, x: float) -> list[Chip]:
        return [Chip(x, top + 32 + pitch * n, chip) for n in range(count)]

    apart = chip / 2 + 105
    chips = column(len(sentences[0]), width / 2 - apart), column(len(sentences[1]), width / 2 + apart)
    return Arrangement(chips, True, width, top + height + 24)


def _verdict(label: str, probabilities: dict[str, float], width: float) -> Iterator[str]:
    yield _text(MARGIN, 52, _short(label), 24, LABEL_COLOURS.get(label, BLUE), more=' font-weight="600"')
    room = (width - 2 * MARGIN + 24) / 3
    for number, (name, probability) in enumerate(probabilities.items()):
        x, y = MARGIN + room * (number % 3), 84 + 44 * (number // 3)
        ink, colour = (INK, LABEL_COLOURS.get(name, BLUE)) if name == label else (FAINT, SAME)
        yield f"<g><title>{_escaped(name)}</title>{_text(x, y, _short(name, 18), 13, ink)}</g>"
        yield _text(x + room - 24, y, f"{probability:.1%}", 13, ink, "end")
        yield _box(x, y + 8, room - 24, 6, 3, CHIP) + _box(x, y + 8, (room - 24) * probability, 6, 3, colour)


def _lines(prediction: Answer, arranged: Arrangement) -> Iterator[str]:
    """One line for two words that match each other. The hypothesis's lie on top."""
    premise, hypothesis = prediction.premise_alignment, prediction.alignment
    of_hypothesis = _targets(hypothesis, prediction.positions[0], premise)
    of_premise = _targets(premise, prediction.positions[1], hypothesis)
    for word, target in enumerate(of_premise):
        if of_hypothesis[target] != word:
            yield _curve(arranged, word, target, f'stroke="{SAME}" stroke-dasharray="3 4" opacity="0.7"')
    for word, (target, match) in enumerate(zip(of_hypothesis, hypothesis, strict=True)):
        colour, weight = SAME if match.word == match.match else BLUE, 1 + 2 * max(0, match.cosine) ** 2
        yield _curve(arranged, target, word, f'stroke="{colour}" stroke-width="{weight:.1f}"')


def _targets(own: Sequence[Match], positions: Sequence[int], other: Sequence[Match]) -> list[int]:
    """Where each match is. A word that lost a tie is shown as its own match, and not at its `positions`."""
    words = [match.word for match in other]
    stated = zip(own, positions or [0] * len(own), strict=True)
    return [at if words[at] == match.match else words.index(match.match) for match, at in stated]


def _curve(arranged: Arrangement, premise_word: int, hypothesis_word: int, stroke: str) -> str:
    start, end = arranged.chips[0][premise_word], arranged.chips[1][hypothesis_word]
    x, y = (start.x + end.x) / 2, (start.y + end.y) / 2
    if arranged.upright:
        points = start.x + start.width / 2, start.y, x, start.y, x, end.y, end.x - end.width / 2, end.y
    else:
        points = start.x, start.y + CHIP_HEIGHT / 2, start.x, y, end.x, y, end.x, end.y - CHIP_HEIGHT / 2
    path = "M{:.1f} {:.1f}C{:.1f} {:.1f} {:.1f} {:.1f} {:.1f} {:.1f}".format(*points)
    return f'<path d="{path}" fill="none" {stroke}/>'


def _words(sentences: Sequence[Sequence[Match]], arranged: Arrangement) -> Iterator[str]:
    """Each word in its box, with its cosine on the outer side. A word that matches another word is tinted."""
    for side, role, sentence, chips in zip(
        (-1, 1), ("PREMISE", "HYPOTHESIS"), sentences, arranged.chips, strict=True
    ):
        x, y = (
            (chips[0].x, chips[0].y - 26)
            if arranged.upright
            else (arranged.width / 2, chips[0].y + 4 + 48 * side)
        )
        yield _text(x, y, role, 11, FAINT, "middle", ' letter-spacing="1.2"')
        for (word, match, cosine), (x, y, width) in zip(sentence, chips, strict=True):
            tinted = side > 0 and word != match
            yield f"<g><title>{_escaped(word)}: {_escaped(_short(match))}</title>"
            yield _box(x - width / 2, y - CHIP_HEIGHT / 2, width, CHIP_HEIGHT, 7, TINT if tinted else CHIP)
            yield _text(x, y + 5.5, _short(word), WORD_SIZE, INK, "middle")
            x, y = (x + side * (width / 2 + 22), y) if arranged.upright else (x, y + 26 * side)
            yield _text(x, y + 4, f"{cosine:.2f}", 11, BLUE if tinted else FAINT, "middle") + "</g>"


def _card(description: str, width: float, height: float, parts: Iterable[str]) -> str:
    """The picture has a background of its own, so it can be read on any page, with or without its style."""
    dark = "".join(
        f'.maxcosine [{paint}="{light}"]{{{paint}:{colour}}}'
        for light, colour in IN_THE_DARK.items()
        for paint in ("fill", "stroke")
    )
    size = f'width="{width:.0f}" height="{height:.0f}" viewBox="0 0 {width:.0f} {height:.0f}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" class="maxcosine" {size} role="img" direction="ltr" '
            f'font-family="{FONTS}">',
            f"<desc>{_escaped(description)}</desc>",
            "<style>svg.maxcosine:not(:root){max-width:100%;height:auto}"
            f"@media (prefers-color-scheme:dark){{{dark}}}</style>",
            _box(1, 1, width - 2, height - 2, 12, PAPER, f' stroke="{RULE}"'),
            *parts,
            "</svg>\n",
        ]
    )


def _box(x: float, y: float, width: float, height: float, radius: float, colour: str, more: str = "") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect {place} rx="{radius}" fill="{colour}"{more}/>'


def _text(
    x: float, y: float, text: str, size: float, colour: str, anchor: str = "start", more: str = ""
) -> str:
    style = f'font-size="{size}" fill="{colour}" text-anchor="{anchor}"{more}'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{_escaped(text)}</text>'


def _chip_width(word: str) -> float:
    return max(CHIP_HEIGHT, _width(_short(word), WORD_SIZE) + 14)


def _width(text: str, size: float) -> float:
    """A generous guess, since the reader's fonts are not known."""

    def ems(letter: str) -> float:
        if unicodedata.category(letter) in ("Mn", "Me"):
            return 0
        if unicodedata.east_asian_width(letter) in "WF" or letter in "mwMW@%":
            return 1
        return 0.36 if letter in "fijlrt.,:;'!" else 0.74 if letter.isupper() else 0.64

    return size * sum(map(ems, text))


def _short(text: str, longest: int = LONGEST) -> str:
    text = _visible(text)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _visible(text: str) -> str:
    """With an escape for each control character, except the joiners that some scripts need."""
    return "".join(
        c if c.isprintable() or c in "\u200c\u200d" else " " if c.isspace() else ascii(c)[1:-1] for c in text
    )


def _escaped(text: str) -> str:
    return html.escape(_visible(text), quote=False)
