"""Proof that an export predicts what its members predicted in training."""

from pathlib import Path

import numpy as np

from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.evaluation.results import Ensemble
from maxcosine.export.export import Export
from maxcosine.export.exporting import out_of_date
from maxcosine.export.predictor import Predictor

PAIRS = 128
TOLERANCE = 0.01
"""On the mean difference in probability. A GPU's stored predictions were made in mixed precision."""


def verify(export: Export, ensemble: Ensemble, data: Path) -> None:
    """Refuse weights that were trained on other words, vectors or code than those now at hand.

    The engines rule that out for the export stage, but a command can be run after half a pipeline.
    """
    corpus = Corpus.load(data / "prepare")

    def text(sentence: int) -> str:
        return " ".join(corpus.words[row] for row in corpus.tokens[corpus.span(sentence)])

    try:
        predictor = Predictor(export)
    except InputError:
        raise out_of_date(data) from None
    predictions = predictor.predict((text(2 * i), text(2 * i + 1)) for i in corpus.splits["dev"][:PAIRS])
    found = np.array([list(prediction.probabilities.values()) for prediction in predictions])
    stored = ensemble.probabilities("dev")[:PAIRS]
    if found.shape != stored.shape or np.abs(found - stored).mean() > TOLERANCE:
        raise out_of_date(data)
