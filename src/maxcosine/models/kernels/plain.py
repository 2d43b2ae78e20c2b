"""The pointwise steps in plain torch. `gpu` has a fused twin of each, and `cpu` of all but `factors`.

Gates lie side by side in the order input, forget, output, candidate.
"""

import torch
from torch import Tensor

from maxcosine.models import noise
from maxcosine.models.kernels.constants import BETAS, EPSILON
from maxcosine.models.noise import Mask

ALIGNMENT = 1
"""The recurrent product's inner width is padded to a multiple of this."""

factors = noise.factors


def gather(table: Tensor, rows: Tensor, mask: Mask) -> Tensor:
    """Word vectors side by side, with dropout: (members, tokens, parts) to (..., parts * width)."""
    return table.index_select(0, rows.flatten()).view(*rows.shape[:2], -1).mul_(mask.dense())


def cell_forward(gates: Tensor, before: Tensor, cell: Tensor, state: Tensor) -> None:
    """Eq. 4-9 for one step. Activates `gates` (members, batch, 4 * hidden) and fills `cell` and `state`."""
    entry, forget, output, candidate = gates.chunk(4, -1)
    candidate.mul_(2)  # tanh(x) = 2 sigmoid(2x) - 1, so that one contiguous pass activates all four
    gates.sigmoid_()
    candidate.mul_(2).sub_(1)
    torch.mul(forget, before, out=cell).addcmul_(entry, candidate)
    torch.mul(output, _tanh(cell), out=state)


def cell_backward(
    gates: Tensor, before: Tensor, cell: Tensor, d_state: Tensor, d_cell: Tensor, d_out: Tensor, read: Tensor
) -> None:
    """One step back. Turns `gates` into their gradient, and `d_cell` into the gradient of `before`.

    The state's gradient is `d_state`, from the next step, plus `d_out` where `read` (members, batch) is 1.
    """
    through_sigmoid = torch.ops.aten.sigmoid_backward.grad_input
    through_tanh = torch.ops.aten.tanh_backward.grad_input
    entry, forget, output, candidate = gates.chunk(4, -1)
    d_total = torch.addcmul(d_state, d_out, read[..., None])
    squashed = _tanh(cell)
    d_squashed = d_total * output
    d_cell += through_tanh(d_squashed, squashed, grad_input=d_squashed)
    through_sigmoid(d_total.mul_(squashed), output, grad_input=output)
    d_entry, d_forget, d_candidate = d_cell * candidate, d_cell * before, d_cell * entry
    d_cell *= forget
    through_sigmoid(d_entry, entry, grad_input=entry)
    through_sigmoid(d_forget, forget, grad_input=forget)
    through_tanh(d_candidate, candidate, grad_input=candidate)


def adam(
    weight: Tensor, master: Tensor, gradient: Tensor, mean: Tensor, square: Tensor, rate: Tensor, step: Tensor
) -> None:
    """One Adam update of float32 `master`, copied to `weight`. `step` counts from 1."""
    # The operator behind torch.optim.Adam(fused=True), whose class takes seconds to import its compiler.
    torch.ops.aten._fused_adam_.tensor_lr(
        [master], [gradient.float()], [mean], [square], [], [step.float()],
        lr=rate, beta1=BETAS[0], beta2=BETAS[1], weight_decay=0.0, eps=EPSILON, amsgrad=False, maximize=False,
    )  # fmt: skip
    weight.copy_(master)


def _tanh(x: Tensor) -> Tensor:
    """On a CPU, torch's sigmoid is several times faster than its tanh."""
    return (x + x).sigmoid_().mul_(2).sub_(1)
