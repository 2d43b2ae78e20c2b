"""Tables 2 and 3 of the paper beside ours, and what each of its three options adds."""

from statistics import fmean

from maxcosine.config import grid
from maxcosine.config.catalog import MODELS, PAPER_VARIANTS
from maxcosine.evaluation import paper
from maxcosine.evaluation.contrasts import OPTIONS, WITHOUT, Contrasts, best_ensemble, best_single
from maxcosine.evaluation.diagnostics import accuracy_by_size
from maxcosine.report.document import Block, Cell, Figure, Number, Section, counted
from maxcosine.report.experiment import Experiment
from maxcosine.report.figures import training
from maxcosine.report.sections import cells
from maxcosine.report.sections.provenance import public

COSTS = ["Parameters", "Training (s)"]


def table_2(experiment: Experiment) -> Section:
    scores = experiment.scores["test"]
    rows: list[list[Cell]] = []
    for model, (hidden, published) in paper.TABLE_2.items():
        joined = model == paper.FULL  # the paper's last row is an ensemble
        found = best_ensemble(scores.ensembles, model) if joined else best_single(scores.singles, model)
        ours = found and (cells.together if joined else cells.single)(experiment, found, "test")
        title = MODELS[model].title + ("-Ensemble" if joined else "")
        theirs = Number(hidden, 0), Number(published, 1)
        if not (found and ours):
            rows.append([title, None, _why_missing(experiment, model), *theirs])
            continue
        row: list[Cell] = [title + cells.mark(found), Number(found.runs[0].settings.hidden, 0), ours]
        rows.append([*row, *theirs, Number(ours.value - published, signed=True), *cells.cost(found)])
    header = ["Model", "k", "Ours", "Paper's k", "Paper", "Difference", *COSTS]
    caption = (
        f"{_reading(experiment)} A baseline's row is the mean of single models. A model trained at several "
        "dropouts is shown at the one that is best on dev."
    )
    return Section("Table 2: baselines", [cells.table("table2", caption, header, rows)])


def _why_missing(experiment: Experiment, model: str) -> str:
    if model not in experiment.params.grid.models:
        return "not run"
    return "diverged" if any(run.model == model for run in experiment.results.diverged) else "needs two seeds"


def _reading(experiment: Experiment) -> str:
    """It names the data, because the LaTeX file travels without the notice at the top of the report."""
    train, test = (experiment.summary.splits[name] for name in ("train", "test"))
    return (
        "Test accuracy in percent, ± the deviation over seeds, with the 95% interval. Ours come from "
        f"{counted(train.pairs, 'train pair')} of {public(train.source)} and "
        f"{counted(test.pairs, 'test pair')} of {public(test.source)}, and the paper's from all of SNLI at "
        "its own settings. Parameters and training time are those of one member."
    )


def table_3(experiment: Experiment) -> Section:
    params = experiment.params
    ensembles = {(ensemble.model, ensemble.dropout): ensemble for ensemble in experiment.results.ensembles}
    rows: list[list[Cell]] = []
    for model in (model for model in PAPER_VARIANTS if model in params.grid.models):
        for dropout in sorted({member.dropout for member in grid.members(params, model)}):
            if (found := ensembles.get((model, dropout))) is None:
                rows.append([model, str(dropout), "diverged"])
                continue
            row: list[Cell] = [model + cells.mark(found), str(dropout)]
            both = cells.single(experiment, found, "test"), cells.together(experiment, found, "test")
            for ours, published in zip(both, paper.TABLE_3[model].get(dropout, (None, None)), strict=True):
                row += [ours, None, None]
                if ours and published:
                    row[-2:] = Number(published), Number(ours.value - published, signed=True)
            rows.append([*row, *cells.cost(found)])
    title = "Table 3: the three options"
    if not rows:
        return Section(title, ["The grid holds none of the paper's four variants."])
    header = ["Variant", "Dropout", "Single", "Paper's single", "Single − paper"]
    header += ["Ensemble", "Paper's ensemble", "Ensemble − paper", *COSTS]
    caption = f"{_reading(experiment)} The paper covers only dropouts 0.3, 0.4 and 0.5, with five seeds."
    table = cells.table("table3", caption, header, rows)
    return Section(title, [table, *_effects(experiment), *_ensemble_size(experiment)])


def _effects(experiment: Experiment) -> list[Block]:
    contrasts = Contrasts(experiment.scores["test"])
    ours = {option: score.difference() for option in OPTIONS if (score := contrasts.effect(option))}
    if not ours:
        return []
    caption = (
        "Each effect is the mean difference between two cells of Table 3 that differ in that option alone. "
        "The intervals are not corrected for the number of comparisons."
    )
    if not experiment.scores["test"].ensembles:
        caption += " With one seed they cover the choice of test pairs only, and so are too narrow."
    drawing = training.effects(ours, {option: published_effect(option) for option in ours})
    return [Figure("effects", "What each option adds", caption, drawing)]


def published_effect(option: str) -> float:
    """`Contrasts.effect`, on the paper's Table 3."""
    table = paper.TABLE_3
    if option not in WITHOUT:
        return fmean(joined - single for row in table.values() for single, joined in row.values())
    pairs = [(table[a][d], table[b][d]) for a, b in WITHOUT[option].items() for d in paper.DROPOUTS]
    return fmean(fmean(first) - fmean(second) for first, second in pairs)


def _ensemble_size(experiment: Experiment) -> list[Block]:
    several = experiment.scores["test"].ensembles
    chosen = [found for model in PAPER_VARIANTS if (found := best_ensemble(several, model))]
    if not chosen:
        return []
    curves = {f"{e.model}, dropout {e.dropout}": accuracy_by_size(e, "test") for e in chosen}
    caption = (
        "Each point is the mean over subsets of the seeds, at the variant's dropout that is best on dev."
    )
    return [Figure("ensemble_size", "Accuracy by ensemble size", caption, training.ensemble_size(curves))]
