"""Figures of where models go wrong: confusion, calibration, and accuracy by a property of the pair."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from maxcosine.evaluation.diagnostics import Bin
from maxcosine.report.figures.canvas import INK, MUTED, as_svg, canvas, marks, short

Curves = Mapping[str, Sequence[Bin]]
MOST_WRITTEN = 7  # with more classes the cells are too small for their counts


@as_svg
def confusion(matrices: Mapping[str, np.ndarray], labels: Sequence[str]) -> Figure:
    classes, names = len(labels), [short(label, 16) for label in labels]
    figure = canvas(min(9, 1.8 + 0.42 * classes), width=4.8 * len(matrices))
    panels = figure.subplots(1, len(matrices), squeeze=False)[0]
    for (title, counts), panel in zip(matrices.items(), panels, strict=True):
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        panel.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", lw=1)
        for (row, column), share in np.ndenumerate(shares if classes <= MOST_WRITTEN else shares[:0]):
            text, colour = f"{share:.0%}\n{counts[row, column]:,}", "white" if share > 0.6 else INK
            panel.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
        slant = {"rotation": 40, "ha": "right"} if classes > 3 else {}
        panel.set_xticks(np.arange(classes) + 0.5, names, color=INK, **slant)
        panel.set_yticks(np.arange(classes) + 0.5, names, color=INK)
        panel.set(
            title=title, xlabel="Predicted label", ylabel="Gold label", ylim=(classes, 0), frame_on=False
        )
        panel.tick_params(length=0)
        panel.grid(False)
    return figure


@as_svg
def accuracy_by(properties: Mapping[str, Curves], diagonal: bool = False) -> Figure:
    """A panel for each property of a pair, with a line for each model through its bins."""
    figure = canvas(3.8 if diagonal else 3.1, width=max(5.6, 4.8 * len(properties)))
    panels = figure.subplots(1, len(properties), sharey=True, squeeze=False)[0]
    for (name, curves), panel in zip(properties.items(), panels, strict=True):
        for (model, bins), style in zip(curves.items(), marks(), strict=False):
            x = [each.mean for each in bins]
            panel.vlines(
                x, [each.low for each in bins], [each.high for each in bins], style["color"], alpha=0.5
            )
            panel.plot(x, [each.accuracy for each in bins], label=model, **style)
        panel.set_xlabel(name)
        panel.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        if diagonal:
            ends = [min(bins[0].mean for bins in curves.values()), 100]
            panel.plot(ends, ends, "--", color=MUTED, lw=0.8, label="calibrated")
    panels[0].set_ylabel("Test accuracy (%)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=3, columnspacing=1)
    return figure
