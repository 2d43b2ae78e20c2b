"""One look for every figure, and the way from a drawing to a small, repeatable SVG."""

import functools
import io
import re
import warnings
from collections.abc import Callable
from itertools import cycle
from typing import Any, ParamSpec

import matplotlib.style
from matplotlib.figure import Figure

from maxcosine.report.document import printable

Arguments = ParamSpec("Arguments")

WIDTH = 9.6  # inches
INK, MUTED, FAINT = "#1c2128", "#57606a", "#dfe3e8"
BLUE, ORANGE, GREEN, PINK, VERMILION, SKY = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"
"""Okabe and Ito's colours, which stay distinct for colour-blind readers."""

STYLE: dict[str, Any] = {
    "svg.fonttype": "none",  # the viewer draws the text, in any script that it has a font for
    "svg.hashsalt": "maxcosine",
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.monospace": ["DejaVu Sans Mono", "Menlo"],
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": FAINT,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "lines.markersize": 5,
    "legend.frameon": False,
}


def as_svg(draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    """Draw in the report's style, whatever the user's matplotlibrc says, and return the SVG."""

    @functools.wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
        buffer = io.StringIO()
        with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(Glyph .* missing|Matplotlib currently does not support)")
            draw(*args, **kwargs).savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
        return re.sub(r"\n +", "\n", buffer.getvalue())

    return drawn


def canvas(height: float, width: float = WIDTH) -> Figure:
    return Figure((width, height), layout="constrained")


def marks() -> "cycle[dict[str, Any]]":
    """A colour and a marker for each series, so that colour is never the only cue."""
    colours = (BLUE, ORANGE, GREEN, PINK, VERMILION, SKY, INK)
    return cycle(
        {"color": colour, "marker": marker} for colour, marker in zip(colours, "os^DvPX", strict=True)
    )


def short(text: str, most: int = 20) -> str:
    """Text from the data, safe to draw and of bounded length."""
    text = printable(text)
    return text if len(text) <= most else text[: most - 1] + "…"
