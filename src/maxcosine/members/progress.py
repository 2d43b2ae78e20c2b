"""What a person sees while members train: warnings, the time ahead, a bar and a line per epoch."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from rich import progress
from rich.console import Console

from maxcosine.config import grid
from maxcosine.config.catalog import MODELS
from maxcosine.config.grid import Member
from maxcosine.config.machine import cores
from maxcosine.config.params import Params, TrainParams
from maxcosine.corpus.tokenised import Corpus
from maxcosine.members.hardware import Hardware, Job, run_jobs
from maxcosine.members.start_from import keys_for
from maxcosine.members.store import Store
from maxcosine.training.batches import PairTensors
from maxcosine.training.step import Stack
from maxcosine.training.stopping import Epoch
from maxcosine.vectors.space import Space

LONG_RUN = 10**8
"""Members times epochs times pairs times hidden units. A smaller grid is not worth timing."""
HOUR = 3600


class Progress:
    """Counts members' steps. The time left is an upper limit, since a member may stop early."""

    def __init__(self, model: str, steps: int) -> None:
        self._model, self._steps = model, steps
        columns = progress.TextColumn(model), progress.BarColumn(), progress.TaskProgressColumn()
        console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._bar = progress.Progress(
            *columns, progress.TimeRemainingColumn(), console=console, transient=True
        )
        self._task = self._bar.add_task(model, total=steps)

    @contextmanager
    def shown(self) -> Iterator["Progress"]:
        with self._bar:
            yield self

    def say(self, text: str) -> None:
        self._bar.console.print(f"{self._model}: {text}")

    def starts_from(self, export: Path, model: str, same_labels: bool) -> None:
        if model != self._model:
            self.say(f"note: starts from its seeds, since train.start_from holds a {model}")
        else:
            self.say(
                f"starts from {export}" + ("" if same_labels else ", with a new last layer for these labels")
            )

    def begins(self, members: int, hardware: Hardware) -> None:
        for warning in hardware.warnings:
            self.say(f"WARNING: {warning}")
        where = f"{hardware.name} ({hardware.path})"
        if not hardware.gpu:
            where += f", with {cores()} of its {os.cpu_count()} cores"
            if cores() != os.cpu_count() and "OMP_NUM_THREADS" in os.environ:
                where += " as OMP_NUM_THREADS says"
        self.say(f"training {members} members on {where}")

    def forecast(self, params: Params, corpus: Corpus, hardware: Hardware) -> None:
        """Say how long the rest of a large grid takes on this CPU, from a timed step of each model."""
        plans = {
            model: (grid.members(params, model), grid.settings(params, model)) for model in params.grid.models
        }
        size = sum(len(members) * settings.epochs * settings.hidden for members, settings in plans.values())
        if size * len(corpus.splits["train"]) < LONG_RUN:
            return
        count, processor, wall = 0, 0.0, 0.0
        for model, (members, settings) in plans.items():
            with suppress(Exception):  # a model that does not run is reported by its own stage
                space = Space.load(params.paths.match(MODELS[model].space))
                store = Store(params.paths.store(model), keys_for(params, model, corpus, space))
                if left := [
                    settings.epochs - len(store.resume(m).history) for m in members if not store.find(m)
                ]:
                    seconds = sum(left) * epoch_seconds(model, settings, corpus, space, hardware)
                    count, processor = count + len(left), processor + seconds
                    wall += seconds / min(cores(), len(left) * settings.threads)
        self.say(
            f"note: the whole grid has {count} members left to train. If none stops early, that is about "
            f"{_in_words(processor)} of processor time, and {_in_words(wall)} with this job's cores."
        )
        if wall > 12 * HOUR:
            self.say("note: this grid is better run on a GPU. The presets `laptop` and `quick` suit a CPU.")

    def advance(self, steps: int) -> None:
        self._bar.advance(self._task, steps)

    def skip(self, steps: int) -> None:
        """Take steps that will not run out of the total."""
        self._steps -= steps
        self._bar.update(self._task, total=self._steps)

    def epoch(self, member: Member, epoch: Epoch) -> None:
        left = self._bar.tasks[0].time_remaining
        estimate = f", up to {timedelta(seconds=left)} left" if left else ""
        figures = f"loss {epoch.train_loss:.3f}, dev {epoch.dev_accuracy:.2f}%"
        self.say(f"{member.name} epoch {epoch.epoch}: {figures}{estimate}")


def epoch_seconds(
    model: str, settings: TrainParams, corpus: Corpus, space: Space, hardware: Hardware
) -> float:
    """One member's processor time for an epoch, from a step on the batch whose size is nearest the mean."""
    pairs = PairTensors.of(corpus, space, dtype=hardware.dtype)
    stack = Stack(model, [Member(0.1, 1)], settings, pairs, len(corpus.splits["train"]), len(corpus.labels))
    batches, times = list(stack.batches(1)), []
    mean = sum(sum(steps) for _, steps in batches) / len(batches)
    typical = min(batches, key=lambda batch: abs(sum(batch[1]) - mean))

    def timed() -> Job:
        for _ in range(3):
            start = time.thread_time()
            stack.update(*typical)
            times.append(time.thread_time() - start)
            yield

    run_jobs([timed()], workers=1, threads=1)
    return min(times) * len(batches)


def _in_words(seconds: float) -> str:
    if seconds > 48 * HOUR:
        return f"{seconds / (24 * HOUR):.1f} days"
    return f"{seconds / HOUR:.1f} hours" if seconds > 2 * HOUR else f"{seconds / 60:.0f} minutes"
