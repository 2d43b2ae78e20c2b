"""Sentence pairs with a line from each hypothesis word to its match in the premise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from maxcosine.report.figures.canvas import BLUE, INK, MUTED, VERMILION, WIDTH, as_svg, short

LINE = 108  # characters across the figure
GAP = 1.4  # characters between words
INDENT = 11
PITCH = 0.602  # a monospaced character's width, as a share of the font size


@dataclass(frozen=True)
class Example:
    premise: list[str]
    hypothesis: list[str]
    matches: list[int]
    """For each hypothesis word, a position in the premise."""
    cosines: list[float]
    gold: str
    predicted: str
    confidence: float


def fits(words: Sequence[str]) -> bool:
    return _centres(words)[1] <= LINE - INDENT


@as_svg
def alignments(examples: Sequence[Example]) -> Figure:
    figure = Figure((WIDTH, 1.4 * len(examples)))
    panel = figure.add_axes((0, 0, 1, 1), xlim=(0, LINE), ylim=(len(examples), 0))
    panel.set_axis_off()
    for top, example in enumerate(examples):
        _draw(panel, top, example)
    return figure


def _draw(panel: Axes, top: int, example: Example) -> None:
    right = example.gold == example.predicted
    outcome = f"predicted {short(example.predicted)} with probability {example.confidence:.2f}"
    panel.text(
        0, top + 0.14, "Right" if right else "Wrong", weight="bold", color=BLUE if right else VERMILION
    )
    panel.text(
        INDENT, top + 0.14, outcome if right else f"{outcome}; the gold label is {short(example.gold)}"
    )
    panel.text(0, top + 0.34, "premise", color=MUTED, size=8.5)
    panel.text(0, top + 0.72, "hypothesis", color=MUTED, size=8.5)

    premise, hypothesis, matches = _cropped(example)
    (above, first), (below, second) = _centres(premise), _centres(hypothesis)
    scale = min(1, (LINE - INDENT) / max(first, second))
    above, below = INDENT + scale * above, INDENT + scale * below
    font: dict[str, Any] = {"family": "monospace", "size": scale * 72 * WIDTH / LINE / PITCH, "ha": "center"}
    inexact = set()
    for t, word in enumerate(hypothesis):
        differs = t < len(matches) and example.hypothesis[t] != example.premise[example.matches[t]]
        panel.text(below[t], top + 0.72, word, weight="bold" if differs else "normal", **font)
        if t < len(matches):
            colour, width = (BLUE, 1.4) if differs else ("#b8c0c8", 0.8)
            ends = [above[matches[t]], below[t]], [top + 0.38, top + 0.62]
            panel.plot(*ends, color=colour, lw=width, zorder=1 + differs)
        if differs:
            inexact.add(matches[t])
            cosine = f"{example.cosines[t]:.2f}".replace("0.", ".")
            panel.text(below[t], top + 0.83, cosine, color=BLUE, size=8 * scale, ha="center")
    for j, word in enumerate(premise):
        weight, colour = "bold" if j in inexact else "normal", INK if j in matches else "#7d8590"
        panel.text(above[j], top + 0.34, word, weight=weight, color=colour, **font)


def _cropped(example: Example) -> tuple[list[str], list[str], list[int]]:
    """A long hypothesis loses its end, and a long premise the words that nothing is matched to."""
    premise, hypothesis = [short(w) for w in example.premise], [short(w) for w in example.hypothesis]
    matches = example.matches
    if not fits(hypothesis):
        kept = int(np.searchsorted(_centres(hypothesis)[0], LINE - 2 * INDENT))
        hypothesis, matches = [*hypothesis[:kept], "…"], matches[:kept]
    if fits(premise):
        return premise, hypothesis, matches
    shown = [j for j in range(len(premise)) if j in matches or j == 0 or j - 1 in matches]
    return [premise[j] if j in matches else "…" for j in shown], hypothesis, [shown.index(j) for j in matches]


def _centres(words: Sequence[str]) -> tuple[np.ndarray, float]:
    """The middle of each word on its line, and the line's length, in characters. CJK signs count double."""
    widths = np.array([max(2, len(word) + sum(sign >= "\u2e80" for sign in word)) for word in words]) + GAP
    return np.cumsum(widths) - (widths + GAP) / 2, float(widths.sum())
