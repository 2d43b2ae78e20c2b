"""Stacked layers. Sequences are (members, time, batch, width), and weights (members, inputs, outputs)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from maxcosine.models import kernels
from maxcosine.models.batch import Batch, Side
from maxcosine.models.recurrence import Recurrence
from maxcosine.models.sequences import attend, reverse


@dataclass(frozen=True)
class Size:
    members: int
    width: int
    """Of the word vectors."""
    hidden: int
    classes: int


class Model(nn.Module):
    """Maps a `Batch` to logits, (members, batch, classes). It may declare `catalog.Traits`."""

    reads_premise = True
    """False if the premise enters only through the hypothesis's matches, so its length costs nothing."""

    def adjust_start(self) -> None:
        """Called once each `Linear` has drawn its weights, to change them in place."""


class Linear(nn.Module):
    """Weights start uniform within `bound`, by default one that keeps the variance. Biases start at 0."""

    def __init__(self, size: Size, inputs: int, outputs: int, bias: bool = True, bound: float = 0) -> None:
        super().__init__()
        self.bound = bound or (3 / inputs) ** 0.5
        self.weight = nn.Parameter(torch.empty(size.members, inputs, outputs))
        self.bias = nn.Parameter(torch.zeros(size.members, 1, outputs)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(1, -2)
        y = rows @ self.weight if self.bias is None else torch.baddbmm(self.bias, rows, self.weight)
        return y.view(*x.shape[:-1], -1)

    def read(self, batch: Batch, *rows: Tensor) -> Tensor:
        """This layer applied to `batch.vectors(*rows)`. Without dropout, each word is projected once."""
        if batch.projections is None:
            return self(batch.vectors(*rows))
        members, parts, (words, width) = len(self.weight), len(rows), batch.table.shape
        if self not in batch.projections:
            projected = batch.table @ self.weight.unflatten(1, (parts, width))
            if self.bias is not None:
                projected[:, 0] += self.bias
            batch.projections[self] = projected.flatten(0, 2)
        starts = torch.arange(members * parts, device=batch.table.device).view(members, 1, 1, parts) * words
        bags = (torch.stack(rows, -1) + starts).view(-1, parts)
        return nn.functional.embedding_bag(bags, batch.projections[self], mode="sum").view(*rows[0].shape, -1)


def attention(w: Linear, keys: Tensor, query: Tensor, values: Tensor, real: Tensor) -> Tensor:
    """`attend`, in one fused pass when training on a CPU. `w` has one output and no bias."""
    if keys.requires_grad and kernels.fastest(keys) is kernels.cpu:
        return kernels.cpu.Attend.apply(w.weight, keys, query, values, real)
    return attend(w, keys, query, values, real)


class Gates(Linear):
    """A projection to an LSTM's four gates. The forget gate starts open, so that early words count."""

    def __init__(self, size: Size, inputs: int, hidden: int, bias: bool = True) -> None:
        super().__init__(size, inputs, 4 * hidden, bias, bound=hidden**-0.5)
        if self.bias is not None:
            nn.init.ones_(self.bias[..., hidden : 2 * hidden])


class LSTM(nn.Module):
    """Eq. 4-9: one bias per gate and no peepholes. Its methods take `gates`, the output of `self.input`."""

    def __init__(self, size: Size, inputs: int, hidden: int) -> None:
        super().__init__()
        self.input = Gates(size, inputs, hidden)
        self.recurrent = Gates(size, hidden, hidden, bias=False)

    def forward(self, gates: Tensor, first_cell: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The states and the cells of every step."""
        return Recurrence.apply(gates, self.recurrent.weight, first_cell, None)

    def last(self, gates: Tensor, side: Side) -> Tensor:
        """The state after each sentence's last word, (members, batch, hidden)."""
        return Recurrence.apply(gates, self.recurrent.weight, None, side.lengths)[0]


class BiLSTM(nn.Module):
    """Two LSTMs, the second reading each sentence from its last word. Gives 2 * hidden per word."""

    def __init__(self, size: Size, inputs: int, hidden: int) -> None:
        super().__init__()
        self.ahead, self.back = LSTM(size, inputs, hidden), LSTM(size, inputs, hidden)

    def forward(self, x: Tensor, side: Side) -> Tensor:
        return self._join(self.ahead.input(x), self.back.input(reverse(x, side)), side)

    def read(self, batch: Batch, side: Side) -> Tensor:
        """The same, on the sentence's word vectors."""
        backwards = reverse(side.words[..., None], side)[..., 0]
        gates = self.ahead.input.read(batch, side.words), self.back.input.read(batch, backwards)
        return self._join(*gates, side)

    def _join(self, ahead: Tensor, back: Tensor, side: Side) -> Tensor:
        return torch.cat([self.ahead(ahead)[0], reverse(self.back(back)[0], side)], -1)
