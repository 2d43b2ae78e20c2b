"""Figures of the grid: learning curves, the three options' effects, and the size of the ensemble."""

import math
from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from maxcosine.evaluation.scores import Difference
from maxcosine.report.document import Number
from maxcosine.report.figures.canvas import BLUE, INK, MUTED, ORANGE, as_svg, canvas, marks
from maxcosine.training.run import Run

COLUMNS = 4


@as_svg
def learning_curves(runs: Sequence[Run]) -> Figure:
    models = list(dict.fromkeys(run.model for run in runs))
    columns, rows = min(len(models), COLUMNS), math.ceil(len(models) / COLUMNS)
    figure = canvas(0.9 + 1.6 * rows, width=max(5, 2.4 * columns))
    styles = dict(zip(sorted({run.member.dropout for run in runs}), marks(), strict=False))
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    legend = {}
    for model, panel in zip(models, panels, strict=False):
        own = [run for run in runs if run.model == model]
        for run in own:
            epochs = [epoch.epoch for epoch in run.history]
            accuracies = [epoch.dev_accuracy for epoch in run.history]
            kept = [epoch == run.best_epoch for epoch in epochs]
            style = styles[run.member.dropout]
            [legend[run.member.dropout]] = panel.plot(epochs, accuracies, markevery=kept, lw=1, ms=4, **style)
        panel.set(title=model, xlim=(0.5, max(len(run.history) for run in own) + 0.5))
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
        panel.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    for panel in panels[len(models) :]:
        panel.remove()
    figure.supxlabel("Epoch", fontsize="medium")
    figure.supylabel("Dev accuracy (%)", fontsize="medium")
    names = [f"dropout {dropout}" for dropout in styles]
    figure.legend([legend[dropout] for dropout in styles], names, loc="outside upper right", ncols=5)
    return figure


@as_svg
def effects(ours: Mapping[str, Difference], papers: Mapping[str, float]) -> Figure:
    figure = canvas(1.1 + 0.5 * len(ours), width=7.5)
    panel = figure.subplots()
    for row, (option, found) in enumerate(ours.items()):
        panel.plot([found.low, found.high], [row, row], color=BLUE, lw=2)
        [point] = panel.plot(found.effect, row, "o", color=BLUE, ms=7)
        panel.annotate(
            str(Number(found.effect, signed=True)),
            (found.effect, row),
            (0, 7),
            textcoords="offset points",
            ha="center",
        )
        [paper] = panel.plot(papers[option], row + 0.22, "D", color=ORANGE)
    panel.axvline(0, color=MUTED, lw=0.8)
    panel.set_yticks(range(len(ours)), list(ours), color=INK)
    panel.set(xlabel="Test accuracy added (points)", ylim=(len(ours) - 0.4, -0.6))
    panel.grid(False)
    names = ["this run, with its 95% interval", "the paper, on SNLI"]
    figure.legend([point, paper], names, loc="outside upper right", ncols=2)
    return figure


@as_svg
def ensemble_size(curves: Mapping[str, Sequence[float]]) -> Figure:
    figure = canvas(3.2, width=7.5)
    panel = figure.subplots()
    for (name, accuracies), style in zip(curves.items(), marks(), strict=False):
        panel.plot(range(1, len(accuracies) + 1), accuracies, label=name, **style)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.set(xlabel="Members in the ensemble", ylabel="Test accuracy (%)")
    figure.legend(loc="outside right center", reverse=True)
    return figure
