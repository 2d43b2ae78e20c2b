"""One epoch of a stack, and the figures by which it is judged."""

from collections.abc import Iterator

import numpy as np

from maxcosine.training.inference import probabilities
from maxcosine.training.step import Stack
from maxcosine.training.stopping import Epoch


def train_epoch(stack: Stack, epoch: int) -> Iterator[int]:
    """Take the epoch's steps one at a time, and yield how many have been taken."""
    stack.loss.zero_()
    for taken, (pairs, steps) in enumerate(stack.batches(epoch), 1):
        stack.update(pairs, steps)
        yield taken


def judge(stack: Stack, epoch: int, dev: range) -> list[Epoch]:
    """Each member's figures for the epoch that has just ended. The caller fills in their `seconds`."""
    predicted = probabilities(stack.model, stack.pairs, dev)
    gold = stack.pairs.gold[dev.start : dev.stop].cpu().numpy()
    train_loss = stack.loss / stack.steps_per_epoch
    dev_loss = -np.log(predicted[:, np.arange(len(gold)), gold].clip(min=1e-30)).mean(1)
    accuracy = 100 * (predicted.argmax(-1) == gold).mean(1)
    figures = zip(train_loss.tolist(), dev_loss.tolist(), accuracy.tolist(), strict=True)
    return [Epoch(epoch, train, loss, right, seconds=0.0) for train, loss, right in figures]
