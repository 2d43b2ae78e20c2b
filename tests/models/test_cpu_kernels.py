"""The C kernels against plain torch at a higher precision, on the same inputs."""

import pytest
import torch
from torch.testing import assert_close

from maxcosine.hardware.device import Hardware
from maxcosine.models.kernels import cpu, fastest, plain
from maxcosine.models.layers import Linear, Size, attention
from maxcosine.models.noise import Dropout
from maxcosine.models.recurrence import Recurrence

needs_compiler = pytest.mark.skipif(not cpu.library(torch.float32), reason="no C compiler with OpenMP")
either_precision = pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])


def normal(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed)).bfloat16()


@pytest.fixture(params=[1, 3])
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(before)


@needs_compiler
@pytest.mark.parametrize("parts", [1, 2])
@either_precision
def test_gather_drops_the_same_units_as_its_twin(parts, threads, dtype):
    table, rows = normal(20, 37).to(dtype), (normal(2, 9, parts) * 100).long() % 20
    mask = Dropout(torch.tensor([0.3, 0.5]), torch.tensor([1, 2]), True).mask(9, parts * 37)
    assert torch.equal(cpu.gather(table, rows, mask), plain.gather(table, rows, mask))


@needs_compiler
@pytest.mark.parametrize("only_last", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.bfloat16, 0.03), (torch.float32, 2e-5)])
def test_the_cells_give_float64s_states_and_gradients(only_last, threads, dtype, tolerance):
    def through(dtype):
        inputs = normal(2, 3, 30, 4 * 37), normal(2, 37, 4 * 37, seed=1) / 6, normal(2, 30, 37, seed=2)
        gates, weight, cell = (x.to(dtype).requires_grad_() for x in inputs)
        lengths = (normal(2, 30) * 100).long() % 3 + 1 if only_last else None
        states, cells = Recurrence.apply(gates.clone(), weight, cell, lengths)
        loss = (states * normal(*states.shape, seed=3)).sum() + cells[:, 1].sum() / 4
        return [x.float() for x in (states, cells, *torch.autograd.grad(loss, [gates, weight, cell]))]

    assert fastest(normal(1).to(dtype)) is cpu
    assert fastest(normal(1).double()) is plain
    assert_close(through(dtype), through(torch.float64), atol=tolerance, rtol=tolerance)


@needs_compiler
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.bfloat16, 0.03), (torch.float32, 2e-5)])
def test_attention_gives_float64s_summaries_and_gradients(threads, dtype, tolerance):
    real = torch.arange(6)[:, None] <= (normal(2, 1, 9) * 100).long() % 6

    def through(dtype):
        w = Linear(Size(2, 0, 0, 0), 37, 1, bias=False)
        w.weight.data = normal(2, 37, 1, seed=3).to(dtype)
        shapes = (2, 6, 9, 37), (2, 9, 37), (2, 6, 9, 21)
        inputs = [normal(*shape, seed=seed).to(dtype).requires_grad_() for seed, shape in enumerate(shapes)]
        summary = attention(w, *inputs, real)
        assert (summary.grad_fn.name() == "AttendBackward") == (dtype != torch.float64)
        loss = (summary * normal(*summary.shape, seed=4)).sum()
        return [x.float() for x in (summary, *torch.autograd.grad(loss, [w.weight, *inputs]))]

    assert_close(through(dtype), through(torch.float64), atol=tolerance, rtol=tolerance)


@needs_compiler
def test_the_gates_are_right_for_every_bfloat16_and_a_nan_stays_one():
    every = torch.arange(-(2**15), 2**15).short().view(torch.bfloat16)
    gates, cell = every.repeat(4).view(1, 1, -1), torch.zeros(1, 1, 2**16)
    cpu.cell_forward(gates, cell.clone(), cell, cell.bfloat16())
    expected = torch.cat([every.float().sigmoid().repeat(3), every.float().tanh()])
    assert_close(gates.flatten().float(), expected, atol=1e-5, rtol=2**-8, equal_nan=True)


@needs_compiler
@either_precision
def test_adam_follows_torchs_adam(threads, dtype):
    master = normal(3, 500).float()
    weight, mean, square = master.to(dtype), torch.zeros_like(master), torch.zeros_like(master)
    expected = master.clone()
    optimiser = torch.optim.Adam([expected], lr=0.01)
    for step in range(1, 5):
        gradient = normal(3, 500, seed=step).to(dtype)
        expected.grad = gradient.float()
        optimiser.step()
        cpu.adam(weight, master, gradient, mean, square, torch.tensor(0.01), torch.tensor(step))
    assert_close(master, expected)
    assert torch.equal(weight, master.to(dtype))


@needs_compiler
def test_what_would_take_a_kernel_outside_its_arrays_is_refused():
    table, mask = normal(20, 4), Dropout(torch.tensor([0.0]), torch.tensor([1]), True).mask(1, 4)
    assert torch.equal(cpu.gather(table, torch.tensor([[[19]]]).int(), mask)[0, 0], table[19])
    for row in -1, 20:
        with pytest.raises(IndexError, match="the table has 20"):
            cpu.gather(table, torch.tensor([[[row]]]), mask)
    with pytest.raises(ValueError, match="its `input` layer"):
        Recurrence.apply(normal(1, 3, 2, 5), normal(1, 5, 20), None, None)


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false"])
def test_without_a_compiler_plain_torch_runs_and_says_so(monkeypatch, compiler):
    monkeypatch.setenv("CC", compiler)
    monkeypatch.setattr(cpu, "library", cpu.library.__wrapped__)
    assert fastest(normal(1)) is plain
    assert "no C compiler" in Hardware.choose("cpu", "bfloat16").path
