"""The learning rate of each step, and Muon. Adam is among the pointwise steps, as it has a fused kernel."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from maxcosine.config.params import TrainParams
from maxcosine.models.layers import Gates, Model

WARM_UP = 40
"""With Muon, the rate rises from zero over this many steps, or over the first epoch if that is shorter."""
MOMENTUM = 0.95
MUON_RATE = 3
"""Muon's rate for a matrix whose longer side is 100, as a multiple of `learning_rate`."""
MUON_DECAY = 0.5
"""Each step shrinks Muon's matrices by this multiple of the step's learning rate."""


def learning_rate(settings: TrainParams, step: Tensor, steps_per_epoch: int) -> Tensor:
    """The rate of the step that follows `step` earlier ones."""
    rate = settings.learning_rate * torch.pow(settings.decay, step // steps_per_epoch)
    if settings.schedule == "linear":
        rate = rate * (1 - step / (settings.epochs * steps_per_epoch))
    if settings.optimizer == "muon":
        rate = rate * ((step + 1) / min(WARM_UP, steps_per_epoch)).clamp(max=1)
    return rate


def matrices(model: Model) -> dict[str, int]:
    """The weights for Muon, each with the number of matrices that stand side by side in it.

    An LSTM's weight holds one for each gate. A bias, a scale or the weights of a few cues are left to Adam.
    """
    gates = {f"{name}.weight" for name, layer in model.named_modules() if isinstance(layer, Gates)}
    return {
        name: 4 if name in gates else 1
        for name, weight in model.named_parameters()
        if weight.ndim == 3 and min(weight.shape[1:]) > 3
    }


class Matrix(NamedTuple):
    """A weight that Muon takes, (members, rows, columns), with `parts` matrices side by side in it."""

    weight: Tensor
    master: Tensor
    gradient: Tensor
    mean: Tensor
    parts: int


def muon(weights: Iterable[Matrix], rate: Tensor) -> None:
    """One Muon update (Jordan et al. 2024) of each float32 `master`, copied to its `weight`.

    The step is Nesterov's momentum, made orthogonal in each matrix. Its rate grows with the root of the
    matrix's longer side, so that the entries of every matrix move by about as much.
    Matrices of one shape share their products, since a small product costs mostly its call.
    """
    by_shape: dict[torch.Size, list[tuple[Matrix, Tensor]]] = defaultdict(list)
    for own in weights:
        gradient = own.gradient.float()
        ahead = gradient.lerp(own.mean.lerp_(gradient, 1 - MOMENTUM), MOMENTUM).to(own.weight.dtype)
        ahead = torch.cat(ahead.chunk(own.parts, -1))
        by_shape[ahead.shape[1:]].append((own, ahead))
    for shape, alike in by_shape.items():
        owners, aheads = zip(*alike, strict=True)
        scale = MUON_RATE * (max(shape) / 100) ** 0.5
        for own, steps in zip(owners, orthogonal(torch.cat(aheads)).split([*map(len, aheads)]), strict=True):
            step = torch.cat(steps.chunk(own.parts), -1).float()
            own.weight.copy_(own.master.mul_(1 - MUON_DECAY * rate).addcmul_(step, rate, value=-scale))


def orthogonal(x: Tensor) -> Tensor:
    """Each matrix of the stack with its singular values brought near 1, by five Newton-Schulz iterations."""
    if x.shape[1] > x.shape[2]:
        return orthogonal(x.mT).mT
    x = x / (torch.linalg.matrix_norm(x, keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
