"""The one training loop: epochs, stopping on dev, checkpoints, and the finished runs."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch

from maxcosine.config.catalog import Traits
from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams
from maxcosine.corpus.tokenised import Corpus
from maxcosine.members.checkpoint import Checkpoint
from maxcosine.members.hardware import Hardware, Job, Stopwatch
from maxcosine.members.progress import Progress
from maxcosine.members.record import Record
from maxcosine.members.start_from import Start
from maxcosine.members.store import Store
from maxcosine.models.build import last_layer
from maxcosine.training.batches import PairTensors
from maxcosine.training.inference import probabilities
from maxcosine.training.step import Stack
from maxcosine.training.stopping import Epoch

STEPS_PER_TURN = {"cpu": 8, "cuda": 256}
"""Between pauses, at which other jobs get the core and a signal takes effect."""


@dataclass(frozen=True)
class Loop:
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
            stack.step.fill_(epoch * stack.steps_per_epoch)
            for i, state in enumerate(states):
                for part in stack.state:
                    stack.restore(part, i, state.arrays[part])
        elif self.start:
            self._take_weights(stack, members, self.start)
        # A member that has stopped rides along with the others, but nothing more of it is recorded.
        while active := [i for i, state in enumerate(states) if not state.stopped(self.settings)]:
            epoch += 1
            records = yield from self._epoch(stack, epoch, len(active))
            for i in active:
                self._record(stack, i, members[i], states[i], records[i])
        self._finish(stack, checkpoints)

    def _take_weights(self, stack: Stack, members: list[Member], start: Start) -> None:
        last = last_layer(self.model, stack.size)
        shapes = {name: weight.shape[1:] for name, weight in stack.state["weights"].items()}
        for i, member in enumerate(members):
            weights = start.weights(member, self.corpus.labels, last)
            if {name: shapes[name] for name in last} | {n: w.shape for n, w in weights.items()} != shapes:
                raise start.refusal("has other layers than this project's model of that name.")
            stack.restore("weights", i, weights)

    def _epoch(self, stack: Stack, epoch: int, active: int) -> Generator[None, None, list[Epoch]]:
        watch, batches = Stopwatch(self.hardware.device), stack.batches(epoch)
        stack.loss.zero_()
        while turn := list(islice(batches, STEPS_PER_TURN[self.hardware.device.type])):
            with watch.running():
                for pairs, steps in turn:
                    stack.update(pairs, steps)
            self.progress.advance(len(turn) * active)
            yield
        dev = self.corpus.splits["dev"]
        with watch.running():
            predicted = probabilities(stack.model, self.pairs, dev)
        gold = self.corpus.gold[dev.start : dev.stop]
        dev_loss = -np.log(predicted[:, np.arange(len(gold)), gold].clip(min=1e-30)).mean(1)
        accuracy = 100 * (predicted.argmax(-1) == gold).mean(1)
        figures = zip(
            (stack.loss / stack.steps_per_epoch).tolist(), dev_loss.tolist(), accuracy.tolist(), strict=True
        )
        return [
            Epoch(epoch, train, loss, right, watch.seconds / len(predicted)) for train, loss, right in figures
        ]

    def _record(self, stack: Stack, i: int, member: Member, state: Checkpoint, record: Epoch) -> None:
        if math.isfinite(record.train_loss + record.dev_loss):
            state.history.append(record)
            state.arrays |= {part: stack.export(part, i) for part in stack.state}
            if state.best_epoch == record.epoch:
                state.arrays["best"] = state.arrays["weights"]
            state.save(self.store.checkpoint_file(member))
            self.progress.epoch(member, record)
        else:
            state.diverged = record.epoch
        if state.stopped(self.settings):
            self.progress.skip((self.settings.epochs - record.epoch) * stack.steps_per_epoch)

    def _finish(self, stack: Stack, checkpoints: dict[Member, Checkpoint]) -> None:
        """Predict dev with each member's best weights, and file the members in the store."""
        for i, state in enumerate(checkpoints.values()):
            stack.restore("weights", i, state.arrays.get("best", {}))
        dev, watch, keys = self.corpus.splits["dev"], Stopwatch(self.hardware.device), self.store.keys
        with watch.running():
            predicted = probabilities(stack.model, self.pairs, dev)
        for i, (member, state) in enumerate(checkpoints.items()):
            run = Record(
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
            run.save(self.store.slot(run), *kept)
            if self.settings.schedule == "linear" and len(run.history) == self.settings.epochs:
                self.store.checkpoint_file(member).unlink(missing_ok=True)  # its rate has reached zero
