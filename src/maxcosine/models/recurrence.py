"""The LSTM's loop over time, with its own backward pass.

`vmap` cannot stack `nn.LSTM`, and autograd would form a weight gradient at every step. Here each step
is one batched product and one pointwise pass, and the weight gradient is one product for all steps.
"""

from typing import Any

import torch
from torch import Tensor

from maxcosine.models import kernels


class Recurrence(torch.autograd.Function):
    """Takes `gates` (members, time, batch, 4 * hidden), the inputs' projections, and overwrites them.

    Returns the states and the cells, each (members, time, batch, hidden). Given `lengths`, it returns
    only each sentence's last state, (members, batch, hidden), and passes back only that gradient.
    """

    @staticmethod
    def forward(
        ctx: Any, gates: Tensor, weight: Tensor, first_cell: Tensor | None, lengths: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        ops = kernels.fastest(gates)
        gates = gates.detach().contiguous()
        members, steps, batch, _ = gates.shape
        hidden = weight.shape[1]
        if (members, gates.shape[-1]) != (len(weight), 4 * hidden):  # the fused kernels check no shapes
            raise ValueError(f"An LSTM takes the output of its `input` layer, not {tuple(gates.shape)}.")
        if padding := -hidden % ops.ALIGNMENT:
            weight = torch.nn.functional.pad(weight, (0, 0, 0, padding))
        padded = gates.new_empty(members, steps, batch, hidden + padding)
        padded[..., hidden:].zero_()
        states = padded[..., :hidden]
        precise = torch.promote_types(gates.dtype, torch.float32)
        cells = gates.new_empty(members, steps + 1, batch, hidden, dtype=precise)
        if first_cell is None:
            cells[:, 0].zero_()
        else:
            cells[:, 0] = first_cell
        gate, cell, state, previous = gates.unbind(1), cells.unbind(1), states.unbind(1), padded.unbind(1)
        for t in range(steps):
            if t:
                gate[t].baddbmm_(previous[t - 1], weight)
            ops.cell_forward(gate[t], cell[t], cell[t + 1], state[t])
        ctx.set_materialize_grads(False)
        ctx.kept = gates, weight.detach(), padded, cells, lengths
        if lengths is not None:
            states = states.gather(1, (lengths - 1)[:, None, :, None].expand(-1, 1, -1, hidden))[:, 0]
        return states, cells[:, 1:]

    @staticmethod
    def backward(ctx: Any, d_states: Tensor | None, d_cells: Tensor | None) -> tuple[Tensor | None, ...]:
        gates, weight, padded, cells, lengths = ctx.kept
        del ctx.kept
        ops = kernels.fastest(gates)
        members, steps, batch, _ = gates.shape
        hidden = cells.shape[-1]
        if d_states is None:
            d_out, read = gates.new_zeros(members, 1, batch, hidden), gates.new_zeros(members, steps, batch)
        elif lengths is None:
            d_out, read = d_states.contiguous(), gates.new_ones(members, steps, batch)
        else:
            ends = torch.arange(1, steps + 1, device=gates.device)[:, None] == lengths[:, None]
            d_out, read = d_states.contiguous()[:, None], ends.to(gates.dtype).contiguous()
        d_padded, d_cell = (
            gates.new_zeros(members, batch, weight.shape[1]),
            cells.new_zeros(cells[:, 0].shape),
        )
        d_state, d_out = d_padded[..., :hidden], d_out.expand(-1, steps, -1, -1)
        gate, cell = gates.unbind(1), cells.unbind(1)
        back = weight.mT.contiguous() if weight.is_cpu else weight.mT  # a CPU would turn it at every step
        for t in reversed(range(steps)):
            if d_cells is not None:
                d_cell += d_cells[:, t]
            ops.cell_backward(gate[t], cell[t], cell[t + 1], d_state, d_cell, d_out[:, t], read[:, t])
            if t:
                torch.bmm(gate[t], back, out=d_padded)
        d_weight = padded[:, :-1].flatten(1, 2).mT @ gates[:, 1:].flatten(1, 2)
        return gates, d_weight[:, :hidden], d_cell if ctx.needs_input_grad[2] else None, None
