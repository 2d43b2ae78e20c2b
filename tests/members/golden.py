"""A few training steps on fixed pairs, which show whether new code changes how a member learns.

`python tests/members/golden.py VERSION` enters today's training/ and models/ under a version of the numerics.
It refuses if that version's traces differ from today's, and records those that the version lacks.
A model that still trains as in an earlier version keeps that one, and so its members.
It also notes today's corpus/ and vectors/ as released, so that a user's edits of them can be told.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from maxcosine import storage
from maxcosine.config.catalog import MODELS
from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams
from maxcosine.edits import RELEASED, file_digests
from maxcosine.members.code import code_files
from maxcosine.members.numerics import TABLE, parts
from maxcosine.models.build import last_layer
from maxcosine.training.batches import PairTensors
from maxcosine.training.epoch import judge, train_epoch
from maxcosine.training.finetune import starting_weights
from maxcosine.training.inference import probabilities
from maxcosine.training.optimiser import learning_rate
from maxcosine.training.step import Stack

TRACES = Path(__file__).with_name("golden.json")
"""By version of the numerics, the trace of each model. Never change one."""
CASES = {name: name for name, entry in MODELS.items() if not entry.project} | {"muon": "plus"}
"""The model of each trace."""
ORDERED_PAIRS = 20_000
PAIRS, BATCH, EPOCHS, JUDGED = 20, 8, 2, range(4)
GRADIENTS = 0, 1e-8, 1, 1e3, 1
"""The sizes of the made-up gradients that the optimiser is given, one after another."""
TOLERANCE = 1e-4
"""On a loss or a logit. At the paper's size, other kernels and instructions moved a logit by 2e-5."""


@dataclass(frozen=True)
class Trace:
    order: str
    """The digest of the batches of two epochs, and of the choice among an export's weights."""
    sizes: tuple[float, ...]
    """Of the learning rate at some steps, of the optimiser's moves, and of a steep gradient."""
    losses: tuple[float, ...]
    """The figures of each epoch."""
    logits: tuple[float, ...]


class Tracer:
    """Takes traces on the first `train_pairs` of `pairs`, which are in float32 on the CPU."""

    def __init__(self, pairs: PairTensors, train_pairs: int, classes: int) -> None:
        self._classes = classes
        self._ordered = pairs.only(range(min(train_pairs, ORDERED_PAIRS)))
        longest = int(pairs.lengths(range(train_pairs)).sum(1).argmax())
        self._trained = pairs.only([*range(0, train_pairs, -(-train_pairs // (PAIRS - 1))), longest])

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
        sizes = [*rates.tolist(), *self._extremes(model, settings, member)]
        digest = storage.hashed([order, taken.tolist()])
        return Trace(digest, _for_json(sizes), _for_json(losses), _for_json(logits))

    def _extremes(self, model: str, settings: TrainParams, member: Member) -> Iterator[float]:
        """What ordinary steps would not show, such as a slight weight decay, or a clip of large gradients."""
        fast = replace(settings, batch_size=BATCH, epochs=10, learning_rate=0.1)
        stack = self._stack(model, fast, member, self._trained)
        weights, random = stack.state["weights"], torch.Generator().manual_seed(0)
        for scale in GRADIENTS:
            before = _joined(weights)
            stack.descend([scale * (torch.rand(w.shape, generator=random) - 0.5) for w in weights.values()])
            yield float((_joined(weights) - before).norm())
        stack = self._stack(model, replace(settings, batch_size=BATCH), member, self._trained)
        for name in last_layer(model, stack.size):
            stack.state["weights"][name] *= 1000  # so that the loss is steep
        stack.update(*next(stack.batches(1)))
        yield float(_joined(stack.state["mean"]).norm())

    def _stack(self, model: str, settings: TrainParams, member: Member, pairs: PairTensors) -> Stack:
        return Stack(model, [member], settings, pairs, len(pairs.gold), self._classes)


def _joined(tensors: dict[str, torch.Tensor]) -> torch.Tensor:
    return torch.cat([tensor.flatten() for tensor in tensors.values()]).double()


def _for_json(values: ArrayLike) -> tuple[float, ...]:
    return tuple(float(f"{value:.8g}") for value in np.nan_to_num(np.asarray(values, np.float32)))


def difference(found: Trace, stored: Trace) -> str:
    """What today's code does otherwise than the code that took `stored`. Empty if nothing."""
    if found.order != stored.order:
        return "today's code gives it other batches or other starting weights"
    if not np.allclose(found.sizes, stored.sizes, rtol=10 * TOLERANCE, atol=0):
        return "today's code gives it other gradients, or steps of another size"
    if not np.allclose(
        [*found.losses, *found.logits], [*stored.losses, *stored.logits], rtol=0, atol=TOLERANCE
    ):
        return "a few training steps in today's code give other losses or logits"
    return ""


def reference_trace(name: str) -> Trace:
    """The trace of a model, or of "muon", on made-up pairs."""
    random = np.random.RandomState(0)  # whose stream NumPy keeps fixed
    offsets = np.append(0, random.randint(1, 12, 2 * 2000).cumsum())
    table, tokens = random.normal(size=(50, 6)).astype(np.float32), random.randint(50, size=offsets[-1])
    arrays = table, np.arange(50), tokens, np.zeros_like(tokens), offsets, random.randint(3, size=2000)
    tracer = Tracer(PairTensors(*map(torch.from_numpy, arrays)), 2000, 3)
    settings = TrainParams(hidden=8, batch_size=16, learning_rate=0.01, decay=0.9)
    if name == "muon":
        settings = replace(settings, optimizer="muon", schedule="linear", batching="random")
    return tracer.trace(CASES[name], settings, Member(0.2, 2))


def enter(version: str) -> None:
    traces, table = json.loads(TRACES.read_bytes()), json.loads(TABLE.read_bytes())
    found = {name: reference_trace(name) for name in CASES}
    digests = {name: parts(code_files(model)) for name, model in CASES.items()}
    for name, trace in found.items():
        traces.setdefault(version, {}).setdefault(name, asdict(trace))
    for each, stored in traces.items():
        changed = {name: why for name in stored if (why := difference(found[name], Trace(**stored[name])))}
        if changed and each == version:
            name, why = changed.popitem()
            sys.exit(f"{name} does not train as in version {each}: {why}. Undo that, or give a new version.")
        entered = dict(table.get(each, {}))
        for name in (name for name in stored if name not in changed):
            entered |= digests[name]
        # Models share files, so the ones that did not change could bring in all the code of one that did.
        # Any model may train with Muon.
        if "muon" not in changed and not any(digests[name].keys() <= entered.keys() for name in changed):
            table[each] = entered
    TABLE.write_text(json.dumps(table, indent=1) + "\n")
    RELEASED.write_text(json.dumps(file_digests(), indent=1) + "\n")
    # A line for each trace.
    TRACES.write_text(json.dumps(traces).replace("}, ", "},\n") + "\n")


if __name__ == "__main__":
    enter(*sys.argv[1:])
