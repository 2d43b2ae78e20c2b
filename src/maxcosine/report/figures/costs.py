"""Accuracy against parameters and against prediction speed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator
from scipy.optimize import isotonic_regression

from maxcosine.config.catalog import PAPER_BASELINES, PAPER_VARIANTS
from maxcosine.report.figures.canvas import BLUE, GREEN, ORANGE, WIDTH, as_svg

KINDS = {"the paper's variants": (BLUE, "o"), "its baselines": (ORANGE, "s"), "other models": (GREEN, "^")}


@dataclass(frozen=True)
class Point:
    model: str
    test_accuracy: float
    parameters: int
    pairs_per_second: float

    @property
    def kind(self) -> str:
        return list(KINDS)[0 if self.model in PAPER_VARIANTS else 1 if self.model in PAPER_BASELINES else 2]


@as_svg
def costs(points: Sequence[Point]) -> Figure:
    """Two panels with the names in a column between them, so that no number of models can overlap."""
    points = sorted(points, key=lambda point: point.test_accuracy)
    height = max(4.2, 1.4 + 0.24 * len(points))
    figure = Figure((WIDTH, height))
    half = min(0.2, 0.012 + 0.004 * max(len(point.model) for point in points))
    bottom, tall, wide = 0.55 / height, 1 - 1 / height, 0.42 - half
    left = figure.add_axes((0.07, bottom, wide, tall))
    right = figure.add_axes((0.51 + half, bottom, wide, tall), sharey=left)
    accuracies = np.array([point.test_accuracy for point in points])
    margin = max(0.5, 0.06 * np.ptp(accuracies))
    low, high = accuracies[0] - margin, accuracies[-1] + margin
    rows = bottom + tall * _spread((accuracies - low) / (high - low), 0.2 / (tall * height))
    legend = {}
    for point, row in zip(points, rows, strict=True):
        colour, marker = KINDS[point.kind]
        figure.text(0.5, row, point.model, ha="center", va="center")
        leader = {"arrowstyle": "-", "color": colour, "lw": 0.6, "alpha": 0.55, "shrinkA": 0}
        for panel, x, side in (left, point.parameters, -1), (right, point.pairs_per_second, 1):
            [legend[point.kind]] = panel.plot(x, point.test_accuracy, marker, color=colour, ms=7, mec="white")
            edge = (0.5 + side * half, row)
            panel.annotate(
                "", (x, point.test_accuracy), edge, textcoords=figure.transFigure, arrowprops=leader
            )
    for panel in left, right:
        panel.set_xscale("log")
        least, most = panel.dataLim.intervalx
        panel.set_xlim(least / 1.6, most * 1.6)
        panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if most < 30 * least else (1,)))
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.xaxis.set_minor_locator(NullLocator())
    left.set(xlabel="Trainable parameters", ylabel="Test accuracy (%)", ylim=(low, high))
    right.set_xlabel("Pairs predicted per second")
    right.yaxis.tick_right()
    right.spines["left"].set_visible(False)
    right.spines["right"].set_visible(True)
    kinds = [kind for kind in KINDS if kind in legend]
    figure.legend([legend[kind] for kind in kinds], kinds, loc="upper center", ncols=3)
    return figure


def _spread(wanted: np.ndarray, gap: float) -> np.ndarray:
    """The positions between 0 and 1, at least `gap` apart, that are nearest to the sorted `wanted`."""
    steps = gap * np.arange(len(wanted))
    return isotonic_regression(wanted - steps).x.clip(0, 1 - steps[-1]) + steps
