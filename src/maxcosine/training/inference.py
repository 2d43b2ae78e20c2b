"""Predictions from a stack of members."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from maxcosine.models.batch import Batch
from maxcosine.models.layers import Model
from maxcosine.training.batches import PairsInContext, PairTensors, similar_lengths

CHUNK = 4096
"""Pairs whose distinct words are projected together. This bounds the memory that projections take."""
TOKENS = {"cpu": 4096, "cuda": 32768}
"""Padded tokens in one batch."""


@torch.no_grad()
def probabilities(model: Model, pairs: PairTensors, which: range) -> np.ndarray:
    """Eq. 11, the softmax, for every member: (members, pairs, labels) float32."""
    numbers, logits = zip(*((group, model(b)) for group, b in _batches(model, pairs, which)), strict=True)
    return torch.cat(logits, 1)[:, torch.cat(numbers).argsort()].float().softmax(-1).cpu().numpy()


@torch.no_grad()
def alignments(model: Any, pairs: PairTensors, which: range) -> tuple[np.ndarray, np.ndarray]:
    """The matches of a model that has `align`: int32 positions and float32 cosines, each (members, tokens).

    The tokens are those of the pairs `which`, in the order of `Corpus.tokens`.
    """
    offsets = pairs.offsets[2 * which.start : 2 * which.stop + 1].cpu().numpy()
    shape = len(next(model.parameters())), offsets[-1] - offsets[0]
    positions, cosines = np.empty(shape, np.int32), np.empty(shape, np.float32)
    for group, batch in _batches(model, pairs, which):
        for number, (side, found) in enumerate(
            zip((batch.premise, batch.hypothesis), model.align(batch), strict=True)
        ):
            time, pair = side.real[0].cpu().numpy().nonzero()
            tokens = offsets[2 * group.numpy()[pair] + number] - offsets[0] + time
            positions[:, tokens] = found.positions.cpu().numpy()[:, time, pair]
            cosines[:, tokens] = found.cosines.float().cpu().numpy()[:, time, pair]
    return positions, cosines.clip(-1, 1)


def _batches(model: Model, pairs: PairTensors, which: range) -> Iterator[tuple[Tensor, Batch]]:
    """Batches of like lengths, each with its pairs' places in `which`.

    Those of a chunk share a table of its words. Rows in context seldom recur, so each batch has its own.
    """
    members, device = len(next(model.parameters())), pairs.table.device
    for start in range(0, len(which), CHUNK):
        numbers = which[start : start + CHUNK]
        shared = None if isinstance(pairs, PairsInContext) else pairs.only(numbers)
        lengths = pairs.lengths(numbers, model.reads_premise).cpu()
        projections: dict[torch.nn.Module, Tensor] = {}
        for group in similar_lengths(torch.arange(len(lengths)), lengths, TOKENS[device.type]):
            own = shared or pairs.only((numbers.start + group).tolist())
            inside = group if shared else torch.arange(len(group))
            premise, hypothesis = lengths[group].amax(0).tolist()
            sides = own.sides(inside.to(device).expand(members, -1), (premise, hypothesis))
            products = projections if shared else {}
            yield start + group, Batch(own.table, own.identities, *sides, projections=products)
