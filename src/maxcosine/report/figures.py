"""The report's figures, as small, repeatable SVG and PDF. Each panel stays legible on a phone."""

import functools
import io
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle, product
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from maxcosine.config import meanings
from maxcosine.config.catalog import PAPER_VARIANTS
from maxcosine.evaluation import paper
from maxcosine.evaluation.claims import Verdict
from maxcosine.evaluation.diagnostics import Bin, accuracy_by_size, binned
from maxcosine.evaluation.scores import Difference
from maxcosine.evaluation.study import Curve
from maxcosine.prediction.accuracy import confusion_counts
from maxcosine.records.arms import grouped
from maxcosine.records.results import Ensemble, best_ensemble
from maxcosine.report.experiment import TRAIN_SIZE, Experiment, name, sides, title
from maxcosine.report.text import number, printable

Panels = Iterator[tuple[str, Figure, *tuple[Figure, ...]]]
"""Each panel of a figure: the stem of its files, the panel, and for a wide one its form for a phone."""

BINS = 5
WIDTH = 4.8  # inches
MOST_WRITTEN = 7  # with more classes, the cells of a confusion matrix are too small for their counts
INK, MUTED, FAINT = "#1c2128", "#57606a", "#dfe3e8"
BLUE, ORANGE, GREEN, PINK, VERMILION, SKY = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"
"""Okabe and Ito's colours, which stay distinct for colour-blind readers."""
TONES = dict.fromkeys([Verdict.HOLDS, "better"], BLUE)
TONES |= dict.fromkeys([Verdict.OTHER_WAY, Verdict.SMALLER, "worse"], VERMILION)

STYLE: dict[str, Any] = {
    "svg.fonttype": "none",  # the viewer draws the text, in any script that it has a font for
    "svg.hashsalt": "maxcosine",
    "pdf.fonttype": 42,  # publishers refuse Type 3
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


class Drawing(NamedTuple):
    svg: str
    pdf: bytes
    phone: list[str]


def saved(draw: Callable[[Experiment], Panels]) -> Callable[[Experiment], dict[str, Drawing]]:
    """Draw in the report's style, whatever the user's matplotlibrc says. No file has a date."""

    def svg(figure: Figure) -> str:
        figure.savefig(text := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
        figure.set_layout_engine("none")  # the PDF keeps this layout
        return re.sub(r"\n +", "\n", text.getvalue())

    def pdf(figure: Figure) -> bytes:
        figure.savefig(data := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
        return data.getvalue()

    @functools.wraps(draw)
    def drawn(experiment: Experiment) -> dict[str, Drawing]:
        with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(Glyph .* missing|Matplotlib currently does not support)")
            return {
                stem: Drawing(svg(own), pdf(own), [*map(svg, phone)])
                for stem, own, *phone in draw(experiment)
            }

    return drawn


def canvas(height: float, width: float = WIDTH) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()


def marks() -> Iterator[dict[str, Any]]:
    """A colour and a marker for each series, so that colour is never the only cue."""
    colours = (BLUE, ORANGE, GREEN, PINK, VERMILION, SKY, INK)
    kinds = product(("-", "--", ":", "-."), zip(colours, "os^DvPX", strict=True))
    return cycle({"color": colour, "marker": mark, "ls": line} for line, (colour, mark) in kinds)


def wrapped(text: str, width: int = 30, lines: int = 4) -> str:
    """Text from the data on a few lines, safe to draw, and without the sections of its keys."""
    brief = re.sub(r"\b[a-z]+\.(?=\w+=)", "", printable(text))
    return textwrap.fill(brief, width, break_on_hyphens=False, max_lines=lines, placeholder="…")


def forest(
    rows: Sequence[tuple[object, str, Difference | None, str]], phone: bool, published: bool
) -> Figure:
    """A row is its group, its label, an effect and the verdict. On a phone, labels stand above their rows."""
    labels = [wrapped(label, 50, 3) for _, label, *_ in rows]
    heights = [0.09 + 0.15 * (label.count("\n") + 1) + 0.17 * phone for label in labels]
    figure, panel = canvas(sum(heights) + 0.6 + 0.3 * published, 3.8 if phone else 9)
    text = functools.partial(
        panel.text, transform=panel.get_yaxis_transform(), va="center", size=9 if phone else 10
    )
    legend, top, last = dict[str, Line2D](), 0.0, rows[0][0]
    for (group, _, found, verdict), label, height in zip(rows, labels, heights, strict=True):
        y, colour = top + (height - 0.13 if phone else height / 2), TONES.get(verdict, MUTED)
        if group != last:
            panel.axhline(top, color=FAINT, lw=1)
        if phone:
            text(0, y - 0.09, label, va="bottom", in_layout=False, bbox={"color": "white", "pad": 0})
        else:
            text(-0.02, y, label, ha="right")
        text(1.03, y, verdict, color=colour, weight="normal" if colour == MUTED else "bold")
        if found:
            panel.plot([found.low, found.high], [y, y], color=colour, lw=2)
            panel.plot(found.effect, y, "o", color=colour, ms=7)
            legend["ours, with its interval"] = Line2D([], [], color=MUTED, marker="o", lw=2, ms=7)
            if published and not np.isnan(found.published):
                [legend["the paper"]] = panel.plot(found.published, y + 0.06, "D", color=ORANGE)
        top, last = top + height, group
    panel.axvline(0, color=INK, lw=0.8, zorder=1)
    panel.set(ylim=(top, 0), yticks=[])
    panel.set_xlabel("Effect on accuracy (points)", loc="left" if phone else "center")
    panel.spines["left"].set_visible(False)
    if published:
        figure.legend(legend.values(), legend.keys(), loc="outside upper center", ncols=2, borderpad=0)
    return figure


@saved
def claims(experiment: Experiment) -> Panels:
    rows = [(each.claim, each.statement, each.difference, each.verdict) for each in experiment.findings]
    yield "claims", forest(rows, False, experiment.on_snli), forest(rows, True, experiment.on_snli)


@saved
def differences(experiment: Experiment) -> Panels:
    """The rows of `tables.effects`, in its order."""
    rows = []
    for effect in experiment.study.largest_first:
        titled = all(each.arm.title for each in effect.steps[0]) and not effect.steps[1:]
        change = " → ".join((titled and meaning) or number(value) for value, meaning in sides(effect))
        label = change if titled or effect.key in ("model", "arm") else f"{effect.key}: {change}"
        rows.append((None, label, effect.difference, effect.verdict))
    if rows[1:]:
        yield "differences", forest(rows, False, False), forest(rows, True, False)


@saved
def by_key(experiment: Experiment) -> Panels:
    """A panel for each numeric key, but the one that `by_train_size` draws."""
    curves = [c for c in experiment.study.curves if not (experiment.on_snli and c.key == TRAIN_SIZE)]
    for own in grouped(curves, lambda curve: curve.key):
        figure, panel = canvas(3.0 + 0.1 * len(own))
        _curves(panel, own)
        if len(own) > 1:
            figure.legend(loc="outside upper right", ncols=2, columnspacing=1)
        yield "by-" + re.sub(r"[^\w.-]", "-", own[0].key), figure


@saved
def by_train_size(experiment: Experiment) -> Panels:
    for position, growth in enumerate(experiment.growths, start=1):
        figure, panel = canvas(3.6)
        _curves(panel, [growth.curve], paper.TRAIN_PAIRS)
        panel.containers[0].set_label("measured")
        if beyond := growth.beyond:
            band = "expected with more pairs"
            panel.fill_between(beyond.sizes, beyond.low, beyond.high, color=SKY, alpha=0.35, lw=0, label=band)
        if not np.isnan(growth.published):
            label = f"the paper: {number(growth.published)}"
            panel.plot(paper.TRAIN_PAIRS, growth.published, "D", color=ORANGE, ms=7, label=label)
        panel.set(title=wrapped(growth.curve.label, 50))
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
    panel.set(xlabel=wrapped(meanings.of_key(curves[0].key), 50), ylabel="Test accuracy (%)")


@saved
def learning_curves(experiment: Experiment) -> Panels:
    for arm in (e.arm for e in experiment.ranked if any(run.history[1:] for run in e.runs)):
        figure, panel = canvas(2.1, width=3.3)
        own = sorted((e for e in experiment.results.ensembles if e.arm is arm), key=lambda e: e.dropout)
        for ensemble, style in zip(own, marks(), strict=False):
            for run in ensemble.runs:
                epochs, dev = zip(*((e.epoch, e.dev_accuracy) for e in run.history), strict=True)
                [line] = panel.plot(epochs, dev, markevery=[epochs.index(run.best_epoch)], lw=1, **style)
            line.set_label(f"dropout {ensemble.dropout}")
        last = max(len(run.history) for ensemble in own for run in ensemble.runs)
        panel.set(title=wrapped(name(arm)), xlabel="Epoch", ylabel="Dev accuracy (%)", xlim=(0.5, last + 0.5))
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
        panel.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        panel.legend(loc="lower right", fontsize=8, labelspacing=0.1)
        yield f"learning_curves-{arm.slug}", figure


@saved
def ensemble_size(experiment: Experiment) -> Panels:
    figure, panel = canvas(3.2)
    found = (best_ensemble((e for e in experiment.first_ensembles if e.runs[1:]), m) for m in PAPER_VARIANTS)
    for ensemble, style in zip(filter(None, found), marks(), strict=False):
        label, accuracies = (
            f"{ensemble.model}, dropout {ensemble.dropout}",
            accuracy_by_size(ensemble, "test"),
        )
        panel.plot(range(1, len(accuracies) + 1), accuracies, label=label, **style)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.set(xlabel="Members in the ensemble", ylabel="Test accuracy (%)")
    if panel.lines:
        figure.legend(loc="outside upper right", ncols=2)
        yield "ensemble_size", figure


@saved
def confusion(experiment: Experiment) -> Panels:
    names = [wrapped(label, 16, 2) for label in experiment.results.labels]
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


@saved
def calibration(experiment: Experiment) -> Panels:
    for stem, figure in _bins(
        "calibration", "Probability of the predicted label (%)", experiment.calibrations
    ):
        ends = [min(bins[0].mean for bins in experiment.calibrations.values()), 100]
        figure.axes[0].plot(ends, ends, "--", color=MUTED, lw=0.8)
        yield stem, figure


@saved
def by_pair(experiment: Experiment) -> Panels:
    """Accuracy by each sentence's length, and by the share of tokens that each library lacks."""
    lengths = experiment.results.best.arm.pairs["test"].arrays["lengths"].astype(np.int64)
    sentences = zip(("premise", "hypothesis"), lengths.T, strict=True)
    found = {f"length-{side}": (f"Tokens in the {side}", own) for side, own in sentences}
    for arm in (ensemble.arm for ensemble in reversed(experiment.featured)):
        for library in arm.inputs.libraries:
            share = arm.inputs.arrays[f"oov.{library}"] / arm.pairs["test"].arrays["lengths"].sum(axis=1)
            found[f"oov-{library}"] = f"Tokens with no {library} vector (%)", 100 * share
    groups = experiment.groups("test")
    for stem, (label, values) in found.items():
        yield from _bins(
            stem, label, {e: binned(values, e.correct("test"), groups, BINS) for e in experiment.featured}
        )


def _bins(stem: str, label: str, curves: Mapping[Ensemble, Sequence[Bin]]) -> Iterator[tuple[str, Figure]]:
    """A line for each ensemble through its bins of one property of a pair. Nothing, if it has one bin."""
    if max(map(len, curves.values())) < 2:
        return
    figure, panel = canvas(3.0)
    for (ensemble, bins), style in zip(curves.items(), marks(), strict=False):
        x = [each.mean for each in bins]
        panel.vlines(x, [each.low for each in bins], [each.high for each in bins], style["color"], alpha=0.5)
        panel.plot(x, [each.accuracy for each in bins], label=wrapped(title(ensemble), 24), **style)
    panel.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    panel.set(xlabel=label, ylabel="Test accuracy (%)")
    figure.legend(loc="outside upper right", ncols=2, columnspacing=1)
    yield stem, figure
