"""What a person sees while members train: warnings, a bar and a line per epoch."""

import os
from contextlib import AbstractContextManager
from datetime import timedelta

from rich import progress
from rich.console import Console

from maxcosine.config.grid import Member
from maxcosine.config.machine import cores
from maxcosine.hardware.device import Hardware
from maxcosine.training.stopping import Epoch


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

    def shown(self) -> AbstractContextManager[object]:
        return self._bar

    def say(self, text: str) -> None:
        self._bar.console.print(f"{self._model}: {text}")

    def begins(self, members: int, hardware: Hardware) -> None:
        for warning in hardware.warnings:
            self.say(f"WARNING: {warning}")
        where = f"{hardware.name} ({hardware.path})"
        if not hardware.gpu:
            where += f", with up to {cores()} of its {os.cpu_count()} cores"
            if cores() != os.cpu_count() and "OMP_NUM_THREADS" in os.environ:
                where += " as OMP_NUM_THREADS says"
        self.say(f"training {members} member{'s' * (members != 1)} on {where}")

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
