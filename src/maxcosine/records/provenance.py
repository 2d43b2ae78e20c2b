"""The params that shaped a model's examples."""

from typing import Any

from maxcosine.config.catalog import Entry
from maxcosine.config.params import Params
from maxcosine.records.inputs import Inputs, SplitOrigin
from maxcosine.vectors.encoder import ENCODER

Settings = dict[str, Any]
"""By their names in params.yaml."""


def resolved(params: Params, entry: Entry, train: SplitOrigin, inputs: Inputs) -> Settings:
    """The params that this model's examples depend on. Sources and the size of train are as they came out."""
    corpus, embed, match = params.corpus, params.embed, params.match
    found: Settings = {"match.single": match.single} if entry.space == "single" else {}
    found["sources.corpus"] = train.source
    found |= {f"sources.{name}": library.source for name, library in inputs.libraries.items()}
    found |= {"corpus.train_pairs": train.count, "corpus.lowercase": corpus.lowercase}
    if train.count < train.available:
        found["corpus.seed"] = corpus.seed
    if ENCODER in inputs.libraries:
        found["sources.encoder"] = found["sources.encoder"].partition("@")[0]  # without its commit
        found["embed.layer"] = embed.layers[0] if len(embed.layers) == 1 else str(list(embed.layers))
        found["embed.eight_bits"] = embed.eight_bits
    else:
        found["embed.unknown"] = embed.unknown
        if embed.unknown == "window":
            found |= {"embed.window": embed.window, "embed.scope": embed.scope}
    found["match.fusion"] = match.fusion if entry.space == "both" else "none"
    if found["match.fusion"] == "cca":
        found["match.cca_directions"] = match.cca_directions
    return found | {"match.ties": match.ties}
