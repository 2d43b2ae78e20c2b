"""A member's key: a hash of what can change its numbers, and of nothing else."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from maxcosine import storage
from maxcosine.config.catalog import MODELS
from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams
from maxcosine.corpus.tokenised import Corpus
from maxcosine.members.numerics import known_digests
from maxcosine.members.record import Record
from maxcosine.vectors.space import Space

FIRST_SETTINGS = """hidden epochs patience batch_size learning_rate schedule decay batching output_dropout
device threads revision"""
"""The settings in a key of format 1, in their order."""


@dataclass(frozen=True)
class Keys:
    """What the keys of one model's members share."""

    model: str
    settings: TrainParams
    data: str
    code: str
    """The model's `numerics`."""
    start: str = ""
    """The digest of the weights that the members start from, if they are fine-tuned."""
    files: tuple[Path, ...] = ()
    """Those of the corpus and the space, which stand for the data in a key of format 1."""

    def of(self, member: Member) -> str:
        entry = MODELS[self.model]
        parts = [self.data, self.code, self.start, self.model, entry.location, entry.options]
        return storage.hashed([*parts, numerical(self.settings), asdict(member)])

    def every(self, member: Member) -> list[str]:
        """Its key, and then those that earlier code of the same numerics gave it."""
        return [replace(self, code=code).of(member) for code in self._codes]

    def fit(self, record: Record) -> bool:
        """Whether this member was trained on the same data, with the same settings and numerics."""
        if record.code:
            key = replace(self, code=record.code[-1]).of(record.member)
            return record.code[-1] in self._codes and record.key == key
        alike = not self.start and numerical(record.settings) == numerical(self.settings)
        return alike and any(record.key == self._first_key(record, code) for code in self._codes)

    def renewed(self, record: Record) -> Record:
        """A member that fits, under today's key."""
        if record.key == (key := self.of(record.member)):
            return record
        code, earlier = (*record.code, self.code), (*record.earlier_keys, record.key)
        return replace(record, key=key, data=self.data, code=code, earlier_keys=earlier)

    @cached_property
    def _codes(self) -> list[str]:
        return [self.code, *(code for code, same in known_digests(self.model).items() if same == self.code)]

    @cached_property
    def _first_data(self) -> str:
        return storage.digest(self.files)

    def _first_key(self, record: Record, code: str) -> str:
        """A member of format 1 names its data and code only inside its key, so that key is made again."""
        settings = {name: getattr(record.settings, name) for name in FIRST_SETTINGS.split()}
        entry = MODELS[self.model]
        shared = [self._first_data, code, self.model, entry.location, entry.options, settings]
        return hashlib.sha256(json.dumps([shared, asdict(record.member)]).encode()).hexdigest()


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
