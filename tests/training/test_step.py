from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.linalg import norm
from synthetic import corpus_and_space
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from maxcosine.config.catalog import MODELS
from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams
from maxcosine.training.batches import PairTensors
from maxcosine.training.optimiser import Matrix, muon
from maxcosine.training.step import Stack

SETTINGS = TrainParams(hidden=6, batch_size=16, learning_rate=0.01)
MUON = replace(SETTINGS, hidden=8, optimizer="muon", learning_rate=0.001)
MEMBERS = [Member(0.5, 1), Member(0.3, 2), Member(0.1, 2)]


def stack_of(name, members, settings=SETTINGS, dtype=torch.float32, device="cpu"):
    return Stack(name, members, settings, PairTensors.of(*corpus_and_space(), device, dtype), 64, 3)


def taught_stack(name, members, settings=SETTINGS):
    corpus, space = corpus_and_space()
    soft = np.random.default_rng(0).dirichlet([1, 1, 1], len(corpus.gold)).astype(np.float32)
    return Stack(name, members, settings, PairTensors.of(replace(corpus, soft=soft), space), 64, 3)


def trained(stack, epochs=1):
    for epoch in range(1, epochs + 1):
        stack.loss.zero_()
        for pairs, steps in stack.batches(epoch):
            stack.update(pairs, steps)
    return stack


@pytest.mark.parametrize(("name", "batching"), [*((name, "buckets") for name in MODELS), ("biWay", "random")])
def test_a_member_trains_the_same_alone_and_in_a_stack(name, batching):
    settings = replace(SETTINGS, batching=batching)
    alone, stacked = (trained(stack_of(name, members, settings)) for members in (MEMBERS[1:2], MEMBERS))
    assert_close(stacked.export("weights", 1), alone.export("weights", 0), atol=1e-4, rtol=0)
    assert len(set(stacked.loss.tolist())) == 3


def test_steps_without_dropout_are_those_of_cross_entropy_and_torchs_adam_on_the_schedule():
    settings = replace(SETTINGS, schedule="linear", decay=0.5, epochs=2)
    ours, theirs = (stack_of("biWay", [Member(0.0, 1)], settings) for _ in range(2))
    optimiser = torch.optim.Adam(theirs.model.parameters())
    batches = [*theirs.batches(1), *theirs.batches(2)]
    for step, (pairs, steps) in enumerate(batches):
        optimiser.param_groups[0]["lr"] = 0.01 * (1 - step / 8) * 0.5 ** (step // 4)
        optimiser.zero_grad()
        logits = theirs.model(theirs.pairs.batch(pairs, steps))[0]
        torch.nn.functional.cross_entropy(logits, theirs.pairs.gold[pairs[0]]).backward()
        optimiser.step()
    assert_close(trained(ours, 2).export("weights", 0), theirs.export("weights", 0))


def test_steps_on_soft_labels_are_those_of_torchs_cross_entropy_with_probabilities():
    ours, theirs = (taught_stack("biWay", [Member(0.0, 1)]) for _ in range(2))
    optimiser, losses = torch.optim.Adam(theirs.model.parameters(), lr=0.01), 0
    for pairs, steps in theirs.batches(1):
        optimiser.zero_grad()
        logits = theirs.model(theirs.pairs.batch(pairs, steps))[0]
        loss = torch.nn.functional.cross_entropy(logits, theirs.pairs.soft[pairs[0]])
        loss.backward()
        optimiser.step()
        losses += loss.item()
    assert_close(trained(ours).export("weights", 0), theirs.export("weights", 0))
    assert ours.loss.item() == pytest.approx(losses)


def test_muon_takes_the_steps_of_torchs_muon_on_the_matrices_and_of_adam_on_the_rest():
    ours, theirs = (stack_of("plus", [Member(0.0, 1)], MUON) for _ in range(2))
    before, weights = theirs.export("weights", 0), dict(theirs.model.named_parameters())
    rest = [name for name in weights if name.endswith("bias") or name.startswith(("decide", "lexical"))]
    parts = {name: 4 if ".input." in name or ".recurrent." in name else 1 for name in weights.keys() - rest}
    matrices = {name: weights[name].detach()[0].chunk(gates, 1) for name, gates in parts.items()}
    adam = torch.optim.Adam([weights[name] for name in rest])
    peer = torch.optim.Muon(
        sum(matrices.values(), ()), weight_decay=0.5 / 1.5, adjust_lr_fn="match_rms_adamw"
    )
    for step, (pairs, steps) in enumerate(theirs.batches(1)):
        adam.param_groups[0]["lr"] = rate = 0.001 * (step + 1) / 4
        peer.param_groups[0]["lr"] = rate * 3 / 2  # torch multiplies by 0.2 √side, and we by 0.1 √side
        theirs.model.zero_grad()
        logits = theirs.model(theirs.pairs.batch(pairs, steps))[0]
        torch.nn.functional.cross_entropy(logits, theirs.pairs.gold[pairs[0]]).backward()
        for name, gates in parts.items():
            for matrix, gradient in zip(matrices[name], weights[name].grad[0].chunk(gates, 1), strict=True):
                matrix.grad = gradient
        adam.step(), peer.step()
    found, expected = trained(ours).export("weights", 0), theirs.export("weights", 0)
    for name in weights:  # torch's iterations are in bfloat16
        assert norm(found[name] - expected[name]) < 0.12 * norm(expected[name] - before[name]), name


def test_muon_shrinks_a_matrix_that_has_no_gradient():
    weight, still = torch.ones(2, 4, 8), torch.zeros(2, 4, 8)
    muon([Matrix(weight, weight.clone(), still, still.clone(), parts=4)], torch.tensor(0.1))
    assert_close(weight, torch.full_like(weight, 0.95))


def test_with_muon_a_member_trains_the_same_alone_and_in_a_stack():
    alone, stacked = (trained(stack_of("plus-learned", members, MUON)) for members in (MEMBERS[1:2], MEMBERS))
    assert_close(stacked.export("weights", 1), alone.export("weights", 0), atol=1e-5, rtol=0)


@pytest.mark.parametrize("name", ["biWay", "word-by-word", "plus-learned"])
@pytest.mark.parametrize(("dtype", "slack"), [(torch.float32, 1e-4), (torch.bfloat16, 0.1)])
def test_a_batch_in_parts_takes_the_step_of_the_whole_batch(name, dtype, slack, monkeypatch):
    members = [Member(0.0, 1), Member(0.0, 2)]
    whole = trained(stack_of(name, members, dtype=dtype))
    for module in ("step", "batches"):
        monkeypatch.setattr(f"maxcosine.training.{module}.LONG_PAIR", 3)
    monkeypatch.delattr(Stack, "_update")
    parted = trained(stack_of(name, members, dtype=dtype))
    assert_close(parted.loss, whole.loss, atol=slack / 2, rtol=0)
    assert_close(parted.state["mean"], whole.state["mean"], atol=slack, rtol=0)


@pytest.mark.parametrize("name", MODELS)
def test_mixed_precision_keeps_float32_masters_and_follows_full_precision(name):
    mixed, full = (
        trained(stack_of(name, MEMBERS[:1], dtype=dtype)) for dtype in (torch.bfloat16, torch.float32)
    )
    for key, weight in mixed.model.named_parameters():
        master = mixed.state["weights"][key]
        assert master.dtype == torch.float32 and torch.equal(weight, master.bfloat16())
    assert_close(mixed.loss, full.loss, rtol=0.02, atol=0)


@pytest.mark.parametrize(
    ("name", "stacked"), [*((name, stack_of) for name in MODELS), ("base", taught_stack)]
)
def test_a_step_never_moves_data_between_host_and_device_so_a_graph_can_capture_it(
    name, stacked, monkeypatch
):
    monkeypatch.setattr("maxcosine.models.kernels.cpu.library", lambda dtype: None)  # a card never runs those
    called = set()

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            called.add(operator.overloadpacket.__name__)
            return operator(*args, **kwargs or {})

    stack = stacked(name, MEMBERS, MUON)  # which also runs Adam
    batch = next(stack.batches(1))
    with Recorder():
        stack.update(*batch)
    assert "bmm" in called
    assert not called & {"_local_scalar_dense", "lift_fresh", "nonzero", "_unique2", "masked_select"}


@pytest.mark.parametrize("name", MODELS)
def test_a_step_on_another_device_leaves_no_tensor_on_the_cpu(name):
    class NothingOnTheCpu(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            assert all(x.is_meta for x in tree_leaves((args, kwargs)) if torch.is_tensor(x)), operator
            return (
                None if "fused_adam" in str(operator) else operator(*args, **kwargs or {})
            )  # no meta kernel

    stack = stack_of(name, MEMBERS, replace(MUON, batching="random"), device="meta")
    with NothingOnTheCpu():
        stack.update(torch.zeros(3, 4, dtype=torch.int64, device="meta"), (2, 2))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-3), (torch.bfloat16, 0.05)])
def test_graphs_on_a_gpu_follow_the_cpu(name, dtype, tolerance):
    gpu = trained(stack_of(name, MEMBERS, dtype=dtype, device="cuda"), 3)
    assert_close(gpu.loss.cpu(), trained(stack_of(name, MEMBERS), 3).loss, rtol=tolerance, atol=0)
