"""The report's figures, as small, repeatable SVG. Each panel stays legible on a phone."""

import functools
import io
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle, product
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullLocator

from maxcosine.config.catalog import PAPER_VARIANTS
from maxcosine.evaluation import paper
from maxcosine.evaluation.diagnostics import Bin, accuracy_by_size, binned
from maxcosine.evaluation.study import Curve
from maxcosine.prediction.accuracy import ALPHA, confusion_counts
from maxcosine.records.arms import grouped
from maxcosine.records.results import Ensemble, best_ensemble
from maxcosine.report import datafiles
from maxcosine.report.experiment import TRAIN_SIZE, Experiment, title
from maxcosine.report.text import SIGNED, number, printable

Panels = Iterator[tuple[str, Figure]]
"""A figure's panels, each with the stem of its file. They stand side by side where there is room."""

BINS = 5
WIDTH, WIDE = 4.8, 6.4  # inches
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


def as_svg(draw: Callable[[Experiment], Panels]) -> Callable[[Experiment], dict[str, str]]:
    """Draw in the report's style, whatever the user's matplotlibrc says, and return each panel's SVG."""

    @functools.wraps(draw)
    def drawn(experiment: Experiment) -> dict[str, str]:
        panels = {}
        with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(Glyph .* missing|Matplotlib currently does not support)")
            for stem, figure in draw(experiment):
                figure.savefig(svg := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
                panels[stem] = re.sub(r"\n +", "\n", svg.getvalue())
        return panels

    return drawn


def canvas(height: float, width: float = WIDTH) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()


def marks() -> Iterator[dict[str, Any]]:
    """A colour and a marker for each series, so that colour is never the only cue."""
    colours = (BLUE, ORANGE, GREEN, PINK, VERMILION, SKY, INK)
    kinds = product(("-", "--", ":", "-."), zip(colours, "os^DvPX", strict=True))
    return cycle({"color": colour, "marker": mark, "ls": line} for line, (colour, mark) in kinds)


def short(text: str, most: int = 20) -> str:
    """Text from the data, safe to draw and of bounded length."""
    text = printable(text)
    return text if len(text) <= most else text[: most - 1] + "…"


def wrapped(name: str, width: int = 30) -> str:
    """An arm's name on a few lines, without the sections of its keys."""
    brief = re.sub(r"\b[a-z]+\.(?=\w+=)", "", printable(name))
    return textwrap.fill(brief, width, break_on_hyphens=False, max_lines=4, placeholder="…")


def rows(panel: Axes, names: Sequence[str]) -> None:
    """Name the rows 0, 1, ... from the top down, and make the figure as tall as they need."""
    labels = [wrapped(name, 46) for name in names]
    panel.set_yticks(range(len(labels)), labels, color=INK, fontsize=9)
    panel.set_ylim(len(labels) - 0.4, -0.6)
    lines = max(label.count("\n") + 1 for label in labels)
    panel.figure.figure.set_figheight(0.9 + len(labels) * (0.09 + 0.15 * lines))


@as_svg
def differences(experiment: Experiment) -> Panels:
    """A row for each arm: the reference, and then the others, the best on dev first."""
    study = experiment.study
    standings = sorted(study.standings, key=lambda each: (each is not study.reference, -each.dev))
    figure, panel = canvas(1, WIDE)
    for row, found in enumerate(standing.difference for standing in standings):
        if found:
            panel.plot([found.low, found.high], [row, row], color=BLUE, lw=1.5)
            panel.plot(found.effect, row, "o", color=BLUE, mfc=BLUE if found.p < ALPHA else "white", ms=7)
        text = number(found.effect, SIGNED) if found else "reference"
        panel.text(1.02, row, text, transform=panel.get_yaxis_transform(), va="center", fontsize=9)
    panel.plot(0, 0, "D", color=INK)
    panel.axvline(0, color=MUTED, lw=0.8, zorder=1)
    alike = len(experiment.results.models) == 1
    rows(panel, [(alike and each.arm.label) or each.arm.name for each in standings])
    panel.get_yticklabels()[standings.index(study.best)].set_fontweight("bold")
    panel.set(xlabel="Test accuracy − reference (points)")
    yield "differences", figure


@as_svg
def by_key(experiment: Experiment) -> Panels:
    """A panel for each numeric key, but the one that `by_train_size` draws."""
    curves = [c for c in experiment.study.curves if not (experiment.on_snli and c.key == TRAIN_SIZE)]
    for own in grouped(curves, lambda curve: curve.key):
        figure, panel = canvas(3.0 + 0.1 * len(own))
        _curves(panel, own)
        if len(own) > 1:
            figure.legend(loc="outside upper right", ncols=2, columnspacing=1)
        yield "by-" + re.sub(r"[^\w.-]", "-", own[0].key), figure


@as_svg
def by_train_size(experiment: Experiment) -> Panels:
    for position, growth in enumerate(experiment.growths, start=1):
        figure, panel = canvas(4.0, WIDE if len(experiment.growths) == 1 else WIDTH)
        _curves(panel, [growth.curve], paper.TRAIN_PAIRS)
        panel.containers[0].set_label("measured")
        if beyond := growth.beyond:
            band = "extrapolated, 95% range"
            panel.fill_between(beyond.sizes, beyond.low, beyond.high, color=SKY, alpha=0.25, lw=0, label=band)
            panel.plot(beyond.sizes, beyond.plain, "--", color=BLUE, label="power law")
            panel.plot(beyond.sizes, beyond.floored, ":", color=BLUE, label="power law with a floor")
        if not np.isnan(growth.published):
            label = f"the paper: {number(growth.published)}"
            panel.plot(paper.TRAIN_PAIRS, growth.published, "D", color=ORANGE, ms=7, label=label)
        panel.set(title=wrapped(growth.curve.label or growth.curve.points[0][1].arm.model, 50))
        panel.legend(loc="lower right")
        yield f"train-size-{position}", figure


def _curves(panel: Axes, curves: Sequence[Curve], *further: float) -> None:
    """Accuracy against one key, on a logarithmic axis if its values span a factor of four."""
    for curve, style in zip(curves, marks(), strict=False):
        x, y, low, high = np.array([(x, s.accuracy, s.low, s.high) for x, s in curve.points]).T
        errors = np.abs([y - low, high - y])
        panel.errorbar(x, y, errors, elinewidth=0.8, label=wrapped(curve.label, 24), **style)
    ticks = sorted({*further, *(x for curve in curves for x, _ in curve.points)})
    if 0 < 4 * ticks[0] <= ticks[-1]:
        panel.set_xscale("log")
        panel.xaxis.set_minor_locator(NullLocator())
    ticks = ticks[:: len(ticks) // 8 + 1]
    panel.set_xticks(ticks, [number(tick, "," if isinstance(tick, int) else "g") for tick in ticks])
    panel.set(xlabel=curves[0].key, ylabel="Test accuracy (%)")


@as_svg
def learning_curves(experiment: Experiment) -> Panels:
    for arm in (ensemble.arm for ensemble in experiment.ranked):
        figure, panel = canvas(2.1, width=3.3)
        own = sorted((e for e in experiment.results.ensembles if e.arm is arm), key=lambda e: e.dropout)
        for ensemble, style in zip(own, marks(), strict=False):
            for run in ensemble.runs:
                epochs, dev = zip(*((e.epoch, e.dev_accuracy) for e in run.history), strict=True)
                [line] = panel.plot(epochs, dev, markevery=[epochs.index(run.best_epoch)], lw=1, **style)
            line.set_label(f"dropout {ensemble.dropout}")
        last = max(len(run.history) for ensemble in own for run in ensemble.runs)
        panel.set(title=wrapped(arm.name), xlabel="Epoch", ylabel="Dev accuracy (%)", xlim=(0.5, last + 0.5))
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
        panel.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        panel.legend(loc="lower right", fontsize=8, labelspacing=0.1)
        yield f"learning_curves-{arm.slug}", figure


@as_svg
def effects(experiment: Experiment) -> Panels:
    options, published = experiment.options, experiment.on_snli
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
    yield "effects", figure


@as_svg
def ensemble_size(experiment: Experiment) -> Panels:
    figure, panel = canvas(3.2)
    found = (best_ensemble(experiment.scores["test"].ensembles, model) for model in PAPER_VARIANTS)
    for ensemble, style in zip(filter(None, found), marks(), strict=False):
        name, accuracies = f"{ensemble.model}, dropout {ensemble.dropout}", accuracy_by_size(ensemble, "test")
        panel.plot(range(1, len(accuracies) + 1), accuracies, label=name, **style)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.set(xlabel="Members in the ensemble", ylabel="Test accuracy (%)")
    figure.legend(loc="outside upper right", ncols=2)
    yield "ensemble_size", figure


@as_svg
def costs(experiment: Experiment) -> Panels:
    """A row for each model, the most accurate at the top, with its cost on a logarithmic axis."""
    models = datafiles.costs(experiment).sort_values("test_accuracy", ascending=False, kind="stable")
    axes = {"parameters": "Trainable parameters", "pairs_per_second": "Pairs predicted per second"}
    for column, label in axes.items():
        figure, panel = canvas(1, WIDE if experiment.results.keys else WIDTH)
        least, most = models[column].min(), models[column].max()
        panel.plot(models[column], range(len(models)), "o", color=BLUE, ms=7)
        rows(panel, [f"{row.model} {row.test_accuracy:.1f}" for row in models.itertuples()])
        panel.set(xscale="log", xlabel=label, xlim=(least / 1.8, most * 1.8))
        panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if most < 30 * least else (1,)))
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.xaxis.set_minor_locator(NullLocator())
        yield f"costs-{column}", figure


@as_svg
def confusion(experiment: Experiment) -> Panels:
    names = [short(label, 16) for label in experiment.results.labels]
    size = len(names)
    slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if size > 3 else {}
    for ensemble in experiment.featured:
        figure, panel = canvas(min(9, 1.8 + 0.42 * size))
        answered, predicted = ensemble.answered("test"), ensemble.probabilities("test").argmax(-1)
        counts = confusion_counts(ensemble.gold["test"][answered], predicted[answered], size)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        panel.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", lw=1)
        for (row, column), share in np.ndenumerate(shares if size <= MOST_WRITTEN else shares[:0]):
            text, colour = f"{share:.0%}\n{counts[row, column]:,}", "white" if share > 0.6 else INK
            panel.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
        panel.set_xticks(np.arange(size) + 0.5, names, color=INK, **slant)
        panel.set_yticks(np.arange(size) + 0.5, names, color=INK)
        panel.set(
            title=wrapped(title(ensemble), 40), xlabel="Predicted label", ylabel="Gold label", ylim=(size, 0)
        )
        panel.set_frame_on(False)
        panel.tick_params(length=0)
        panel.grid(False)
        yield f"confusion-{ensemble.arm.slug}", figure


@as_svg
def calibration(experiment: Experiment) -> Panels:
    figure, panel = _bins("Probability of the predicted label (%)", experiment.calibrations, height=3.6)
    ends = [min(bins[0].mean for bins in experiment.calibrations.values()), 100]
    panel.plot(ends, ends, "--", color=MUTED, lw=0.8)
    yield "calibration", figure


@as_svg
def by_length(experiment: Experiment) -> Panels:
    lengths = experiment.results.best.arm.pairs["test"].arrays["lengths"].astype(np.int64)
    for side, own in zip(("premise", "hypothesis"), lengths.T, strict=True):
        yield f"length-{side}", _accuracy_by(experiment, f"Tokens in the {side}", own)


@as_svg
def by_missing_vectors(experiment: Experiment) -> Panels:
    shares = {
        name: arm.inputs.arrays[f"oov.{name}"] / arm.pairs["test"].arrays["lengths"].sum(axis=1)
        for arm in (ensemble.arm for ensemble in reversed(experiment.featured))
        for name in arm.inputs.libraries
    }
    for name, share in shares.items():
        yield f"oov-{name}", _accuracy_by(experiment, f"Tokens with no {name} vector (%)", 100 * share)


def _accuracy_by(experiment: Experiment, label: str, values: np.ndarray) -> Figure:
    groups = experiment.groups("test")
    return _bins(label, {e: binned(values, e.correct("test"), groups, BINS) for e in experiment.featured})[0]


def _bins(label: str, curves: Mapping[Ensemble, Sequence[Bin]], height: float = 3.0) -> tuple[Figure, Axes]:
    """A line for each ensemble through its bins of one property of a pair."""
    figure, panel = canvas(height)
    for (ensemble, bins), style in zip(curves.items(), marks(), strict=False):
        x = [each.mean for each in bins]
        panel.vlines(x, [each.low for each in bins], [each.high for each in bins], style["color"], alpha=0.5)
        panel.plot(x, [each.accuracy for each in bins], label=wrapped(title(ensemble), 24), **style)
    panel.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    panel.set(xlabel=label, ylabel="Test accuracy (%)")
    figure.legend(loc="outside upper right", ncols=2, columnspacing=1)
    return figure, panel
