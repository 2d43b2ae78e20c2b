"""A member's key: a hash of what can change its numbers, and of nothing else."""

import hashlib
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from maxcosine import storage
from maxcosine.config.catalog import MODELS
from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams
from maxcosine.corpus.tokenised import Corpus
from maxcosine.vectors.space import Space


@dataclass(frozen=True)
class Keys:
    """What the keys of one model's members share."""

    model: str
    settings: TrainParams
    data: str
    code: str
    start: str = ""
    """The digest of the weights that the members start from, if they are fine-tuned."""

    def of(self, member: Member) -> str:
        entry = MODELS[self.model]
        parts = [self.data, self.code, self.start, self.model, entry.location, entry.options]
        return storage.hashed([*parts, numerical(self.settings), asdict(member)])


def numerical(settings: TrainParams) -> dict[str, Any]:
    """The settings that shape every step. `epochs` and `patience` only say when to stop."""
    left_out = {"device", "threads", "start_from", "patience"}
    if settings.schedule == "constant":
        left_out.add("epochs")
    return {name: value for name, value in asdict(settings).items() if name not in left_out}


def data_digest(corpus: Corpus, space: Space) -> str:
    """Covers the train and dev examples as a model reads them.

    Words are numbered as they first appear, and train and dev come first. So later splits change nothing.
    An encoder's rounding differs between processors, so its recipe and the words stand for its vectors.
    """
    train, pairs = len(corpus.splits["train"]), corpus.splits["dev"].stop
    offsets = corpus.offsets[: 2 * pairs + 1]
    tokens = corpus.tokens[: offsets[-1]]
    if space.context:
        vectors: Any = [space.context.recipe, corpus.words[: tokens.max() + 1]]
        arrays = [tokens, offsets, corpus.gold[:pairs]]
    else:
        table = space.table[np.arange(tokens.max() + 1)]
        vectors = table.shape
        arrays = [table, tokens, space.matches[: len(tokens)], offsets, corpus.gold[:pairs]]
    arrays += [] if corpus.soft is None else [corpus.soft[:train]]
    digests = [hashlib.sha256(np.ascontiguousarray(array).data).hexdigest() for array in arrays]
    return storage.hashed([corpus.labels, train, vectors, digests])
