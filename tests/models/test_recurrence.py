from types import SimpleNamespace

import pytest
import torch
from torch.testing import assert_close

from maxcosine.models.layers import LSTM, Size

HIDDEN = 7


def in_torch_order(gates):
    entry, forget, output, candidate = gates.chunk(4, -1)
    return torch.cat([entry, forget, candidate, output], -1).T.squeeze()


@pytest.mark.parametrize("steps", [1, 6])
@pytest.mark.parametrize("only_last", [False, True])
def test_outputs_and_gradients_match_torchs_lstm(steps, only_last):
    torch.manual_seed(steps)
    ours = LSTM(Size(3, 0, 0, 0), 4, HIDDEN).double()
    for weight in ours.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    x = torch.randn(3, steps, 5, 4, dtype=torch.float64, requires_grad=True)
    lengths = torch.randint(1, steps + 1, (3, 5))
    out = ours.last(ours.input(x), SimpleNamespace(lengths=lengths)) if only_last else ours(ours.input(x))[0]
    upstream = torch.randn_like(out)
    out.backward(upstream)
    for member in range(3):
        theirs = torch.nn.LSTM(4, HIDDEN).double()
        same = [
            (theirs.weight_ih_l0, ours.input.weight),
            (theirs.weight_hh_l0, ours.recurrent.weight),
            (theirs.bias_ih_l0, ours.input.bias),
        ]
        with torch.no_grad():
            theirs.bias_hh_l0.zero_()
            for their, our in same:
                their.copy_(in_torch_order(our[member]))
        own = x[member].detach().requires_grad_()
        expected = theirs(own)[0]
        if only_last:
            expected = expected[lengths[member] - 1, torch.arange(5)]
        expected.backward(upstream[member])
        assert_close(out[member], expected)
        assert_close(x.grad[member], own.grad)
        for their, our in same:
            assert_close(in_torch_order(our.grad[member]), their.grad)
