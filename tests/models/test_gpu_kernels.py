"""Each fused kernel against its plain twin: on the GPU if there is one, else in Triton's interpreter."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from synthetic import corpus_and_space
from torch.testing import assert_close

from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams
from maxcosine.models import kernels
from maxcosine.models.kernels import plain
from maxcosine.models.noise import Dropout
from maxcosine.models.recurrence import Recurrence
from maxcosine.training.batches import PairTensors
from maxcosine.training.step import Stack

gpu = pytest.importorskip("maxcosine.models.kernels.gpu", exc_type=ModuleNotFoundError)
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def normal(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed)).to(DEVICE)


def test_factors_are_their_twins():
    keys = torch.tensor([1, -(2**62), 2**63 - 1], device=DEVICE)
    assert torch.equal(gpu.factors(keys, 3 << 32, 1500), plain.factors(keys, 3 << 32, 1500))


@pytest.mark.parametrize("parts", [1, 2])
def test_gather_drops_the_same_units_as_its_twin(parts):
    table, rows = normal(20, 11), (normal(2, 9, parts) * 100).long() % 20
    mask = Dropout(torch.tensor([0.3, 0.5], device=DEVICE), torch.tensor([1, 2], device=DEVICE), True).mask(
        9, parts * 11
    )
    assert torch.equal(gpu.gather(table, rows, mask), plain.gather(table, rows, mask))


@pytest.mark.parametrize("only_last", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.15)])
def test_the_cell_kernels_give_their_twins_states_and_gradients(monkeypatch, only_last, dtype, tolerance):
    def through(ops, dtype):
        monkeypatch.setattr(kernels, "fastest", lambda like: ops)
        # 30 pairs of 37 units fill more than one block, and neither is aligned.
        inputs = normal(2, 3, 30, 4 * 37), normal(2, 37, 4 * 37, seed=1) / 6, normal(2, 30, 37, seed=2)
        gates, weight, cell = (x.to(dtype).requires_grad_() for x in inputs)
        lengths = (normal(2, 30) * 100).long() % 3 + 1 if only_last else None
        states, cells = Recurrence.apply(gates.clone(), weight, cell, lengths)
        loss = (states * normal(*states.shape, seed=3)).sum() + cells[:, 1].sum() / 4
        return [x.float() for x in (states, cells, *torch.autograd.grad(loss, [gates, weight, cell]))]

    assert_close(through(gpu, dtype), through(plain, torch.float32), atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("ops", [gpu, plain], ids=["kernel", "plain"])
def test_adam_follows_torchs_adam(ops):
    master = normal(3, 500)
    weight, mean, square = master.bfloat16(), torch.zeros_like(master), torch.zeros_like(master)
    expected = master.clone()
    optimiser = torch.optim.Adam([expected], lr=0.01, foreach=False)
    for step in range(1, 5):
        gradient = normal(3, 500, seed=step).bfloat16()
        expected.grad = gradient.float()
        optimiser.step()
        ops.adam(
            weight, master, gradient, mean, square, *(torch.tensor(x, device=DEVICE) for x in (0.01, step))
        )
    assert_close(master, expected)
    assert_close(weight.float(), expected, rtol=0.01, atol=0)


def test_training_with_every_kernel_follows_plain_training(monkeypatch):
    def trained(ops):
        monkeypatch.setattr(kernels, "fastest", lambda like: ops)
        pairs = PairTensors.of(*corpus_and_space(), DEVICE)
        stack = Stack(
            "biWay", [Member(0.3, 1), Member(0.5, 2)], TrainParams(hidden=6, batch_size=4), pairs, 8, 3
        )
        for batch, steps in stack.batches(1):
            stack.update(batch.mT.contiguous().mT, steps)  # the kernels must not rely on its layout
        return stack.state["weights"]

    assert_close(trained(gpu), trained(plain))


def test_every_kernel_compiles_for_sm_80_and_sm_90(tmp_path):
    environment = {**os.environ, "TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)  # a bare GPU node has not installed the package
    names = ("_factors", "_gather", "_cell_forward", "_cell_backward", "_adam")
    script = Path(__file__).with_name("compile_kernels.py")
    done = subprocess.run([sys.executable, script, *names], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert set(done.stdout.splitlines()) == {f"{name} sm_{card}" for name in names for card in (80, 90)}
