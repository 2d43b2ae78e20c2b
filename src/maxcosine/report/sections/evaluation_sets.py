"""Each further evaluation set: every model by class and, where the file has them, by category."""

from collections import Counter

import numpy as np

from maxcosine.report.document import Block, Cell, Number, Section, Table, counted, listed
from maxcosine.report.experiment import Experiment
from maxcosine.report.sections import cells
from maxcosine.report.sections.models import chosen
from maxcosine.report.sections.provenance import public

MOST_CATEGORIES = 30


def evaluation_sets(experiment: Experiment) -> list[Section]:
    sections = []
    for split in experiment.evaluation_sets:
        about = experiment.summary.splits[split]
        shares = listed(
            [f"{count / about.pairs:.1%} {label}" for label, count in about.labels.items() if count]
        )
        blocks: list[Block] = [
            f"There are {counted(about.pairs, 'pair')} from {public(about.source)}: {shares}."
        ]
        blocks.append(_by_class(experiment, split))
        if len(set(experiment.categories[split])) > 1:
            blocks.append(_by_category(experiment, split))
        sections.append(Section(f"On {split}", blocks))
    return sections


def _by_class(experiment: Experiment, split: str) -> Table:
    labels, gold = experiment.results.labels, experiment.results.gold[split]
    present = np.unique(gold)
    rows: list[list[Cell]] = []
    for model, ensemble in chosen(experiment).items():
        if ensemble is None:
            rows.append([model, "diverged"])
            continue
        correct = experiment.scores[split].singles[ensemble].by_pair
        recalls = [100 * float(correct[gold == label].mean()) for label in present]
        overall = cells.single(experiment, ensemble, split), cells.together(experiment, ensemble, split)
        by_class = (Number(recall, 1) for recall in [*recalls, float(np.mean(recalls))])
        rows.append([model + cells.mark(ensemble), *overall, *by_class])
    header = ["Model", "Single", "Ensemble", *(labels[label] for label in present), "Mean of classes"]
    caption = (
        f"Accuracy on {split} in percent, ± the deviation over seeds, with the 95% interval. The columns for "
        "the classes give single models' accuracy on the pairs with that gold label."
    )
    return cells.table(f"classes-{split}", caption, header, rows)


def _by_category(experiment: Experiment, split: str) -> Table:
    categories = np.array([category or "(none)" for category in experiment.categories[split]], object)
    counts = Counter(categories)
    found = list(filter(None, chosen(experiment).values()))
    correct = [experiment.scores[split].singles[ensemble].by_pair for ensemble in found]
    rows: list[list[Cell]] = []
    for category, count in counts.most_common(MOST_CATEGORIES):
        inside = categories == category
        accuracies = (Number(100 * float(hits[inside].mean()), 1) for hits in correct)
        rows.append([category, Number(count, 0), *accuracies])
    header = ["Category", "Pairs", *(ensemble.model + cells.mark(ensemble) for ensemble in found)]
    caption = f"Mean accuracy of single models on {split} by category, in percent."
    if len(counts) > MOST_CATEGORIES:
        caption += f" These are the largest {MOST_CATEGORIES} of {len(counts):,} categories."
    return cells.table(f"categories-{split}", caption, header, rows)
