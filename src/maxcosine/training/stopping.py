"""When a member stops, and which epoch's weights it keeps. None of this needs torch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from maxcosine.config.params import TrainParams


@dataclass(frozen=True)
class Epoch:
    epoch: int
    """Counted from 1."""
    train_loss: float
    dev_loss: float
    dev_accuracy: float
    """In percent."""
    seconds: float
    """This member's share: processor time of its thread on a CPU, the stack's time per member on a GPU."""

    @property
    def diverged(self) -> bool:
        return not math.isfinite(self.train_loss + self.dev_loss)


def best_epoch(history: Sequence[Epoch]) -> int:
    """The first epoch with the highest dev accuracy, or 0 before the first."""
    return max(history, key=lambda epoch: epoch.dev_accuracy).epoch if history else 0


def last_epoch(history: Sequence[Epoch], settings: TrainParams) -> int | None:
    """The epoch after which a member with this history stops, or None if it has further to go."""
    for epoch in range(1, len(history) + 1):
        if epoch >= min(settings.epochs, best_epoch(history[:epoch]) + settings.patience):
            return epoch
    return None


def cut_back(history: Sequence[Epoch], settings: TrainParams) -> Sequence[Epoch] | None:
    """The part of `history` that these settings would have run, or None if that loses its kept epoch."""
    part = history[: last_epoch(history, settings)]
    return part if best_epoch(part) == best_epoch(history) else None
