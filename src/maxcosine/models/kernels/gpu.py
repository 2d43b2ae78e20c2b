"""Fused Triton twins of the functions in `plain`, which documents them. All compute in float32."""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

from maxcosine.models.kernels.constants import BETAS, EPSILON
from maxcosine.models.noise import INCREMENT, MULTIPLIERS, Mask

ALIGNMENT = 16
"""Tensor cores need aligned rows, and k = 300 is not."""
BLOCK = 1024


def factors(keys: Tensor, first: int, count: int) -> Tensor:
    out = keys.new_empty(len(keys), count, dtype=torch.int32)
    _factors[triton.cdiv(count, BLOCK), len(keys)](
        keys, out, first, count, INCREMENT=INCREMENT, FIRST=MULTIPLIERS[0], SECOND=MULTIPLIERS[1], BLOCK=BLOCK
    )
    return out


def gather(table: Tensor, rows: Tensor, mask: Mask) -> Tensor:
    members, tokens, parts = rows.shape
    width = table.shape[1]
    out = table.new_empty(members, tokens, parts * width)
    _gather[tokens, members](
        table, rows, out, mask.rows, mask.columns, mask.threshold, mask.scale, mask.rows.stride(0),
        mask.columns.stride(0), WIDTH=width, PARTS=parts, BLOCK=triton.next_power_of_2(width), num_warps=2,
    )  # fmt: skip
    return out


def cell_forward(gates: Tensor, before: Tensor, cell: Tensor, state: Tensor) -> None:
    members, batch, hidden = cell.shape
    _cell_forward[triton.cdiv(batch * hidden, BLOCK), members](
        gates, before, cell, state, gates.stride(0), cell.stride(0), state.stride(0), batch * hidden,
        HIDDEN=hidden, PADDED=state.stride(1), BLOCK=BLOCK,
    )  # fmt: skip


def cell_backward(
    gates: Tensor, before: Tensor, cell: Tensor, d_state: Tensor, d_cell: Tensor, d_out: Tensor, read: Tensor
) -> None:
    members, batch, hidden = cell.shape
    _cell_backward[triton.cdiv(batch * hidden, BLOCK), members](
        gates, before, cell, d_state, d_cell, d_out, read, gates.stride(0), cell.stride(0), d_state.stride(0),
        d_out.stride(0), read.stride(0), batch * hidden, HIDDEN=hidden, PADDED=d_state.stride(1), BLOCK=BLOCK,
    )  # fmt: skip


def adam(
    weight: Tensor, master: Tensor, gradient: Tensor, mean: Tensor, square: Tensor, rate: Tensor, step: Tensor
) -> None:
    _adam[(triton.cdiv(master.numel(), BLOCK),)](
        weight, master, gradient, mean, square, rate, step, master.numel(),
        BETA1=BETAS[0], BETA2=BETAS[1], LOG1=math.log(BETAS[0]), LOG2=math.log(BETAS[1]), EPSILON=EPSILON,
        BLOCK=BLOCK,
    )  # fmt: skip


@triton.jit
def _tanh(x: tl.tensor) -> tl.tensor:
    return 2 * tl.sigmoid(2 * x) - 1


@triton.jit
def _load(pointers: tl.tensor, inside: tl.tensor) -> tl.tensor:
    return tl.load(pointers, inside, 0.0).to(tl.float32)


@triton.jit(do_not_specialize=["count"])
def _factors(
    keys: tl.tensor, out: tl.tensor, first: tl.tensor, count: tl.tensor,
    INCREMENT: tl.constexpr, FIRST: tl.constexpr, SECOND: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    member, n = tl.program_id(1).to(tl.int64), tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    bits = tl.load(keys + member) + (n.to(tl.int64) + first + 1) * INCREMENT
    bits = (bits ^ ((bits >> 32) & 0xFFFFFFFF)) * FIRST
    bits = (bits ^ ((bits >> 32) & 0xFFFFFFFF)) * SECOND
    tl.store(out + member * count + n, (bits >> 32).to(tl.int32) | 1, n < count)


@triton.jit
def _gather(
    table: tl.tensor, rows: tl.tensor, out: tl.tensor, row_factors: tl.tensor, column_factors: tl.tensor,
    thresholds: tl.tensor, scales: tl.tensor, row_stride: tl.tensor, column_stride: tl.tensor,
    WIDTH: tl.constexpr, PARTS: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """One program per member and token."""
    token, member = tl.program_id(0), tl.program_id(1).to(tl.int64)
    first = (member * tl.num_programs(0) + token) * PARTS
    factor = tl.load(row_factors + member * row_stride + token)
    threshold, scale = tl.load(thresholds + member), tl.load(scales + member)
    unit = tl.arange(0, BLOCK)
    inside = unit < WIDTH
    for part in tl.static_range(PARTS):
        vector = _load(table + tl.load(rows + first + part) * WIDTH + unit, inside)
        bits = factor * tl.load(column_factors + member * column_stride + part * WIDTH + unit, inside, 0)
        tl.store(
            out + (first + part) * WIDTH + unit, tl.where(bits >= threshold, vector * scale, 0.0), inside
        )


@triton.jit
def _cell_forward(
    gates: tl.tensor, before: tl.tensor, cell: tl.tensor, state: tl.tensor,
    gate_stride: tl.tensor, cell_stride: tl.tensor, state_stride: tl.tensor, count: tl.tensor,
    HIDDEN: tl.constexpr, PADDED: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """One program per member and block of its batch * hidden units. Strides are between members."""
    member, n = tl.program_id(1).to(tl.int64), tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside, pair, unit = n < count, n // HIDDEN, n % HIDDEN
    gate = gates + member * gate_stride + pair * 4 * HIDDEN + unit
    entry = tl.sigmoid(_load(gate, inside))
    forget = tl.sigmoid(_load(gate + HIDDEN, inside))
    output = tl.sigmoid(_load(gate + 2 * HIDDEN, inside))
    candidate = _tanh(_load(gate + 3 * HIDDEN, inside))
    new = forget * _load(before + member * cell_stride + n, inside) + entry * candidate
    tl.store(cell + member * cell_stride + n, new, inside)
    tl.store(state + member * state_stride + pair * PADDED + unit, output * _tanh(new), inside)
    tl.store(gate, entry, inside)
    tl.store(gate + HIDDEN, forget, inside)
    tl.store(gate + 2 * HIDDEN, output, inside)
    tl.store(gate + 3 * HIDDEN, candidate, inside)


@triton.jit
def _cell_backward(
    gates: tl.tensor, before: tl.tensor, cell: tl.tensor, d_state: tl.tensor, d_cell: tl.tensor,
    d_out: tl.tensor, read: tl.tensor,
    gate_stride: tl.tensor, cell_stride: tl.tensor, state_stride: tl.tensor,
    out_stride: tl.tensor, read_stride: tl.tensor, count: tl.tensor,
    HIDDEN: tl.constexpr, PADDED: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    member, n = tl.program_id(1).to(tl.int64), tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside, pair, unit = n < count, n // HIDDEN, n % HIDDEN
    gate = gates + member * gate_stride + pair * 4 * HIDDEN + unit
    entry, forget = _load(gate, inside), _load(gate + HIDDEN, inside)
    output, candidate = _load(gate + 2 * HIDDEN, inside), _load(gate + 3 * HIDDEN, inside)
    d_total = _load(d_state + member * state_stride + pair * PADDED + unit, inside)
    d_total += _load(d_out + member * out_stride + n, inside) * _load(
        read + member * read_stride + pair, inside
    )
    squashed = _tanh(_load(cell + member * cell_stride + n, inside))
    d_new = _load(d_cell + member * count + n, inside) + d_total * output * (1 - squashed * squashed)
    old = _load(before + member * cell_stride + n, inside)
    tl.store(d_cell + member * count + n, d_new * forget, inside)
    tl.store(gate, d_new * candidate * entry * (1 - entry), inside)
    tl.store(gate + HIDDEN, d_new * old * forget * (1 - forget), inside)
    tl.store(gate + 2 * HIDDEN, d_total * squashed * output * (1 - output), inside)
    tl.store(gate + 3 * HIDDEN, d_new * entry * (1 - candidate * candidate), inside)


@triton.jit
def _adam(
    weight: tl.tensor, master: tl.tensor, gradient: tl.tensor, mean: tl.tensor, square: tl.tensor,
    rate: tl.tensor, step: tl.tensor, count: tl.tensor,
    BETA1: tl.constexpr, BETA2: tl.constexpr, LOG1: tl.constexpr, LOG2: tl.constexpr,
    EPSILON: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    n = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside, t = n < count, tl.load(step).to(tl.float32)
    g = _load(gradient + n, inside)
    m = BETA1 * _load(mean + n, inside) + (1 - BETA1) * g
    v = BETA2 * _load(square + n, inside) + (1 - BETA2) * g * g
    corrected_m = m / (1 - tl.exp(t * LOG1))
    corrected_v = v / (1 - tl.exp(t * LOG2))
    new = _load(master + n, inside) - tl.load(rate) * corrected_m / (tl.sqrt(corrected_v) + EPSILON)
    tl.store(mean + n, m, inside)
    tl.store(square + n, v, inside)
    tl.store(master + n, new, inside)
    tl.store(weight + n, new, inside)
