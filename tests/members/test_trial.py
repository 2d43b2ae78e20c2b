"""The trial step. The CPU stands in for a card, with stand-ins for its kernels and graphs."""

from itertools import chain, repeat
from types import SimpleNamespace

import pytest
import torch
from synthetic import corpus_and_space

from maxcosine.config.params import TrainParams
from maxcosine.errors import InputError
from maxcosine.hardware.device import Hardware
from maxcosine.hardware.trial import proven
from maxcosine.members.record import Record
from maxcosine.models import kernels
from maxcosine.models.kernels import plain
from maxcosine.models.maxcosine import MaxCosine
from maxcosine.training.step import Stack

CARD = Hardware(torch.device("cpu"), torch.bfloat16, "a card", "bfloat16 with fused kernels", graphs=True)


def tried(model="biWay", **settings):
    return proven(CARD, model, TrainParams(hidden=8, **settings), *corpus_and_space())


def with_kernels(monkeypatch, **faulty):
    fused = SimpleNamespace(**vars(plain) | faulty)
    monkeypatch.setattr(kernels, "fastest", lambda x: fused if x.dtype == torch.bfloat16 else plain)


def forgetful_cell(gates, before, cell, d_state, d_cell, d_out, read):
    plain.cell_backward(gates, before, cell, d_state, d_cell, d_out, read)
    d_cell.zero_()


def crash(*arguments):
    raise RuntimeError("PTX assembly aborted")


@pytest.mark.parametrize(
    ("model", "optimizer"), [("base", "adam"), ("mlstm", "adam"), ("plus-learned", "muon")]
)
def test_a_path_that_differs_only_by_rounding_is_kept(model, optimizer):
    assert tried(model, optimizer=optimizer) == CARD


@pytest.mark.parametrize(
    ("faulty", "said"),
    [
        ({"gather": lambda *given: plain.gather(*given) * torch.nan}, "its loss"),
        ({"cell_backward": forgetful_cell}, "its gradient of"),
        ({"adam": lambda *given: plain.adam(*given[:5], 2 * given[5], given[6])}, "its update"),
        ({"cell_forward": crash}, "PTX assembly aborted"),
    ],
)
def test_a_faulty_kernel_gives_way_to_plain_float32(monkeypatch, faulty, said):
    with_kernels(monkeypatch, **faulty)
    hardware = tried()
    assert hardware.dtype == torch.float32 and hardware.graphs
    assert [said in warning for warning in hardware.warnings] == [True]


def test_a_graph_that_replays_its_first_batch_gives_way_to_plain_steps(monkeypatch):
    def graphed(stack, *given):
        begin(stack, *given)
        captured = {}
        if given[-1]:
            stack._graphed = lambda step, pairs, steps: step(captured.setdefault(steps, pairs), steps)

    begin = Stack.__init__
    monkeypatch.setattr(Stack, "__init__", graphed)
    hardware = tried()
    assert hardware.dtype == torch.float32 and not hardware.graphs and len(hardware.warnings) == 2


def test_a_card_on_which_no_path_works_is_refused(monkeypatch):
    steps = chain([Stack.update] * 4, repeat(crash))  # the CPU's four come first
    monkeypatch.setattr(Stack, "update", lambda *given: next(steps)(*given))
    with pytest.raises(InputError, match=r"without CUDA graphs.*Set train\.device to cpu"):
        tried()


def test_a_model_that_draws_its_own_random_numbers_is_not_refused_for_that(monkeypatch):
    forward = MaxCosine.forward
    monkeypatch.setattr(MaxCosine, "forward", lambda *given: torch.dropout(forward(*given), 0.5, True))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        hardware = tried()
    assert hardware.dtype == CARD.dtype and "cannot be checked" in hardware.warnings[0]


def test_neither_training_nor_scoring_uses_a_path_that_failed(monkeypatch, run_grid, scored_dev, capsys):
    with_kernels(monkeypatch, cell_forward=crash)
    choose = Hardware.choose
    monkeypatch.setattr(Hardware, "choose", lambda wanted, *_: choose("cpu") if wanted == "cpu" else CARD)
    monkeypatch.setattr(Hardware, "gpu", True)
    (folder,) = run_grid("base", {"train": {"hidden": 4, "epochs": 1}})
    assert "Falling back to plain float32" in capsys.readouterr().err
    assert (scored_dev(folder, "auto") == Record.probabilities(folder)["dev"]).all()
