"""Where the leading models go wrong on the test pairs."""

import numpy as np

from maxcosine.evaluation.classes import confusion
from maxcosine.evaluation.diagnostics import binned, calibration, calibration_error
from maxcosine.report.document import Block, Figure, Section, listed
from maxcosine.report.experiment import Experiment
from maxcosine.report.figures import mistakes as draw
from maxcosine.report.sections.cells import title

BINS = 5
BINNING = "Each point is a bin of pairs, drawn at its mean, with the 95% interval over pairs."


def mistakes(experiment: Experiment) -> Section:
    featured = {title(ensemble): ensemble for ensemble in experiment.featured}
    labels, gold, groups = (
        experiment.results.labels,
        experiment.results.gold["test"],
        experiment.groups["test"],
    )

    def by(properties: dict[str, np.ndarray]) -> str:
        return draw.accuracy_by(
            {
                axis: {name: binned(values, e.correct("test"), groups, BINS) for name, e in featured.items()}
                for axis, values in properties.items()
            }
        )

    counts = {
        n: confusion(gold, e.probabilities("test").argmax(-1), len(labels)) for n, e in featured.items()
    }
    confidence = {name: calibration(ensemble, "test", groups) for name, ensemble in featured.items()}
    gaps = listed(
        [f"{calibration_error(bins):.1f} points for the {name}" for name, bins in confidence.items()]
    )
    premise, hypothesis = experiment.corpus.lengths[experiment.corpus.splits["test"]].T
    oov = {
        f"Tokens with no {name} vector (%)": experiment.oov_shares(name, "test")
        for name in experiment.embeddings
    }
    first, *second = (f"the {title(e)} at dropout {e.dropout}" for e in experiment.featured)
    blocks: list[Block] = [
        f"These figures follow {first}, which is best on dev"
        + "".join(f", and {name}, the best of the paper's variants" for name in second)
        + ".",
        Figure(
            "confusion",
            "Confusion matrix",
            "Test pairs by gold and predicted label, as a share of their row and as a count.",
            draw.confusion(counts, labels),
        ),
        Figure(
            "calibration",
            "Calibration",
            f"{BINNING} Below the diagonal a model is too sure of itself. The mean gap is {gaps}.",
            draw.accuracy_by({"Probability of the predicted label (%)": confidence}, diagonal=True),
        ),
        Figure(
            "length",
            "Accuracy by length",
            BINNING,
            by({"Tokens in the premise": premise, "Tokens in the hypothesis": hypothesis}),
        ),
        Figure(
            "oov",
            "Accuracy by the share of out-of-vocabulary tokens",
            f"{BINNING} A model without biEmb reads only {experiment.params.match.single}.",
            by(oov),
        ),
    ]
    return Section("Mistakes", blocks)
