"""The store: every member of one model that was trained here, filed by its key, and its checkpoint."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from maxcosine.config.grid import Member
from maxcosine.errors import InputError
from maxcosine.members.checkpoint import Checkpoint
from maxcosine.members.key import Keys, numerical
from maxcosine.members.record import Record
from maxcosine.training.stopping import best_epoch, last_epoch


class Store:
    """Nothing that is finished is ever deleted from it, so going back to earlier settings costs nothing."""

    def __init__(self, folder: Path, keys: Keys) -> None:
        self.folder, self.keys = folder, keys

    def slot(self, run: Record) -> Path:
        return self.folder / _slot_name(run)

    def checkpoint_file(self, member: Member, key: str = "") -> Path:
        return self.folder / "checkpoints" / f"{member.name}-{(key or self.keys.of(member))[:12]}.safetensors"

    def stored(self, member: Member) -> list[tuple[Record, Path]]:
        """This member's runs under any key, the newest first."""
        found = [*whole_runs(self.folder, member.name), *whole_runs(self.folder, f"{member.name}-*")]
        return sorted(found, key=lambda each: (each[1] / "run.json").stat().st_mtime_ns, reverse=True)

    def find(self, member: Member) -> tuple[Record, Path] | None:
        """The run that today's settings would end with, cut back if it went on longer, and its folder."""
        settings, key = self.keys.settings, self.keys.of(member)
        for run, folder in whole_runs(self.folder, f"{member.name}-{key[:12]}-*"):
            last = last_epoch(run.history, settings)
            if last is None if run.diverged else last and best_epoch(run.history[:last]) == run.best_epoch:
                stopping = replace(run.settings, epochs=settings.epochs, patience=settings.patience)
                return replace(run, settings=stopping, history=run.history[:last]), folder
        return None

    def resume(self, member: Member) -> Checkpoint:
        """The member's checkpoint, unless its kept epoch lies past the one at which it should now stop."""
        checkpoint = Checkpoint.resume(self.checkpoint_file(member), self.keys.of(member))
        history = checkpoint.history[: last_epoch(checkpoint.history, self.keys.settings)]
        if best_epoch(history) != checkpoint.best_epoch:
            return Checkpoint(checkpoint.key)
        return replace(checkpoint, history=history)

    def why_again(self, member: Member) -> str | None:
        """Why a member that was finished before must start from nothing. None for any other member."""
        reasons = [self._differences(run) for run, _ in self.stored(member)]
        if not reasons or self.resume(member).history:
            return None
        fewest: list[str] = min(reasons, key=len)
        return " and ".join(fewest) or (
            "it now stops at another epoch, and no checkpoint here holds its state at that point"
        )

    def _differences(self, run: Record) -> list[str]:
        if run.key == self.keys.of(run.member):
            return []
        old, new = numerical(run.settings), numerical(self.keys.settings)
        found = [
            f"{name} is {new[name]}, not {old[name]}" for name in new if old.get(name, new[name]) != new[name]
        ]
        if run.data not in ("", self.keys.data):
            found.append("its train or dev examples changed")
        if run.start != self.keys.start:
            found.append("it starts from other weights")
        return found or [
            "the code changed. If the model did not, stop now and run `maxcosine adopt` to keep it"
        ]

    def publish(self, members: Sequence[Member], output: Path) -> None:
        """Make `output` hold these finished members alone. The same members always give the same bytes."""
        for member in members:
            found = self.find(member)
            assert found, f"{member.name} is not finished"
            run, folder = found
            run.save(output / member.name, Record.probabilities(folder), Record.weights(folder))
        wanted = {member.name for member in members}
        for folder in output.glob("dropout*"):
            if folder.name not in wanted:
                shutil.rmtree(folder)


def whole_runs(folder: Path, pattern: str = "dropout*") -> Iterator[tuple[Record, Path]]:
    """The runs in `folder` whose files can all be read, each with its own folder."""
    for own in sorted(folder.glob(pattern)):
        try:
            Record.probabilities(own), Record.weights(own)
            yield Record.load(own), own
        except InputError:
            continue


def keep(output: Path, store: Path) -> None:
    """File in a store the members that lie in a train stage's output, such as those from `dvc pull`."""
    for run, folder in whole_runs(output):
        if not any(whole_runs(store, _slot_name(run))):
            shutil.copytree(
                folder, store / _slot_name(run), dirs_exist_ok=True, copy_function=shutil.copyfile
            )


def _slot_name(run: Record) -> str:
    return f"{run.member.name}-{run.key[:12]}-{len(run.history)}"
