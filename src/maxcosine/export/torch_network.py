"""Runs an export's members in torch: to check its graph, or because it has none."""

import numpy as np
import torch

from maxcosine.config.catalog import has_model
from maxcosine.config.machine import cores
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.members.weights import load_stack
from maxcosine.prediction.averaging import combine, vote
from maxcosine.prediction.folder import Export
from maxcosine.prediction.onnx_network import Answers
from maxcosine.training.batches import PairTensors
from maxcosine.training.inference import alignments, probabilities
from maxcosine.vectors.matching import match
from maxcosine.vectors.runtime import after_fork
from maxcosine.vectors.space import Space


class TorchNetwork:
    def __init__(self, export: Export) -> None:
        torch.set_num_threads(min(torch.get_num_threads(), cores()))
        after_fork(lambda: torch.set_num_threads(1))  # OpenMP would wait for the parent's threads
        self._manifest = manifest = export.manifest
        name = manifest.model
        if not has_model(name):
            raise InputError(
                f"It has no graph, and this maxcosine has no such model as {name}. If that is "
                f"models/{name}.py of a project, set PYTHONPATH to that project's src folder."
            )
        size = export.lexicon.width, manifest.hidden, len(manifest.labels)
        self._stack = load_stack(name, *size, export.weights)

    def __call__(self, corpus: Corpus, table: np.ndarray) -> Answers:
        matches, cosines = match(corpus, table, self._manifest.ties)
        pairs, which = PairTensors.of(corpus, Space((), table, matches)), range(len(corpus.gold))
        if self._manifest.traits.alignment == "learned":
            matches, cosines = vote(*alignments(self._stack, pairs, which))
        scores = combine(probabilities(self._stack, pairs, which), self._manifest.average)
        return Answers(scores, matches, cosines)
