"""Which stored members `adopt` takes. The pipeline's tests run it after real edits and upgrades."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from made_up import project

from maxcosine.config.catalog import MODELS
from maxcosine.config.grid import Member
from maxcosine.config.params import Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.members import releases, trace
from maxcosine.members.adopt import adopt
from maxcosine.members.code import body_digest
from maxcosine.members.record import Record
from maxcosine.members.start_from import keys_for
from maxcosine.members.store import Store, keep_output
from maxcosine.members.train import train
from maxcosine.models.maxcosine import MaxCosine
from maxcosine.training import batches, step
from maxcosine.vectors.space import Space

MEMBER = Member(0.3, 1)
SMALL = {
    "grid": {"variants": ["biWay"]},
    "train": {"hidden": 4, "epochs": 1, "batch_size": 4, "device": "cpu"},
}
RELEASED = releases.digests("biWay")["2"]
GRADIENTS, RATE, LOG_SOFTMAX = step.Stack._gradients, step.learning_rate, torch.Tensor.log_softmax
DESCEND = step.Stack.descend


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
    "other masks": (step, "MASKS", 2),
}


@pytest.fixture
def earlier(tmp_path, monkeypatch):
    """Files a member as earlier code trained it, and makes it the one in use. Gives today's store."""
    project(tmp_path, SMALL)
    monkeypatch.chdir(tmp_path)
    params = Params.load()
    paths = params.paths
    shutil.rmtree(paths.train("biWay"))
    corpus, space = Corpus.load(paths.prepare), Space.load(paths.match("single"))
    today = Store(paths.store("biWay"), keys_for(params, "biWay", corpus, space))

    def file(code, member=MEMBER, **changes):
        store = Store(today.folder, replace(today.keys, code=code))
        train([member], corpus, space, store)
        record, folder = store.find(member)
        replace(record, **changes).save(folder, Record.probabilities(folder), Record.weights(folder))
        store.publish([member], paths.train("biWay"))
        return today

    trace.reference_trace.cache_clear()
    yield file
    trace.reference_trace.cache_clear()


def said():
    return list(adopt(Params.load()))


@pytest.mark.parametrize("codes", ["ab", "ba"])
def test_only_members_of_the_code_last_in_use_are_adopted(earlier, codes):
    earlier(codes[0], Member(0.3, 2)), earlier(codes[0]), earlier(codes[1], Member(0.3, 3))
    today = earlier(codes[1])
    assert said() == ["biWay: 2 adopted."]
    assert today.find(MEMBER)[0].code[0] == codes[1] and not today.find(Member(0.3, 2))
    assert said() == ["biWay: 0 adopted."]


def test_the_code_last_in_use_is_known_after_snakemake_has_deleted_the_output(earlier):
    today, paths = earlier("a"), Params.load().paths
    keep_output(paths, "biWay")
    shutil.rmtree(paths.train("biWay"))
    assert said() == ["biWay: 1 adopted."] and today.find(MEMBER)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("traced", [True, False])
def test_a_change_to_how_members_learn_is_refused(earlier, monkeypatch, change, traced):
    today = earlier("a") if traced else earlier(RELEASED, trace=None)
    monkeypatch.setattr(*CHANGES[change])
    assert "is not adopted, because" in said()[0] and not today.find(MEMBER)


def test_a_changed_logit_is_seen_even_in_a_member_that_was_trained_in_mixed_precision(earlier, monkeypatch):
    today, forward = earlier("a", hardware="a card"), MaxCosine.forward
    monkeypatch.setattr(MaxCosine, "forward", lambda *given: 1.01 * forward(*given))
    assert "is not adopted" in said()[0] and not today.find(MEMBER)


def test_a_member_without_a_trace_is_admitted_only_by_a_releases_digest(earlier):
    today = earlier("a", trace=None)
    assert "not a release's" in said()[0] and not today.find(MEMBER)
    earlier(RELEASED, trace=None)
    assert said() == ["biWay: 1 adopted."] and today.find(MEMBER)[0].trace


@pytest.mark.parametrize(
    "name", [*(name for name in MODELS if "-no-" not in name and releases.digests(name)), "muon"]
)
def test_todays_code_trains_as_the_releases_did(name):
    assert trace.differs_from_releases(name, name) == ""


def test_a_member_that_diverged_trains_again(earlier):
    today = earlier("a", diverged=1, history=())
    assert "it diverged" in said()[0] and not today.find(MEMBER)


def test_a_model_whose_vectors_are_gone_does_not_stop_the_others(earlier):
    earlier("a")
    paths = Params.load().paths
    paths.train("biEmb").mkdir()
    (paths.match("both") / "space.json").unlink()
    gone, kept = said()
    assert gone.startswith("biEmb is not adopted") and kept == "biWay: 1 adopted."


def test_a_users_model_of_a_release_may_move_its_imports_but_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = Path("mine.py")
    model.write_text("from helpers import drop\ny = drop(x)\n")
    releases.OWN.parent.mkdir()
    releases.OWN.write_text(
        json.dumps({"mine": {"digests": {"2": "old"}, "files": {"mine.py": body_digest(model)}}})
    )
    model.write_text("from models._helpers import drop\ny = drop(x)\n")
    assert releases.digests("mine") == {"2": "old"}
    model.write_text("from models._helpers import drop\ny = x\n")
    assert releases.digests("mine") == {}
