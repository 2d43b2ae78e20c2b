"""The report's figures, as small, repeatable SVG. Each is one panel that stays legible on a phone."""

import functools
import io
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, ParamSpec

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullLocator

from maxcosine.evaluation.diagnostics import Bin
from maxcosine.evaluation.scores import Difference
from maxcosine.members.record import Record
from maxcosine.report.document import SIGNED, number, printable

Arguments = ParamSpec("Arguments")

WIDTH = 4.8  # inches
MOST_WRITTEN = 7  # with more classes, the cells of a confusion matrix are too small for their counts
INK, MUTED, FAINT = "#1c2128", "#57606a", "#dfe3e8"
BLUE, ORANGE, GREEN, PINK, VERMILION, SKY = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"
"""Okabe and Ito's colours, which stay distinct for colour-blind readers."""

STYLE: dict[str, Any] = {
    "svg.fonttype": "none",  # the viewer draws the text, in any script that it has a font for
    "svg.hashsalt": "maxcosine",
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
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
    "legend.fontsize": 9,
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


def canvas(height: float, width: float = WIDTH) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()


def marks() -> Iterator[dict[str, Any]]:
    """A colour and a marker for each series, so that colour is never the only cue."""
    colours = (BLUE, ORANGE, GREEN, PINK, VERMILION, SKY, INK)
    return cycle({"color": colour, "marker": mark} for colour, mark in zip(colours, "os^DvPX", strict=True))


def short(text: str, most: int = 20) -> str:
    """Text from the data, safe to draw and of bounded length."""
    text = printable(text)
    return text if len(text) <= most else text[: most - 1] + "…"


@as_svg
def learning_curves(title: str, runs: Sequence[Record]) -> Figure:
    figure, panel = canvas(2.1, width=3.3)
    for dropout, style in zip(sorted({run.member.dropout for run in runs}), marks(), strict=False):
        for run in (run for run in runs if run.member.dropout == dropout):
            epochs = [epoch.epoch for epoch in run.history]
            kept = [epoch == run.best_epoch for epoch in epochs]
            [line] = panel.plot(epochs, [e.dev_accuracy for e in run.history], markevery=kept, lw=1, **style)
        line.set_label(f"dropout {dropout}")
    last = max(len(run.history) for run in runs)
    panel.set(title=short(title, 30), xlabel="Epoch", ylabel="Dev accuracy (%)", xlim=(0.5, last + 0.5))
    panel.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    panel.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    panel.legend(loc="lower right", fontsize=8, labelspacing=0.1)
    return figure


@as_svg
def effects(options: Mapping[str, Difference], published: bool) -> Figure:
    figure, panel = canvas(1.5 + 0.5 * len(options))
    legend = {}
    for row, found in enumerate(options.values()):
        panel.plot([found.low, found.high], [row, row], color=BLUE, lw=2)
        [legend["here, with the 95% interval"]] = panel.plot(found.effect, row, "o", color=BLUE, ms=7)
        panel.text(found.effect, row - 0.15, number(found.effect, SIGNED), ha="center")
        if published and not np.isnan(found.published):
            [legend["the paper"]] = panel.plot(found.published, row + 0.22, "D", color=ORANGE)
    panel.axvline(0, color=MUTED, lw=0.8)
    panel.set_yticks(range(len(options)), list(options), color=INK)
    panel.set(xlabel="Test accuracy added (points)", ylim=(len(options) - 0.4, -0.6))
    panel.grid(False)
    figure.legend(legend.values(), legend.keys(), loc="outside upper right", ncols=2)
    return figure


@as_svg
def ensemble_size(curves: Mapping[str, Sequence[float]]) -> Figure:
    figure, panel = canvas(3.2)
    for (name, accuracies), style in zip(curves.items(), marks(), strict=False):
        panel.plot(range(1, len(accuracies) + 1), accuracies, label=name, **style)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.set(xlabel="Members in the ensemble", ylabel="Test accuracy (%)")
    figure.legend(loc="outside upper right", ncols=2)
    return figure


@as_svg
def costs(models: pd.DataFrame, column: str, label: str) -> Figure:
    """A row for each model, the most accurate at the top, with its cost on a logarithmic axis."""
    models = models.sort_values("test_accuracy", kind="stable")
    figure, panel = canvas(0.9 + 0.25 * len(models))
    names = [f"{short(row.model)}  {row.test_accuracy:.1f}" for row in models.itertuples()]
    least, most = models[column].min(), models[column].max()
    panel.plot(models[column], range(len(models)), "o", color=BLUE, ms=7)
    panel.set_yticks(range(len(models)), names, color=INK)
    panel.set(xscale="log", xlabel=label, xlim=(least / 1.8, most * 1.8), ylim=(-0.6, len(models) - 0.4))
    panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if most < 30 * least else (1,)))
    panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    panel.xaxis.set_minor_locator(NullLocator())
    return figure


@as_svg
def confusion(title: str, counts: np.ndarray, labels: Sequence[str]) -> Figure:
    classes, names = len(labels), [short(label, 16) for label in labels]
    figure, panel = canvas(min(9, 1.8 + 0.42 * classes))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    panel.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", lw=1)
    for (row, column), share in np.ndenumerate(shares if classes <= MOST_WRITTEN else shares[:0]):
        text, colour = f"{share:.0%}\n{counts[row, column]:,}", "white" if share > 0.6 else INK
        panel.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
    slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if classes > 3 else {}
    panel.set_xticks(np.arange(classes) + 0.5, names, color=INK, **slant)
    panel.set_yticks(np.arange(classes) + 0.5, names, color=INK)
    panel.set(title=title, xlabel="Predicted label", ylabel="Gold label", ylim=(classes, 0), frame_on=False)
    panel.tick_params(length=0)
    panel.grid(False)
    return figure


@as_svg
def accuracy_by(name: str, curves: Mapping[str, Sequence[Bin]], diagonal: bool = False) -> Figure:
    """A line for each model through its bins of one property of a pair."""
    figure, panel = canvas(3.6 if diagonal else 3.0)
    for (model, bins), style in zip(curves.items(), marks(), strict=False):
        x = [each.mean for each in bins]
        panel.vlines(x, [each.low for each in bins], [each.high for each in bins], style["color"], alpha=0.5)
        panel.plot(x, [each.accuracy for each in bins], label=model, **style)
    if diagonal:
        ends = [min(bins[0].mean for bins in curves.values()), 100]
        panel.plot(ends, ends, "--", color=MUTED, lw=0.8)
    panel.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    panel.set(xlabel=name, ylabel="Test accuracy (%)")
    figure.legend(loc="outside upper right", ncols=2, columnspacing=1)
    return figure
