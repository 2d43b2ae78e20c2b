"""Runs an export's members through its ONNX graph."""

from typing import NamedTuple

import numpy as np

from maxcosine.corpus.batching import like_sized
from maxcosine.corpus.tokenised import Corpus, identities
from maxcosine.prediction.averaging import vote
from maxcosine.prediction.folder import WEIGHTS, Export, weights_file
from maxcosine.vectors.runtime import Session

SIDES = ("premise", "hypothesis")
ALIGNMENTS = [f"{side}_{part}" for side in SIDES for part in ("matches", "cosines")]
"""The graph's outputs after `probabilities`."""


class Batching(NamedTuple):
    """How pairs are grouped into runs of the graph."""

    tokens: int
    """About how many padded tokens a run holds."""
    band: float
    """The factor by which the lengths of a run's premises, and of its hypotheses, may differ."""

    def groups(self, lengths: np.ndarray) -> list[np.ndarray]:
        bands = (np.log(lengths.clip(4)) / np.log(self.band)).astype(int)
        return list(like_sized(lengths.sum(axis=1), self.tokens, kinds=bands))


TIGHT = Batching(2048, 1.25)
WIDE = Batching(8192, 1.5)
"""For the paper's models. They project each distinct word of a run once, which outweighs the padding."""


class Answers(NamedTuple):
    probabilities: np.ndarray
    """(pairs, labels): the ensemble's."""
    matches: np.ndarray
    """(tokens,): for each of `Corpus.tokens`, the position of its match in the other sentence."""
    cosines: np.ndarray
    """(tokens,)"""


class OnnxNetwork:
    def __init__(self, export: Export) -> None:
        self._in_context = export.lexicon.in_context
        beside = {} if export.manifest.weights_in_graph else {WEIGHTS: weights_file(export.weights)}
        self._session = Session(export.graph, files=beside)
        self._batching = TIGHT if export.manifest.traits.reads_positions or self._in_context else WIDE

    def __call__(self, corpus: Corpus, table: np.ndarray) -> Answers:
        lengths, starts = corpus.lengths, corpus.offsets[:-1].reshape(-1, 2)
        probabilities: list[np.ndarray] = []
        aligned: list[tuple[np.ndarray, ...]] = []
        groups = self._batching.groups(lengths) if len(lengths) > 1 else [np.arange(1)]
        by_row = {"vectors": table}
        if self._in_context:
            by_row["identities"] = identities(corpus.words)
        for group in groups:
            own, first = lengths[group].T, starts[group].T
            times = [np.arange(side.max()) for side in own]
            places = [first[i, :, None] + np.minimum(times[i], own[i, :, None] - 1) for i in (0, 1)]
            rows, inputs = [corpus.tokens[at].astype(np.int64) for at in places], dict(by_row)
            if len(groups) > 1:
                used = np.union1d(*rows)
                rows = [used.searchsorted(side) for side in rows]
                inputs = {name: array[used] for name, array in by_row.items()}
            inputs |= {"premise_lengths": own[0], "hypothesis_lengths": own[1]}
            scores, *found = self._session.run(
                ["probabilities", *ALIGNMENTS], inputs | dict(zip(SIDES, rows, strict=True))
            )
            probabilities.append(scores)
            for i in 0, 1:
                real = times[i] < own[i, :, None]
                aligned.append((places[i][real], found[2 * i][:, real], found[2 * i + 1][:, real]))
        tokens, positions, values = (np.concatenate(parts, -1) for parts in zip(*aligned, strict=True))
        matches, cosines = np.empty(len(tokens), np.int64), np.empty(len(tokens), np.float32)
        matches[tokens], cosines[tokens] = vote(positions, values) if len(values) > 1 else (positions, values)
        return Answers(np.concatenate(probabilities)[np.concatenate(groups).argsort()], matches, cosines)
