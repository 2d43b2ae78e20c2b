"""`maxcosine adopt`: keep trained members through a change of code that leaves their training as it was."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from maxcosine.config.catalog import MODELS, Traits
from maxcosine.config.params import Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.members import releases
from maxcosine.members.checkpoint import Checkpoint
from maxcosine.members.code import code_digest
from maxcosine.members.key import Keys, data_digest
from maxcosine.members.predictions import score
from maxcosine.members.record import Record
from maxcosine.members.store import Store, keep, keep_output, slot, whole_members
from maxcosine.members.trace import Tracer, difference, differs_from_releases
from maxcosine.models.build import build
from maxcosine.models.layers import Size
from maxcosine.paths import Paths
from maxcosine.training.batches import PairTensors
from maxcosine.vectors.space import Space

EXACT = 1e-4
"""The most that any dev probability may differ, for a member that was trained in float32 on a CPU."""
MIXED = 0.01
"""The most that they may differ on average, for a member whose arithmetic cannot be repeated."""


def adopt(params: Params) -> Iterator[str]:
    """Give today's key to the members of every experiment that today's code repeats. Yields lines to show."""
    prepared = sorted([*Path().glob("data/*/prepare"), *Path().glob("data/*/arms/*/data/*/prepare")])
    experiments = [Paths(folder.parent.name, folder.parents[2]) for folder in prepared]
    trained = {paths: models for paths in experiments if (models := _trained_models(paths))}
    if not trained:
        raise InputError("This project has no trained members with their data. Get them with `dvc pull`.")
    for paths, models in trained.items():
        if len(trained) > 1:
            yield f"In {paths.data}:"
        corpus = Corpus.load(paths.prepare)
        for model in models:
            try:
                yield from Adoption(model, corpus, paths, params.train.device).run()
            except InputError as error:  # such as a model whose vectors the project no longer has
                yield f"{model} is not adopted: {error}"


def _trained_models(paths: Paths) -> list[str]:
    for old in paths.data.glob("store/*/"):
        _move_old_store(old, paths.store(old.name))
    return [model for model in MODELS if paths.train(model).is_dir() or paths.last_used(model).exists()]


def _move_old_store(old: Path, store: Path) -> None:
    """Earlier releases kept a store in each experiment."""
    keep(old, store)
    (store / "checkpoints").mkdir(exist_ok=True)
    for checkpoint in old.glob("checkpoints/*.safetensors"):
        if not (store / "checkpoints" / checkpoint.name).exists():
            shutil.move(checkpoint, store / "checkpoints")
    shutil.rmtree(old)


class Adoption:
    """Of the members of one model that were trained on one experiment's data."""

    def __init__(self, model: str, corpus: Corpus, paths: Paths, device: str) -> None:
        self.model, self.corpus, self.paths, self.device = model, corpus, paths, device
        self.space = Space.load(paths.match(MODELS[model].space))
        self.data, self.code = data_digest(corpus, self.space), code_digest(model)

    def run(self) -> Iterator[str]:
        folder, in_use, adopted = self.paths.store(self.model), keep_output(self.paths, self.model), 0
        last_code, keys_in_use = {record.code[-1:] for record in in_use}, {record.key for record in in_use}
        for record, origin in list(whole_members(folder)):
            store = Store(folder, Keys(self.model, record.settings, self.data, self.code, record.start))
            renewed = replace(
                record,
                key=store.keys.of(record.member),
                data=self.data,
                code=(*record.code, self.code),
                earlier_keys=(*record.earlier_keys, record.key),
            )
            if record.code[-1:] not in last_code or any(whole_members(folder, slot(renewed))):
                continue
            with store.holding([record.member]):
                if not (problem := self._other_origin(record, origin) or self._other_numbers(record, origin)):
                    self._renew(record, renewed, origin, store)
                    adopted += 1
                elif record.key in keys_in_use:  # those of other settings or data are passed over in silence
                    yield f"{self.model}: {record.member.name} is not adopted, because {problem}."
        yield f"{self.model}: {adopted} adopted."

    @cached_property
    def _tracer(self) -> Tracer:
        pairs = PairTensors.of(self.corpus, self.space)
        return Tracer(pairs, len(self.corpus.splits["train"]), len(self.corpus.labels))

    def _other_origin(self, record: Record, folder: Path) -> str:
        if not record.data:
            known = releases.fits_first_key(folder / "run.json", self.paths)
            return (
                ""
                if known
                else f"its code was not the first release's, or its data not that in {self.paths.data}"
            )
        if record.data != self.data:
            return f"the train and dev examples in {self.paths.data} are not those that it was trained on"
        if record.trace is None and record.code[-1] != releases.digests(self.model).get("2"):
            return (
                "it has no trace of its training, and its code was not a release's or has been edited since"
            )
        return ""

    def _other_numbers(self, record: Record, folder: Path) -> str:
        """How today's code disagrees with the member's dev probabilities or with its training."""
        if not record.diverged:
            exact = record.hardware.endswith("CPU") and record.settings.precision == "float32"
            try:
                found = score([folder], self.corpus, self.space, ["dev"], "cpu" if exact else self.device)
            except InputError:
                return "its weights do not fit today's model"
            gaps = np.abs(found[folder]["dev"] - Record.probabilities(folder)["dev"])
            if not (gaps.max() <= EXACT if exact else gaps.mean() <= MIXED):
                return f"today's code changes its dev probabilities by up to {gaps.max():.2g}"
        if record.trace is None:
            return differs_from_releases(self.model, record.settings.optimizer)
        if record.diverged:
            return "it diverged, and today's code may not"
        return difference(self._tracer.trace(self.model, record.settings, record.member), record.trace)

    def _renew(self, record: Record, renewed: Record, origin: Path, store: Store) -> None:
        checkpoint = Checkpoint.resume(store.checkpoint_file(record.member, record.key), record.key)
        if checkpoint.history and not store.checkpoint_file(record.member).exists():
            replace(checkpoint, key=renewed.key).save(store.checkpoint_file(record.member))
        size = Size(1, self.space.table.shape[1], record.settings.hidden, len(record.labels))
        trace = record.trace or self._tracer.trace(self.model, record.settings, record.member)
        renewed = replace(renewed, traits=Traits.of(build(self.model, size)), trace=trace)
        dev = {split: found for split, found in Record.probabilities(origin).items() if split == "dev"}
        renewed.save(store.folder / slot(renewed), dev, Record.weights(origin))
