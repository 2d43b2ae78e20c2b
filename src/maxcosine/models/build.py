"""Makes a stacked model from its name in the catalog."""

import importlib
import sys
from collections.abc import Sequence
from dataclasses import replace

import torch

from maxcosine.config.catalog import MODELS
from maxcosine.errors import InputError
from maxcosine.models.layers import Linear, Model, Size


def model_class(name: str) -> type[Model]:
    entry = MODELS[name]
    if not entry.project:
        return getattr(importlib.import_module(entry.module), entry.location.rpartition(".")[2])
    if str(entry.project) not in sys.path:
        sys.path.insert(0, str(entry.project))
    names = vars(importlib.import_module(entry.module))
    if (names.get("SPACE", "single"), names.get("OPTIONS", {})) != (entry.space, entry.options):
        raise InputError(
            f"models/{name}.py must give SPACE and OPTIONS as plain values, as in OPTIONS = {{'depth': 2}}."
        )
    classes = [c for c in names.values() if isinstance(c, type) and issubclass(c, Model)]
    own = [names["MODEL"]] if "MODEL" in names else [c for c in classes if c.__module__ == entry.module]
    if len(own) != 1:
        raise InputError(f"models/{name}.py must define one subclass of Model, or name one as MODEL.")
    return own[0]


def build(name: str, size: Size) -> Model:
    """A model whose weights are still to be initialised or loaded."""
    return model_class(name)(size, **MODELS[name].options)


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
    return model
