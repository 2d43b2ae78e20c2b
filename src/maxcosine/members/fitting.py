"""Takes one stack through its epochs: timing, progress, checkpoints, and filing the finished members."""

import time
from collections.abc import Generator
from dataclasses import dataclass, replace
from itertools import islice

import torch

from maxcosine import storage
from maxcosine.config.catalog import Traits
from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams
from maxcosine.corpus.tokenised import Corpus
from maxcosine.hardware.device import Hardware, Job, Stopwatch
from maxcosine.members.checkpoint import Checkpoint
from maxcosine.members.progress import Progress
from maxcosine.members.record import Record
from maxcosine.members.start_from import Start
from maxcosine.members.store import Store, slot
from maxcosine.models.build import last_layer
from maxcosine.prediction.folder import WEIGHTS
from maxcosine.training.batches import PairTensors
from maxcosine.training.epoch import judge, train_epoch
from maxcosine.training.finetune import starting_weights
from maxcosine.training.inference import probabilities
from maxcosine.training.step import Stack
from maxcosine.training.stopping import Epoch

STEPS_PER_TURN = {"cpu": 8, "cuda": 256}
"""Between pauses, at which other jobs get the core and a signal takes effect."""
CHECKPOINT_SECONDS = 30
"""The least time between checkpoints. On a GPU, writing one takes about half as long as an epoch."""


@dataclass(frozen=True)
class Fitting:
    model: str
    settings: TrainParams
    corpus: Corpus
    pairs: PairTensors
    hardware: Hardware
    store: Store
    progress: Progress
    start: Start | None = None
    """The export that the members are fine-tuned from."""

    def fit(self, checkpoints: dict[Member, Checkpoint]) -> Job:
        """Train these members, which have all done the same number of epochs, as one stack."""
        members, states = list(checkpoints), list(checkpoints.values())
        train_pairs, classes = len(self.corpus.splits["train"]), len(self.corpus.labels)
        stack = Stack(
            self.model, members, self.settings, self.pairs, train_pairs, classes, self.hardware.graphs
        )
        if epoch := len(states[0].history):
            stack.resume(epoch, [state.arrays for state in states])
        elif self.start:
            self._take_weights(stack, members, self.start)
        saved = time.monotonic()
        # A member that has stopped rides along with the others, but nothing more of it is recorded.
        while active := [i for i, state in enumerate(states) if not state.stopped(self.settings)]:
            epoch += 1
            figures = yield from self._epoch(stack, epoch, len(active))
            due = time.monotonic() - saved >= CHECKPOINT_SECONDS
            for i in active:
                self._end_epoch(stack, i, members[i], states[i], figures[i], due)
            if due:
                saved = time.monotonic()
        self._finish(stack, checkpoints)

    def _take_weights(self, stack: Stack, members: list[Member], start: Start) -> None:
        last = last_layer(self.model, stack.size)
        shapes = {name: weight.shape[1:] for name, weight in stack.state["weights"].items()}
        stacked = storage.load_arrays(start.folder / WEIGHTS)
        for i, member in enumerate(members):
            weights = starting_weights(stacked, start.labels, self.corpus.labels, last, member.seed)
            if {name: shapes[name] for name in last} | {n: w.shape for n, w in weights.items()} != shapes:
                raise start.refusal("has other layers than this project's model of that name.")
            stack.restore("weights", i, weights)

    def _epoch(self, stack: Stack, epoch: int, active: int) -> Generator[None, None, list[Epoch]]:
        watch, steps = Stopwatch(self.hardware.device), train_epoch(stack, epoch)
        while True:
            with watch.running():
                taken = list(islice(steps, STEPS_PER_TURN[self.hardware.device.type]))
            if not taken:
                break
            self.progress.advance(len(taken) * active)
            yield
        with watch.running():
            figures = judge(stack, epoch, self.corpus.splits["dev"])
        return [replace(own, seconds=watch.seconds / len(figures)) for own in figures]

    def _end_epoch(
        self, stack: Stack, i: int, member: Member, state: Checkpoint, epoch: Epoch, due: bool
    ) -> None:
        """Note the epoch. Write a checkpoint if one is `due`, or if the member stops here."""
        if not epoch.diverged:
            state.history.append(epoch)
            if state.best_epoch == epoch.epoch:
                state.arrays["best"] = stack.export("weights", i)
            if due or state.stopped(self.settings):
                state.arrays |= {part: stack.export(part, i) for part in stack.state}
                state.save(self.store.checkpoint_file(member))
            self.progress.epoch(member, epoch)
        else:
            state.diverged = epoch.epoch
        if state.stopped(self.settings):
            self.progress.skip((self.settings.epochs - epoch.epoch) * stack.steps_per_epoch)

    def _finish(self, stack: Stack, checkpoints: dict[Member, Checkpoint]) -> None:
        """Predict dev with each member's best weights, and file the members in the store."""
        for i, state in enumerate(checkpoints.values()):
            stack.restore("weights", i, state.arrays.get("best", {}))
        dev, watch, keys = self.corpus.splits["dev"], Stopwatch(self.hardware.device), self.store.keys
        with watch.running():
            predicted = probabilities(stack.model, self.pairs, dev)
        for i, (member, state) in enumerate(checkpoints.items()):
            record = Record(
                model=self.model,
                member=member,
                settings=self.settings,
                key=keys.of(member),
                labels=self.corpus.labels,
                parameters=sum(weight[i].numel() for weight in stack.model.parameters()),
                history=tuple(state.history),
                best_epoch=0 if state.diverged else state.best_epoch,
                diverged=state.diverged,
                pairs_per_second=len(checkpoints) * len(dev) / max(watch.seconds, 1e-6),
                hardware=self.hardware.name,
                torch_version=str(torch.__version__),
                data=keys.data,
                code=(keys.code,),
                start=keys.start,
                traits=Traits.of(stack.model),
            )
            kept = ({}, {}) if state.diverged else ({"dev": predicted[i]}, state.arrays["best"])
            record.save(self.store.folder / slot(record), *kept)
            if self.settings.schedule == "linear" and len(record.history) == self.settings.epochs:
                self.store.checkpoint_file(member).unlink(missing_ok=True)  # its rate has reached zero
