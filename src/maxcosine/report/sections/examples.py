"""A few right and wrong predictions, with the word alignment that the model saw."""

import numpy as np

from maxcosine.config.catalog import MODELS, PAPER_VARIANTS
from maxcosine.corpus.tokenised import Corpus
from maxcosine.evaluation.results import Ensemble
from maxcosine.report.document import Figure, Section
from maxcosine.report.experiment import Experiment
from maxcosine.report.figures.alignments import Example, alignments, fits
from maxcosine.report.sections.cells import title
from maxcosine.vectors.space import Space

EACH = 3


def examples(experiment: Experiment) -> Section:
    ensemble = experiment.featured[-1]
    space = Space.load(experiment.params.paths.match(MODELS[ensemble.model].space))
    caption = (
        "A line joins each hypothesis word to the premise word with the highest cosine, in the vectors that "
        f"the {title(ensemble)} reads ({' and '.join(space.libraries)}). Where the two words differ, they "
        "are bold and their cosine is given. "
    )
    if ensemble.model in PAPER_VARIANTS:
        caption += "Grey premise words are no word's match, so only a model with biWay reads them. "
    elif not MODELS[ensemble.model].reads_matches:
        caption += "This model may not use these matches. "
    caption += "The pairs are drawn at random from test, across the gold labels, preferring ones that fit."
    drawing = alignments(choose(experiment.corpus, space, ensemble))
    return Section("Alignments", [Figure("alignments", "Max-cosine matches", caption, drawing)])


def choose(corpus: Corpus, space: Space, ensemble: Ensemble) -> list[Example]:
    """Right predictions, then wrong ones, with the gold labels taking turns."""
    pairs, gold = corpus.splits["test"], ensemble.gold["test"]
    probabilities, correct = ensemble.probabilities("test"), ensemble.correct("test")
    order = np.random.default_rng(0).permutation(len(pairs))
    found = []
    for right in True, False:
        drawn = [
            _example(corpus, space, pairs[i], probabilities[i]) for i in order[correct[order] == right][:200]
        ]
        drawn = [each for each in drawn if fits(each.premise) and fits(each.hypothesis)] or drawn
        by_label = [
            [each for each in drawn if each.gold == corpus.labels[label]] for label in np.unique(gold)
        ]
        found += [own[turn] for turn in range(EACH) for own in by_label if turn < len(own)][:EACH]
    return found


def _example(corpus: Corpus, space: Space, pair: int, probabilities: np.ndarray) -> Example:
    premise, hypothesis = (corpus.tokens[corpus.span(2 * pair + side)] for side in (0, 1))
    matches = space.matches[corpus.span(2 * pair + 1)]
    words, matched = space.table[hypothesis], space.table[premise[matches]]
    lengths = np.linalg.norm(words, axis=1) * np.linalg.norm(matched, axis=1)
    return Example(
        [corpus.words[row] for row in premise],
        [corpus.words[row] for row in hypothesis],
        matches.tolist(),
        ((words * matched).sum(axis=1) / np.where(lengths > 0, lengths, 1)).tolist(),
        corpus.labels[corpus.gold[pair]],
        corpus.labels[probabilities.argmax()],
        float(probabilities.max()),
    )
