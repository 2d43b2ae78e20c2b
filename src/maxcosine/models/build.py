"""Makes a stacked model from its name in the catalog."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from maxcosine.config.catalog import MODELS
from maxcosine.models.layers import Linear, Model, Size


def build(name: str, size: Size) -> Model:
    """A model whose weights are still to be initialised or loaded."""
    entry = MODELS[name]
    return entry.load(Model)(size, **entry.options)


def last_layer(name: str, size: Size) -> set[str]:
    """The names of the parameters that have a column for each label."""
    one, other = (build(name, replace(size, members=1, classes=classes)) for classes in (2, 3))
    return {key for key, weight in one.named_parameters() if weight.shape != other.get_parameter(key).shape}


@torch.no_grad()
def initialise(model: Model, seeds: Sequence[int]) -> Model:
    """Draw each member's weights from its own seed."""
    for member, seed in enumerate(seeds):
        generator = torch.Generator().manual_seed(seed)
        for layer in model.modules():
            if isinstance(layer, Linear):
                layer.weight[member].uniform_(-layer.bound, layer.bound, generator=generator)
    for part in model.modules():
        if isinstance(part, Model):
            part.adjust_start()
    return model
