"""What a model is given: the words of a batch of pairs, their matches, and this step's dropout."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from maxcosine.models import kernels
from maxcosine.models.noise import Dropout


@dataclass(frozen=True)
class Side:
    """The premises or the hypotheses of a batch. Past its end, a sentence repeats its last word."""

    words: Tensor
    """(members, time, batch): rows of the table."""
    matched: Tensor
    """(members, time, batch): the row of each word's max-cosine match, γ in eq. 1-2."""
    positions: Tensor
    """(members, time, batch): where that match stands in the other sentence."""
    lengths: Tensor
    """(members, batch)"""
    real: Tensor
    """(members, time, batch): true for words, false for padding."""


@dataclass(frozen=True)
class Batch:
    table: Tensor
    """(rows, width): the frozen vectors of this batch's words and perhaps of others, D in the paper."""
    identities: Tensor
    """(rows,): which word each row stands for. Vectors in context give one word many rows."""
    premise: Side
    hypothesis: Side
    dropout: Dropout | None = None
    """None when predicting."""
    projections: dict[nn.Module, Tensor] | None = None
    """When predicting: each layer's product with the whole table, shared by the batches that use it."""

    def same_word(self, rows: Tensor, others: Tensor) -> Tensor:
        """Whether `rows` and `others`, broadcast together, stand for the same word."""
        return self.identities[rows] == self.identities[others]

    def vectors(self, *rows: Tensor) -> Tensor:
        """The vectors of `rows` side by side, with input dropout: (members, time, batch, parts * width)."""
        parts = torch.stack(rows, -1)
        if self.dropout is None:
            return nn.functional.embedding(parts, self.table).flatten(-2)
        tokens = parts.flatten(1, 2).contiguous()
        mask = self.dropout.mask(tokens.shape[1], len(rows) * self.table.shape[1])
        return kernels.fastest(self.table).gather(self.table, tokens, mask).view(*parts.shape[:3], -1)

    def drop(self, x: Tensor) -> Tensor:
        """Dropout on a layer's output, (members, ..., width)."""
        if self.dropout is None or not self.dropout.outputs:
            return x
        mask = self.dropout.mask(x.shape[1:-1].numel(), x.shape[-1])
        return x * mask.dense().to(x.dtype).view(x.shape)
