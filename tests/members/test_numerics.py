"""The table of numerics, held to the golden traces. Those of version 1 were taken from the released code."""

import functools
import json
from dataclasses import replace

import pytest
import torch
from members import golden
from members.golden import CASES, TRACES, Trace, difference, reference_trace

from maxcosine.edits import edits
from maxcosine.members.numerics import TABLE, numerics
from maxcosine.models.maxcosine import MaxCosine
from maxcosine.training import batches, step

GOLDEN = json.loads(TRACES.read_bytes())
NOT_ENTERED = """training/ or models/ has changed, so an upgrade would train every user's members again.
If members learn as before, run `python tests/members/golden.py {}`. If not, give it a new version."""
GRADIENTS, RATE, LOG_SOFTMAX = step.Stack._gradients, step.learning_rate, torch.Tensor.log_softmax
DESCEND, FORWARD = step.Stack.descend, MaxCosine.forward


def decayed(stack, gradients):
    for weight in stack.state["weights"].values():
        weight.mul_(1 - 1e-5 * stack.settings.learning_rate)
    DESCEND(stack, gradients)


CHANGES = {
    "a smoothed loss": (
        torch.Tensor,
        "log_softmax",
        lambda x, axis: 0.99 * LOG_SOFTMAX(x, axis) + 0.01 * LOG_SOFTMAX(x, axis).mean(axis, keepdim=True),
    ),
    "clipped gradients": (
        step.Stack,
        "_gradients",
        lambda *given: [gradient.clamp(-0.01, 0.01) for gradient in GRADIENTS(*given)],
    ),
    "a clip that only large gradients meet": (
        step.Stack,
        "_gradients",
        lambda *given: [gradient * min(5 / (gradient.norm() + 1e-9), 1) for gradient in GRADIENTS(*given)],
    ),
    "a slight weight decay": (step.Stack, "descend", decayed),
    "a higher rate": (step, "learning_rate", lambda *given: 1.05 * RATE(*given)),
    "larger buckets": (batches, "BATCHES_PER_BUCKET", 64),
    "other logits": (MaxCosine, "forward", lambda *given: 1.01 * FORWARD(*given)),
    "other masks": (step, "MASKS", 2),
}


version_of = functools.cache(numerics)


def change_in(name):
    version, versions = version_of(CASES[name]), list(json.loads(TABLE.read_bytes()))
    assert version in versions, NOT_ENTERED.format(versions[-1])
    return difference(reference_trace(name), Trace(**GOLDEN[version][name]))


@pytest.mark.parametrize("name", CASES)
def test_todays_code_is_in_the_table_and_trains_as_its_version_did(name):
    assert change_in(name) == ""


@pytest.mark.parametrize("change", CHANGES)
def test_the_trace_sees_a_change_to_how_members_learn(monkeypatch, change):
    monkeypatch.setattr(*CHANGES[change])
    assert change_in("biWay")


@pytest.mark.parametrize(
    ("edited", "changed", "new"),
    [
        (["shared"], [], []),
        (["shared", "attention"], ["attention"], ["attention"]),
        (["shared"], ["attention"], ["base", "attention", "muon"]),
        (["shared", "plus"], ["muon"], ["base", "attention", "muon"]),
    ],
)
def test_only_a_model_that_surely_trains_as_before_keeps_its_version(
    monkeypatch, tmp_path, edited, changed, new
):
    cases, trace = {"base": "base", "attention": "attention", "muon": "plus"}, Trace("order", (), (), ())
    for name in "TRACES", "TABLE", "RELEASED":
        (tmp_path / name).write_text("{}")
        monkeypatch.setattr(golden, name, tmp_path / name)
    monkeypatch.setattr(golden, "CASES", cases)
    monkeypatch.setattr(golden, "code_files", lambda model: ["shared", model])
    monkeypatch.setattr(golden, "file_digests", dict)

    def enter(version, edited, changed):
        other = replace(trace, order="other")
        monkeypatch.setattr(golden, "reference_trace", lambda name: other if name in changed else trace)
        monkeypatch.setattr(golden, "parts", lambda files: {f"{f}{f in edited}": f for f in files})
        golden.enter(version)

    enter("1", [], [])
    enter("2", edited, changed)
    first = json.loads(golden.TABLE.read_bytes())["1"].keys()
    assert [name for name, m in cases.items() if not golden.parts(["shared", m]).keys() <= first] == new


def test_the_code_that_makes_the_examples_is_noted_as_released():
    assert edits() == {}, f"It counts as an edit. Run `python tests/members/golden.py {max(GOLDEN)}`."
