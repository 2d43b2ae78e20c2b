"""Random numbers as a pure function of a key and a position.

A member's dropout masks and batch order follow from its seed and the step number alone. There is no
generator state to checkpoint or to capture in a CUDA graph, and stack mates cannot disturb it.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

# SplitMix64's constants (Steele et al. 2014), as signed integers.
INCREMENT = 0x9E3779B97F4A7C15 - 2**64
MULTIPLIERS = (0xBF58476D1CE4E5B9 - 2**64, 0x94D049BB133111EB - 2**64)


def draw(keys: Tensor, positions: Tensor | int) -> Tensor:
    """64 random bits for each key and position, broadcast together. The bits serve as further keys."""
    bits = keys + (positions + torch.ones_like(keys)) * INCREMENT
    for multiplier in MULTIPLIERS:
        bits = (bits ^ ((bits >> 32) & 0xFFFFFFFF)) * multiplier
    return bits


def factors(keys: Tensor, first: int, count: int) -> Tensor:
    """Random odd int32s for `count` positions from `first` on: (members, count)."""
    positions = torch.arange(count, device=keys.device) + first
    return (draw(keys[:, None], positions) >> 32).to(torch.int32) | 1


class Mask(NamedTuple):
    """A dropout mask in factored form: unit (r, c) is kept if `rows[r] * columns[c] >= threshold`.

    The factors are fresh random odd int32s and the product wraps around, which is multiply-shift
    hashing: the units of any one row, or any one column, are independent and uniform. That costs one
    multiplication per unit, where a Bernoulli draw costs as much as the matrix product that follows.
    """

    rows: Tensor
    """(members, rows)"""
    columns: Tensor
    """(members, columns)"""
    threshold: Tensor
    """(members,) int32"""
    scale: Tensor
    """(members,) float32: 1 / (1 - rate)"""

    def dense(self) -> Tensor:
        """(members, rows, columns) float32: 0 or `scale`."""
        kept = (self.rows[:, :, None] * self.columns[:, None, :]).ge_(self.threshold[:, None, None])
        # 0 or 1 times the bits of a float is that float or zero, with no second array.
        return kept.mul_(self.scale.view(torch.int32)[:, None, None]).view(torch.float32)


class Dropout:
    """The masks of one training step. Each call gives a new one."""

    def __init__(
        self, rates: Tensor, keys: Tensor, outputs: bool, source: Callable[..., Tensor] = factors
    ) -> None:
        """`source` is `factors`, or its fused twin."""
        self.threshold = (rates.double() * 2**32 - 2**31).to(torch.int32)
        self.scale = 1 / (1 - rates)
        self.keys = keys
        self.outputs = outputs
        self._source = source
        self._used = 0

    def mask(self, rows: int, columns: int) -> Mask:
        # Columns come first, so a unit's fate does not depend on how many rows of padding follow it.
        self._used += 1
        drawn = self._source(self.keys, self._used << 32, columns + rows)
        return Mask(drawn[:, columns:], drawn[:, :columns], self.threshold, self.scale)
