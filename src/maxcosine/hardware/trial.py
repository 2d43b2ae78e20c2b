"""Checks a card's fast path against the CPU's plain one, before any number from it is trusted."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.hardware.device import Hardware
from maxcosine.training.batches import PairTensors
from maxcosine.training.step import Stack
from maxcosine.vectors.space import Space

MEMBERS = Member(0.3, 1), Member(0.1, 2)
BATCH = 32
TOLERANCES = {torch.float32: (0.002, 0.05), torch.bfloat16: (0.02, 0.3)}
"""Relative, for the loss and for a gradient. Rounding can change a match or a maximum, and so a gradient."""


class Step(NamedTuple):
    """What one training step did."""

    loss: np.ndarray
    gradients: dict[str, np.ndarray]
    """The optimiser's mean, which after one step from zero is a fixed share of the gradient."""
    moves: dict[str, np.ndarray]


def proven(hardware: Hardware, model: str, settings: TrainParams, corpus: Corpus, space: Space) -> Hardware:
    """`hardware`, or else its first plainer path on which a step of this model comes out as on the CPU."""
    pairs = PairTensors.of(corpus, space).only(corpus.splits["train"][:4096])
    task = model, settings, pairs, len(corpus.labels)
    expected, again = (_step(Hardware.choose("cpu"), *task) for _ in range(2))
    if not (repeatable := np.allclose(expected.loss, again.loss, rtol=1e-6, atol=0)):
        hardware = hardware.warned(
            "this model's steps do not repeat, so the card's numbers cannot be checked."
        )
    while True:
        try:
            found = _step(hardware, *task)
            fault = _difference(found, expected, *TOLERANCES[hardware.dtype]) if repeatable else ""
        except Exception as error:  # torch, Triton and its compiler each have their own kinds
            fault = repr(error)
        if not fault:
            return hardware
        fault = f"a trial step on {hardware.name} ({hardware.path}) failed: {fault}."
        if hardware.dtype != torch.float32:
            hardware = replace(hardware, dtype=torch.float32, path="plain float32")
        elif hardware.graphs:
            hardware = replace(hardware, graphs=False, path="plain float32 without CUDA graphs")
        else:
            raise InputError(f"{model}: {fault} Set train.device to cpu.")
        hardware = hardware.warned(f"{fault} Falling back to {hardware.path}.")


def _step(hardware: Hardware, model: str, settings: TrainParams, pairs: PairTensors, classes: int) -> Step:
    """Take a step, undo it, and take another on other pairs: a card captures the first and replays it."""
    count = len(pairs.gold)
    lengths = pairs.lengths(range(count))
    among_shorter = torch.linspace(0, (count - 1) / 2, 2 * len(MEMBERS) * BATCH).long()
    first, second = (
        lengths.sum(1).argsort(stable=True)[among_shorter].view(BATCH, len(MEMBERS), 2).permute(2, 1, 0)
    )
    premise, hypothesis = lengths[torch.cat([first, second])].amax((0, 1)).tolist()
    there = replace(pairs, **{k: v.to(hardware.device) for k, v in vars(pairs).items() if v is not None})
    there = replace(there, table=there.table.to(hardware.dtype))
    stack = Stack(model, MEMBERS, settings, there, count, classes, hardware.graphs)
    start = [(part, i, stack.export(part, i)) for part in stack.state for i in range(len(MEMBERS))]
    before = _copy(stack, "weights")
    for batch in first, second:
        for state in start:
            stack.restore(*state)
        stack.loss.zero_()
        stack.step.fill_(batch is second)  # so that a replay must draw new masks
        stack.update(batch.to(hardware.device), (premise * stack.model.reads_premise, hypothesis))
    moves = {name: weight - before[name] for name, weight in _copy(stack, "weights").items()}
    return Step(stack.loss.cpu().numpy(), _copy(stack, "mean"), moves)


def _copy(stack: Stack, part: str) -> dict[str, np.ndarray]:
    return {name: tensor.to("cpu", copy=True).numpy() for name, tensor in stack.state[part].items()}


def _difference(found: Step, expected: Step, on_loss: float, on_gradients: float) -> str:
    """What `found` gets wrong, if anything. A value that is not a number is always wrong."""
    if not np.allclose(found.loss, expected.loss, rtol=on_loss, atol=0):
        return "its loss is not the CPU's"
    sizes = {name: float(np.linalg.norm(gradient)) for name, gradient in expected.gradients.items()}
    for name, gradient in expected.gradients.items():
        allowed = on_gradients * max(
            sizes[name], max(sizes.values()) / 30
        )  # the smallest are mostly rounding
        if not np.linalg.norm(found.gradients[name] - gradient) <= allowed:
            return f"its gradient of {name} is not the CPU's"
    descent, wanted = [
        sum(np.vdot(step.moves[n], g) for n, g in expected.gradients.items()) for step in (found, expected)
    ]
    return "" if np.isclose(descent, wanted, rtol=on_gradients, atol=0) else "its update is not the CPU's"
