"""Operations over the time axis of (members, time, batch, width) that padding cannot affect."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from maxcosine.models.batch import Side

LONG_PREMISE = 100
"""Past this length, attention is recomputed for the backward pass: keeping it costs length squared."""


def take(x: Tensor, positions: Tensor) -> Tensor:
    """For `positions` (members, n, batch), those steps of each sentence: (members, n, batch, width)."""
    members, steps, batch, width = x.shape
    member = torch.arange(members, device=x.device)[:, None, None]
    rows = (member * steps + positions) * batch + torch.arange(batch, device=x.device)
    return x.reshape(-1, width).index_select(0, rows.flatten()).view(*positions.shape, width)


def final(x: Tensor, lengths: Tensor) -> Tensor:
    """Each sentence's last step, (members, batch, width)."""
    return take(x, lengths[:, None] - 1)[:, 0]


def reverse(x: Tensor, side: Side) -> Tensor:
    """Each sentence back to front, with its padding still after it."""
    time = torch.arange(x.shape[1], device=x.device)[:, None]
    return take(x, torch.where(side.real, side.lengths[:, None] - 1 - time, time))


def pool(x: Tensor, side: Side) -> Tensor:
    """The mean and the maximum over each sentence's words, (members, batch, 2 * width)."""
    real = side.real[..., None].to(x.dtype)
    mean = (x * real).sum(1) / side.lengths[..., None]
    return torch.cat([mean, (x + real.log()).max(1).values], -1)


def attend(
    w: Callable[[Tensor], Tensor], keys: Tensor, query: Tensor, values: Tensor, real: Tensor
) -> Tensor:
    """Additive attention: α = softmax(w · tanh(keys + query)), then Σ α values, (members, batch, width)."""

    def summary(keys: Tensor, query: Tensor, values: Tensor) -> Tensor:
        scores = w((keys + query[:, None]).tanh()).masked_fill(~real[..., None], -torch.inf)
        return (scores.softmax(1) * values).sum(1)

    if keys.requires_grad and keys.shape[1] > LONG_PREMISE:
        return checkpoint(summary, keys, query, values, use_reentrant=False, preserve_rng_state=False)
    return summary(keys, query, values)
