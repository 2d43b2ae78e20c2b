"""The store: every member of one model that the project has trained, filed by its key, and its checkpoint."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from maxcosine import storage
from maxcosine.config.grid import Member
from maxcosine.errors import InputError
from maxcosine.members.checkpoint import Checkpoint
from maxcosine.members.key import Keys, numerical
from maxcosine.members.record import Record
from maxcosine.paths import STORE, Paths
from maxcosine.training.stopping import cut_back, last_epoch

FORMAT = 1
"""Of the note that names the members last in use."""


class Store:
    """Nothing that is whole is ever deleted from it, so going back to earlier settings costs nothing."""

    def __init__(self, folder: Path, keys: Keys, in_use: Sequence[Record] = ()) -> None:
        """Of several trainings under one key, such as on two machines, those `in_use` come first."""
        self.folder, self.keys, self.in_use = folder, keys, in_use

    def checkpoint_file(self, member: Member, key: str = "") -> Path:
        return self.folder / "checkpoints" / f"{_name(member, key or self.keys.of(member))}.safetensors"

    @contextmanager
    def holding(self, members: Sequence[Member]) -> Iterator[None]:
        """Wait until no other job trains these members. It may be another arm's, or outlive its engine."""
        with ExitStack() as held:
            for name in sorted(_name(member, self.keys.of(member)) for member in members):
                held.enter_context(FileLock(self.folder / "locks" / name))
            yield

    def find(self, member: Member) -> tuple[Record, Path] | None:
        """The record that today's settings would end with, cut back if it went on longer, and its folder."""
        settings, used = self.keys.settings, {record.training for record in self.in_use}
        stored = sorted(self._stored(member), key=lambda each: -len(each[0].earlier_keys))
        for record, folder in sorted(stored, key=lambda each: each[0].training not in used):
            last = last_epoch(record.history, settings)
            keeps_its_epoch = last and cut_back(record.history, settings)
            if last is None if record.diverged else keeps_its_epoch:
                stopping = replace(record.settings, epochs=settings.epochs, patience=settings.patience)
                record = replace(self.keys.renewed(record), settings=stopping, history=record.history[:last])
                return record, folder
        return None

    def resume(self, member: Member) -> Checkpoint:
        """The member's checkpoint, unless its kept epoch lies past the one at which it should now stop."""
        keys = self.keys.every(member)
        for key in keys:
            checkpoint = Checkpoint.resume(self.checkpoint_file(member, key), key)
            if history := cut_back(checkpoint.history, self.keys.settings):
                return replace(checkpoint, key=keys[0], history=list(history))
        return Checkpoint(keys[0])

    def why_again(self, member: Member) -> str | None:
        """Why a member that was in use must start from nothing. None for any other member."""
        record = next((record for record in self.in_use if record.member == member), None)
        if record is None or self.resume(member).history:
            return None
        if self.keys.fit(record):
            if not any(self._stored(member)):
                return "every copy of it is damaged"
            return "it now stops at another epoch, and no checkpoint here holds its state at that point"
        old, new = numerical(record.settings), numerical(self.keys.settings)
        found = [f"{key} is {new[key]}, not {old[key]}" for key in new if old.get(key, new[key]) != new[key]]
        if record.data not in ("", self.keys.data):
            found.append("its train or dev examples changed")
        if record.start != self.keys.start:
            found.append("it starts from other weights")
        return " and ".join(found) or ("the code changed" if record.data else "its data or code changed")

    def publish(self, members: Sequence[Member], output: Path) -> None:
        """Make `output` hold these finished members alone. The same members always give the same bytes."""
        for member in members:
            found = self.find(member)
            assert found, f"{member.name} is not finished"
            record, folder = found
            record.save(output / member.name, Record.probabilities(folder), Record.weights(folder))
        wanted = {member.name for member in members}
        for folder in output.glob("dropout*"):
            if folder.name not in wanted:
                shutil.rmtree(folder)

    def _stored(self, member: Member) -> Iterator[tuple[Record, Path]]:
        for folder in sorted(self.folder.glob(f"{member.name}-*")):
            with suppress(InputError):
                if self.keys.fit(Record.load(folder, files=False)):
                    yield from whole_members(self.folder, folder.name)


def slot(record: Record) -> str:
    """A member's folder in the store. A key has one for each training and each epoch that it ended at."""
    return f"{_name(record.member, record.key)}-{record.training}"


def holds(paths: Paths, record: Record) -> bool:
    """Whether the project still has this very training. Earlier releases had a store in each experiment."""
    stores = paths.store(record.model), paths.data / STORE / record.model, paths.train(record.model)
    patterns = record.member.name, f"{_name(record.member, record.key)}-*"
    found = (own for store in stores for pattern in patterns for own, _ in whole_members(store, pattern))
    return any(own.history[: len(record.history)] == record.history for own in found)


def whole_members(folder: Path, pattern: str = "dropout*") -> Iterator[tuple[Record, Path]]:
    """The members in `folder` that are not damaged, each with its own folder."""
    for own in sorted(folder.glob(pattern)):
        with suppress(InputError):
            record = Record.load(own)
            Record.weights(own)  # formats 1 and 2 have no seal, so see that the arrays can be read
            if Record.probabilities(own) or record.diverged:
                yield record, own


def keep(origin: Path, store: Path) -> list[Record]:
    """File the whole members in `origin`, where the store lacks them or has a damaged copy. Returns them."""
    with FileLock(store / "locks" / "keep"):
        members = list(whole_members(origin))
        for record, folder in members:
            if not any(whole_members(store, slot(record))):
                shutil.rmtree(store / slot(record), ignore_errors=True)
                with tempfile.TemporaryDirectory(".partial", ".", store) as scratch:
                    copy = shutil.copytree(folder, Path(scratch, "copy"), copy_function=shutil.copyfile)
                    copy.rename(store / slot(record))
    return [record for record, _ in members]


def keep_output(paths: Paths, model: str) -> list[Record]:
    """File a train stage's output, such as that from `dvc pull`. Returns the members that were last in use.

    They are noted outside that output, since Snakemake deletes it before a job.
    """
    note = paths.last_used(model)
    keep(paths.data / STORE / model, paths.store(model))  # 0.1 had a store in each experiment
    if in_use := keep(paths.train(model), paths.store(model)):
        storage.save_json(note, {"members": list(map(slot, in_use))}, FORMAT)
    found = []
    with suppress(InputError):  # there is no note before the first run
        for name in storage.load_json(note, FORMAT)["members"]:
            with suppress(InputError):
                found.append(Record.load(paths.store(model) / name, files=False))
    return found


def _name(member: Member, key: str) -> str:
    return f"{member.name}-{key[:12]}"
