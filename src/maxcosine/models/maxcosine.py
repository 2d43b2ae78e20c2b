"""MaxCosine-LSTM (Xie and Hu 2017). biEmb is the same model over a wider table."""

import torch
from torch import Tensor

from maxcosine.models.batch import Batch, Side
from maxcosine.models.layers import LSTM, Linear, Model, Size


class MaxCosine(Model):
    """`bi_way` adds a reader for the premise. Without `matched`, this is the hypothesis-only control."""

    reads_positions = False

    def __init__(self, size: Size, bi_way: bool = False, matched: bool = True) -> None:
        super().__init__()
        self.reads_premise, self.matched = bi_way, matched
        self.alignment: str | None = "static" if matched else None
        inputs = (2 if matched else 1) * size.width
        self.hypothesis = LSTM(size, inputs, size.hidden)
        if bi_way:
            self.premise = LSTM(size, inputs, size.hidden)
        self.decide = Linear(size, (2 if bi_way else 1) * size.hidden, size.classes)

    def forward(self, batch: Batch) -> Tensor:
        """Eq. 10: the readers' final states, mapped to one score per class."""
        states = [self._read(self.hypothesis, batch, batch.hypothesis)]
        if self.reads_premise:
            states.append(self._read(self.premise, batch, batch.premise))
        return self.decide(batch.drop(torch.cat(states, -1)))

    def _read(self, lstm: LSTM, batch: Batch, side: Side) -> Tensor:
        """Eq. 3-9: an LSTM reads z_t = [D(y_t); D(γ(y_t))] and gives h_m, (members, batch, hidden)."""
        pair = (side.words, side.matched) if self.matched else (side.words,)
        return lstm.last(lstm.input.read(batch, *pair), side)
