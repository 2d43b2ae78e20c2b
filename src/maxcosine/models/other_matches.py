"""Two controls for the paper's claim that the best match is what helps. Each is otherwise `base`."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import embedding, normalize

from maxcosine.models.batch import Batch
from maxcosine.models.layers import Size
from maxcosine.models.maxcosine import MaxCosine
from maxcosine.models.noise import draw


class RandomMatch(MaxCosine):
    """γ(y_t) is a random word of the premise. It follows from the pair's words, so a prediction repeats."""

    def __init__(self, size: Size) -> None:
        super().__init__(size)
        self.reads_premise, self.alignment = True, None

    def forward(self, batch: Batch) -> Tensor:
        batch, matched = self._match(batch)
        side = replace(batch.hypothesis, matched=matched)
        return self.decide(batch.drop(self._read(self.hypothesis, batch, side)))

    def _match(self, batch: Batch) -> tuple[Batch, Tensor]:
        """The row that stands in for each word's match, (members, time, batch), and a batch that has it."""
        premise, hypothesis = batch.premise, batch.hypothesis
        x, y = ((batch.identities[side.words] * side.real).sum(1) for side in (premise, hypothesis))
        time = torch.arange(hypothesis.words.shape[1], device=x.device)[:, None]
        positions = (draw(draw(x, y)[:, None], time) >> 32) % premise.lengths[:, None]
        return batch, premise.words.gather(1, positions)


class SoftMatch(RandomMatch):
    """D(γ(y_t)) is the mean of the premise's vectors, each weighted by its cosine with y_t, if positive."""

    def _match(self, batch: Batch) -> tuple[Batch, Tensor]:
        x, y = (embedding(side.words.mT, batch.table) for side in (batch.premise, batch.hypothesis))
        weights = (normalize(y, dim=-1) @ normalize(x, dim=-1).mT).relu() * batch.premise.real.mT[:, :, None]
        means = (normalize(weights, p=1, dim=-1) @ x).transpose(1, 2)
        rows = batch.table.shape[0] + torch.arange(means[..., 0].numel(), device=x.device)
        table = torch.cat([batch.table, means.flatten(0, 2)])
        return replace(batch, table=table, projections=None), rows.view(means.shape[:3])
