"""A few training steps on fixed pairs, which show whether new code changes how a member learns."""

import functools
from dataclasses import astuple, replace

import numpy as np
import torch
from numpy.typing import ArrayLike

from maxcosine import storage
from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams
from maxcosine.members import releases
from maxcosine.members.record import Trace
from maxcosine.training.batches import PairTensors
from maxcosine.training.epoch import judge, train_epoch
from maxcosine.training.finetune import starting_weights
from maxcosine.training.inference import probabilities
from maxcosine.training.optimiser import learning_rate
from maxcosine.training.step import Stack

# Stored traces are compared with new ones, so a change to these is a change of the format.
ORDERED_PAIRS = 20_000
PAIRS, BATCH, EPOCHS, JUDGED = 20, 8, 2, range(4)
TOLERANCE = 1e-4
"""On a loss or a logit. At the paper's size, other kernels and instructions moved a logit by 2e-5."""


class Tracer:
    """Takes traces on the first `train_pairs` of `pairs`, which are in float32 on the CPU."""

    def __init__(self, pairs: PairTensors, train_pairs: int, classes: int) -> None:
        self._classes = classes
        self._ordered = pairs.only(range(min(train_pairs, ORDERED_PAIRS)))
        longest = int(pairs.lengths(range(train_pairs)).sum(1).argmax())
        self._trained = pairs.only([*range(min(train_pairs, PAIRS - 1)), longest])

    def trace(self, model: str, settings: TrainParams, member: Member) -> Trace:
        whole = self._stack(model, settings, member, self._ordered)
        order = [pairs.tolist() for epoch in range(EPOCHS) for pairs, _ in whole.batches(epoch + 1)]
        steps = torch.tensor([0, 1, 10, 100, whole.steps_per_epoch, 10 * whole.steps_per_epoch])
        rates = learning_rate(settings, steps, whole.steps_per_epoch) / settings.learning_rate
        taken = starting_weights({"w": np.arange(21).reshape(7, 3)}, "abc", "cab", ["w"], member.seed)["w"]

        stack = self._stack(model, replace(settings, batch_size=BATCH, epochs=EPOCHS), member, self._trained)
        judged, losses = JUDGED[: len(self._trained.gold)], list[float]()
        for epoch in range(1, EPOCHS + 1):
            list(train_epoch(stack, epoch))
            losses += astuple(judge(stack, epoch, judged)[0])[1:4]
        logits = np.log(probabilities(stack.model, stack.pairs, judged).clip(min=1e-30)).ravel()
        digest = storage.hashed([order, taken.tolist()])
        return Trace(digest, _for_json(rates.numpy()), _for_json(losses), _for_json(logits))

    def _stack(self, model: str, settings: TrainParams, member: Member, pairs: PairTensors) -> Stack:
        return Stack(model, [member], settings, pairs, len(pairs.gold), self._classes)


def _for_json(values: ArrayLike) -> tuple[float, ...]:
    return tuple(np.nan_to_num(np.asarray(values, np.float64)).round(8).tolist())


def difference(found: Trace, stored: Trace) -> str:
    """What today's code does otherwise than the code that took `stored`. Empty if nothing."""
    if found.order != stored.order:
        return "today's code gives it other batches or other starting weights"
    for what, ours, theirs in (
        ("learning rates", found.rates, stored.rates),
        ("losses", found.losses, stored.losses),
        ("logits", found.logits, stored.logits),
    ):
        if not np.allclose(ours, theirs, rtol=TOLERANCE, atol=TOLERANCE):
            return f"a few training steps in today's code give other {what}"
    return ""


def differs_from_releases(model: str, optimizer: str) -> str:
    """For a member with no trace of its own: whether today's code trains as the earlier releases did."""
    stored = releases.traces()
    names = [name for name in (model if model in stored else "base", optimizer) if name in stored]
    return next(
        filter(None, (difference(reference_trace(name), Trace(**stored[name])) for name in names)), ""
    )


@functools.cache
def reference_trace(name: str) -> Trace:
    """The trace of a model, or of "muon", on made-up pairs."""
    random = np.random.RandomState(0)  # whose stream NumPy keeps fixed
    offsets = np.append(0, random.randint(1, 12, 2 * 2000).cumsum())
    table, tokens = random.normal(size=(50, 6)).astype(np.float32), random.randint(50, size=offsets[-1])
    arrays = table, np.arange(50), tokens, np.zeros_like(tokens), offsets, random.randint(3, size=2000)
    tracer = Tracer(PairTensors(*map(torch.from_numpy, arrays)), 2000, 3)
    settings = TrainParams(hidden=8, batch_size=16, learning_rate=0.01, decay=0.9)
    if name == "muon":
        name, settings = "plus", replace(settings, optimizer="muon", schedule="linear", batching="random")
    return tracer.trace(name, settings, Member(0.2, 2))
