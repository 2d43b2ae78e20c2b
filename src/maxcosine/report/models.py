"""Every model side by side, on test and on each evaluation set, and where the leading ones go wrong."""

import statistics
from collections.abc import Iterator

import numpy as np

from maxcosine.corpus.tokenised import NOT_ENTAILMENT, Corpus
from maxcosine.evaluation import paper
from maxcosine.evaluation.claims import corrected
from maxcosine.evaluation.classes import confusion
from maxcosine.evaluation.diagnostics import binned, calibration, calibration_error
from maxcosine.evaluation.results import Ensemble, member_name
from maxcosine.report import figures as draw
from maxcosine.report.document import (
    P_VALUE,
    SIGNED,
    Block,
    Example,
    Figure,
    Row,
    Table,
    Terms,
    counted,
    listed,
    number,
)
from maxcosine.report.experiment import TWO_SEEDS, Experiment, difference, marks, meaning, title

BINS = 5
BINNING = "Each point is a bin of pairs, drawn at its mean, with the 95% interval over pairs."
EXAMPLES = 3
MOST_WORDS = 60  # of a sentence in an example


def all_models(experiment: Experiment) -> list[Block]:
    results, costs = experiment.results, experiment.costs()
    rows = [
        {
            "Model": model + marks(ensemble),
            "k": ensemble.runs[0].settings.hidden,
            "Dropout": str(ensemble.dropout),
            "Seeds": len(ensemble.runs),
            "Epochs": max(len(run.history) for run in ensemble.runs),
            "Parameters": ensemble.runs[0].parameters,
            "Training (s)": statistics.fmean(run.seconds for run in ensemble.runs),
            "Predicts (pairs/s)": round(costs.set_index("model").at[model, "pairs_per_second"]),
        }
        for model, ensemble in _ranked(experiment).items()
    ]
    hardware = listed(sorted({run.hardware for run in results.runs}))
    caption = (
        "One member of each model. k is the width of its layers, and epochs are the most that a member ran. "
        f"Times are on {hardware}; on a CPU they count processor "
        "time. Prediction starts from tokens that are already matched."
    )
    if len({(run.hardware, run.settings.precision) for run in results.runs}) > 1:
        caption += " The members differ in hardware or in train.precision, so their times do not compare."
    axes = {"parameters": "Trainable parameters", "pairs_per_second": "Pairs predicted per second"}
    curves = {
        f"learning_curves-{model}": draw.learning_curves(
            model, [run for run in results.runs if run.model == model and run.diverged is None]
        )
        for model in _ranked(experiment)
    }
    return [
        _ranking(experiment, "test"),
        Terms({model: meaning(model) for model in [*_ranked(experiment), *results.models]}),
        Table.of("costs", caption, rows, {"Training (s)": ",.1f"}),
        Figure(
            "What accuracy costs",
            "Single models, ordered by the test accuracy that is given beside each name.",
            {f"costs-{column}": draw.costs(costs, column, label) for column, label in axes.items()},
        ),
        Figure(
            "Learning curves", "A line for each member, marked at the kept epoch. The scales differ.", curves
        ),
    ]


def _ranked(experiment: Experiment) -> dict[str, Ensemble]:
    """The models, the best single members on dev first."""
    singles = experiment.scores["dev"].singles
    return dict(sorted(experiment.chosen.items(), key=lambda item: -singles[item[1]].percent))


def _ranking(experiment: Experiment, split: str) -> Table:
    """Each model's accuracy on one split, tested against two references that the split had no say in."""
    results, singles, ranked = experiment.results, experiment.scores[split].singles, _ranked(experiment)
    column, forms = "Test" if split == "test" else "Single", dict[str, str]()
    rows: dict[str, Row] = {
        model: {
            "Model": model + marks(e),
            "Dev": experiment.scores["dev"].singles[e].percent if split == "test" else None,
        }
        | experiment.accuracies(e, split, column, "Ensemble")
        for model, e in ranked.items()
    }
    standard = paper.FULL if paper.FULL in results.models else results.models[0]
    references = [model for model in dict.fromkeys([standard, next(iter(ranked))]) if model in ranked]
    for reference in references:
        effect, p = f"{column} − {reference}", "p" if len(references) == 1 else f"p ({reference})"
        forms |= {effect: SIGNED, p: P_VALUE}
        others = {
            model: singles[e] - singles[ranked[reference]]
            for model, e in ranked.items()
            if model != reference
        }
        for model, found in corrected(others).items():
            rows[model] |= difference(effect, found, p)
    rows |= {model: {"Model": model, column: "diverged"} for model in results.models if model not in ranked}
    caption = (
        f"Accuracy on {split} in percent: the mean of single models ± their deviation over seeds, with the "
        "95% interval. Models are sorted by that mean on dev, each at the dropout where it is best. "
    )
    if len(ranked) > 1:
        comparisons = counted(len(ranked) - 1, "comparison")
        caption += f"Differences are paired, and each column of p is corrected for {comparisons}. "
        caption += f"{TWO_SEEDS} " * any(len(ensemble.runs) == 2 for ensemble in ranked.values())
    if not experiment.scores[split].ensembles:
        caption += "No model has two seeds, so intervals and p cover the choice of test pairs only."
    elif any(len(ensemble.runs) == 1 for ensemble in ranked.values()):
        caption += "A model with one seed is assumed to vary over seeds as the others do."
    order = ["Model", "Dev", column, "Ensemble", *forms]
    return Table.of(
        "models" if split == "test" else f"models-{split}", caption, list(rows.values()), forms, order
    )


def evaluation_set(experiment: Experiment, split: str) -> list[Block]:
    about, gold = experiment.results.pairs[split], experiment.results.gold[split]
    right = {
        e.model + marks(e): experiment.scores[split].singles[e].by_pair for e in _ranked(experiment).values()
    }
    names = {NOT_ENTAILMENT: "non-entailment", **dict(enumerate(experiment.results.labels))}
    classes = {
        names[label]: gold == label for label in dict.fromkeys([*np.unique(gold[gold >= 0]), gold.min()])
    }
    shares = listed(f"{inside.mean():.1%} {name}" for name, inside in classes.items())
    text = f"There are {counted(about.count, 'pair')} from {about.source}: {shares}."
    if NOT_ENTAILMENT in gold:
        text += (
            " This set has two classes. A model's label is taken first, and neutral and contradiction then "
            "count as non-entailment."
        )
    blocks: list[Block] = [text, _ranking(experiment, split)]

    rows = []
    for model, hits in right.items():
        recalls = {f"Gold {name}": 100 * float(hits[inside].mean()) for name, inside in classes.items()}
        rows.append({"Model": model, **recalls, "Mean of classes": statistics.fmean(recalls.values())})
    caption = f"Mean accuracy of single models on the pairs of {split} with each gold label, in percent."
    blocks.append(Table.of(f"classes-{split}", caption, rows, dict.fromkeys(rows[0], ".1f")))
    if len(about.categories) > 1:
        rows = [
            {"Category": name, "Pairs": int(inside.sum())}
            | {m: 100 * float(h[inside].mean()) for m, h in right.items()}
            for position, name in enumerate(about.categories)
            for inside in [about.arrays["category"] == position]
        ]
        caption = f"Mean accuracy of single models on {split} by category, in percent."
        caption += f" These are the largest {len(rows)} categories." * bool(
            about.arrays["category"].min() < 0
        )
        blocks.append(Table.of(f"categories-{split}", caption, rows, dict.fromkeys(right, ".1f")))
    return blocks


def mistakes(experiment: Experiment) -> list[Block]:
    results, groups = experiment.results, experiment.groups("test")
    featured = {title(ensemble): ensemble for ensemble in experiment.featured}

    def by(name: str, values: np.ndarray) -> str:
        return draw.accuracy_by(
            name, {n: binned(values, e.correct("test"), groups, BINS) for n, e in featured.items()}
        )

    matrices = {
        f"confusion-{e.model}": draw.confusion(
            name,
            confusion(e.gold["test"], e.probabilities("test").argmax(-1), len(results.labels)),
            results.labels,
        )
        for name, e in featured.items()
    }
    confidence = {name: calibration(ensemble, "test", groups) for name, ensemble in featured.items()}
    gaps = listed(f"{calibration_error(bins):.1f} points for the {name}" for name, bins in confidence.items())
    lengths = results.pairs["test"].arrays["lengths"].astype(np.int64)
    sides = {
        f"length-{s}": by(f"Tokens in the {s}", lengths[:, i])
        for i, s in enumerate(("premise", "hypothesis"))
    }
    inputs = [results.inputs[ensemble.model] for ensemble in reversed(experiment.featured)]
    missing = {
        name: own.arrays[f"oov.{name}"] / lengths.sum(axis=1) for own in inputs for name in own.libraries
    }
    oov = {
        f"oov-{name}": by(f"Tokens with no {name} vector (%)", 100 * share) for name, share in missing.items()
    }
    reads = listed(f"the {n} reads {listed(results.inputs[e.model].libraries)}" for n, e in featured.items())
    first, *second = (f"the {name} at dropout {ensemble.dropout}" for name, ensemble in featured.items())
    return [
        f"This section follows {first}, which is best on dev"
        + "".join(f", and {name}, the best of the paper's variants" for name in second)
        + ".",
        *(
            [
                block
                for ensemble in experiment.featured
                for block in _examples(experiment, experiment.corpus, ensemble)
            ]
            if experiment.corpus
            else ["Example mistakes are left out, since the corpus was not at hand."]
        ),
        Figure(
            "Confusion matrix",
            "Test pairs by gold and predicted label, as a share of their row and as a count.",
            matrices,
        ),
        Figure(
            "Calibration",
            f"{BINNING} Below the diagonal a model is too sure of itself. The mean gap is {gaps}.",
            {
                "calibration": draw.accuracy_by(
                    "Probability of the predicted label (%)", confidence, diagonal=True
                )
            },
        ),
        Figure("Accuracy by length", BINNING, sides),
        Figure(
            "Accuracy by the share of tokens with no vector", f"{BINNING} Of the libraries, {reads}.", oov
        ),
    ]


def _examples(experiment: Experiment, corpus: Corpus, ensemble: Ensemble) -> Iterator[Block]:
    """A few wrong test predictions, drawn at random with the gold labels taking turns."""
    results, gold, probabilities = experiment.results, ensemble.gold["test"], ensemble.probabilities("test")
    wrong = np.random.default_rng(0).permutation(np.flatnonzero(~ensemble.correct("test")))
    by_label = [wrong[gold[wrong] == label] for label in np.unique(gold)]
    drawn = [own[turn] for turn in range(EXAMPLES) for own in by_label if turn < len(own)][:EXAMPLES]
    if not drawn:
        return
    lengths = results.pairs["test"].arrays["lengths"].astype(np.int64)
    starts, static = lengths[:, 1].cumsum() - lengths[:, 1], results.inputs[ensemble.model].arrays
    matches, cosines, where = static.get("matches"), static.get("cosines"), "the vectors that it reads"
    if learned := results.alignments.get(
        member_name(ensemble.runs[0])
    ):  # these cover the premise's tokens too
        starts, where = (
            lengths.sum(axis=1).cumsum() - lengths[:, 1],
            "the states that its first member learned",
        )
        matches, cosines = learned["positions"], learned["cosines"]
    yield f"Mistakes of the {title(ensemble)}, drawn at random across the gold labels." + (
        f" With a hypothesis word goes the premise word that has the highest cosine in {where}, and that "
        "cosine. Nothing is shown where a word is matched to itself."
    ) * (matches is not None)
    for pair in drawn:
        first = 2 * corpus.splits["test"][pair]
        premise, words = (
            [corpus.words[row] for row in corpus.tokens[corpus.span(s)]] for s in (first, first + 1)
        )
        shown = [(word, "") for word in words[:MOST_WORDS]]
        for position, word in enumerate(words[:MOST_WORDS]):
            token = starts[pair] + position
            if matches is not None and cosines is not None and premise[matches[token]] != word:
                shown[position] = word, f"{premise[matches[token]]} {number(float(cosines[token]))}"
        actual, predicted = results.labels[gold[pair]], results.labels[probabilities[pair].argmax()]
        yield Example(
            f"Gold {actual}, predicted {predicted} with probability {probabilities[pair].max():.2f}",
            " ".join(premise[:MOST_WORDS]) + " …" * (len(premise) > MOST_WORDS),
            shown + [("…", "")] * (len(words) > MOST_WORDS),
        )
