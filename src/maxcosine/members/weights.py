"""Turns members' stored weights back into a model."""

from collections.abc import Sequence

import numpy as np
import torch

from maxcosine.errors import InputError
from maxcosine.models.build import build
from maxcosine.models.layers import Model, Size


def load_stack(
    model: str, width: int, hidden: int, classes: int, weights: Sequence[dict[str, np.ndarray]]
) -> Model:
    """The members with these weights as one model on the CPU."""
    stack = build(model, Size(len(weights), width, hidden, classes))
    wanted = {name: tuple(weight.shape[1:]) for name, weight in stack.named_parameters()}
    if any({name: array.shape for name, array in member.items()} != wanted for member in weights):
        raise InputError(f"The stored weights do not fit a {model} model with {hidden} hidden units.")
    stack.load_state_dict({name: torch.from_numpy(np.stack([w[name] for w in weights])) for name in wanted})
    return stack
