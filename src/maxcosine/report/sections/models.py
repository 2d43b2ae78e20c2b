"""Every model of the grid side by side: accuracy, cost and learning curves."""

from maxcosine.evaluation.claims import corrected
from maxcosine.evaluation.contrasts import best_single
from maxcosine.evaluation.paper import FULL
from maxcosine.evaluation.results import Ensemble
from maxcosine.report.document import Block, Cell, Figure, Number, Section, Table, counted, listed
from maxcosine.report.experiment import Experiment
from maxcosine.report.figures.costs import Point, costs
from maxcosine.report.figures.training import learning_curves
from maxcosine.report.sections import cells


def chosen(experiment: Experiment) -> dict[str, Ensemble | None]:
    """Each model at the dropout where its single members are best on dev; None if they all diverged."""
    return {
        model: best_single(experiment.results.ensembles, model) for model in experiment.params.grid.models
    }


def points(experiment: Experiment) -> list[Point]:
    singles = experiment.scores["test"].singles
    found = filter(None, chosen(experiment).values())
    return [Point(e.model, singles[e].percent, e.runs[0].parameters, cells.speed(e)) for e in found]


def models(experiment: Experiment) -> Section:
    runs = [run for ensemble in experiment.results.ensembles for run in ensemble.runs]
    timing = (
        f"Times are for one member on {listed(sorted({run.hardware for run in runs}))}; on a CPU they count "
        "processor time. Prediction starts from tokens that are already matched."
    )
    curves = "One line for each member, marked at the epoch that is kept. Each panel has its own scale."
    blocks: list[Block] = [
        _table(experiment, timing),
        Figure("costs", "What accuracy costs", f"Single models. {timing}", costs(points(experiment))),
        Figure("learning_curves", "Learning curves", curves, learning_curves(runs)),
    ]
    return Section("All models", blocks)


def _table(experiment: Experiment, timing: str) -> Table:
    found, singles = chosen(experiment), experiment.scores["test"].singles
    standard = FULL if FULL in found else next(iter(found))  # fixed by the grid, never by a result
    reference = found[standard]
    others = [ensemble for ensemble in found.values() if ensemble and ensemble is not reference]
    tests = corrected({e: singles[e] - singles[reference] for e in others} if reference else {})
    widths = {ensemble.runs[0].settings.hidden for ensemble in experiment.results.ensembles}
    rows: list[list[Cell]] = []
    for model, ensemble in found.items():
        if ensemble is None:
            rows.append([model, None, None, "diverged"])
            continue
        rows.append(
            [
                model + cells.mark(ensemble),
                Number(ensemble.runs[0].settings.hidden, 0) if len(widths) > 1 else None,
                str(ensemble.dropout) if len({e.dropout for e in experiment.results.ensembles}) > 1 else None,
                Number(experiment.scores["dev"].singles[ensemble].percent),
                cells.single(experiment, ensemble, "test"),
                *(cells.difference(tests[ensemble]) if ensemble in tests else (None, None)),
                cells.together(experiment, ensemble, "test"),
                *(Number(experiment.scores[s].singles[ensemble].percent) for s in experiment.evaluation_sets),
                *cells.cost(ensemble),
                Number(cells.speed(ensemble), 0),
            ]
        )
    header = ["Model", "k", "Dropout", "Dev", "Test", f"Test − {standard}", "p", "Test, ensemble"]
    header += [f"On {name}" for name in experiment.evaluation_sets]
    header += ["Parameters", "Training (s)", "Predicts (pairs/s)"]
    caption = (
        "Mean accuracy of single models in percent, ± the deviation over seeds, with the 95% interval. Each "
        "model is shown at the dropout where that mean is best on dev. "
    )
    if tests:
        caption += f"The difference is paired, and p is corrected for {counted(len(tests), 'comparison')}. "
        if any(len(ensemble.runs) == 2 for ensemble in found.values() if ensemble):
            caption += f"{cells.TWO_SEEDS} "
    if not experiment.scores["test"].ensembles:
        caption += "No model has two seeds, so intervals and p cover the choice of test pairs only. "
    elif any(len(ensemble.runs) == 1 for ensemble in experiment.results.ensembles):
        caption += "A model with one seed is assumed to vary over seeds as the others do. "
    return cells.table("models", caption + timing, header, rows)
