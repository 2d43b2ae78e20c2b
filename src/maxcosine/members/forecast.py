"""How many members a run has left to train, and how long they should take."""

import time
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from maxcosine.config import grid
from maxcosine.config.catalog import MODELS
from maxcosine.config.grid import Member
from maxcosine.config.machine import cores
from maxcosine.config.params import Params, TrainParams
from maxcosine.corpus.tokenised import Corpus
from maxcosine.members.start_from import keys_for
from maxcosine.members.store import Store, keep_output
from maxcosine.vectors.space import Space

LONG_RUN = 10**8
"""Members times epochs times pairs times hidden units. A smaller grid is not worth timing."""
HOUR = 3600


@dataclass(frozen=True)
class Forecast:
    """The times are in seconds on this CPU, if no member stops early."""

    new: int
    stored: int
    processor: float
    wall: float

    def __str__(self) -> str:
        count = f"{self.new} member{' is' if self.new == 1 else 's are'} new, and {self.stored} in the store."
        if not self.new:
            return count
        times = (
            f"On this CPU, if none stops early, training alone takes about {_in_words(self.processor)} of "
            f"processor time, and {_in_words(self.wall)} with this job's cores."
        )
        advice = "That is better run on a GPU. The presets `laptop` and `quick` suit a CPU."
        return " ".join([count, times, advice] if self.wall > 12 * HOUR else [count, times])


def is_long(params: Params) -> bool:
    settings = {model: grid.settings(params, model) for model in params.grid.models}
    size = sum(len(grid.members(params, model)) * own.epochs * own.hidden for model, own in settings.items())
    return size * len(Corpus.load(params.paths.prepare).splits["train"]) >= LONG_RUN


def forecast(roots: Sequence[Path]) -> Forecast:
    """For the projects in `roots`, whose match stages have run. A member that several share counts once."""
    stored, planned = set[str](), dict[str, int]()
    processor = wall = 0.0
    for root in roots:
        with chdir(root):
            params = Params.load()
            corpus = Corpus.load(params.paths.prepare)
            for model in params.grid.models:
                space = Space.load(params.paths.match(MODELS[model].space))
                store = Store(params.paths.store(model), keys_for(params, model, corpus, space))
                keep_output(params.paths, model)
                settings, left = store.keys.settings, []
                for member in grid.members(params, model):
                    if store.find(member):
                        stored.add(store.keys.of(member))
                        continue
                    done = planned.get(store.keys.of(member)) or len(store.resume(member).history)
                    planned[store.keys.of(member)] = max(done, settings.epochs)
                    left.append(max(settings.epochs - done, 0))
                if any(left):
                    seconds = sum(left) * epoch_seconds(model, settings, corpus, space)
                    processor += seconds
                    wall += seconds / min(cores(), len(left) * settings.threads)
    return Forecast(len(planned), len(stored - planned.keys()), processor, wall)


def epoch_seconds(model: str, settings: TrainParams, corpus: Corpus, space: Space) -> float:
    """One member's processor time for an epoch, from a step on the batch whose size is nearest the mean."""
    from maxcosine.hardware.device import Hardware, Job, run_jobs  # torch takes seconds to import
    from maxcosine.training.batches import PairTensors
    from maxcosine.training.step import Stack

    pairs = PairTensors.of(corpus, space, dtype=Hardware.choose("cpu", settings.precision).dtype)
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
    for unit, length in ("days", 24 * HOUR), ("hours", HOUR):
        if seconds > 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds / 60:.0f} minutes" if seconds > 120 else f"{max(seconds, 2):.0f} seconds"
