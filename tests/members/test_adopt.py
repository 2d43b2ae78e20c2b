"""Which stored members `adopt` takes. The pipeline's tests run it on members that were really trained."""

from dataclasses import replace

import pytest
from made_up import project

from maxcosine.config.grid import Member
from maxcosine.config.params import Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.members.adopt import adopt
from maxcosine.members.record import Record
from maxcosine.members.start_from import keys_for
from maxcosine.members.store import Store
from maxcosine.members.trainer import train
from maxcosine.vectors.space import Space

MEMBER = Member(0.3, 1)
SMALL = {"grid": {"variants": ["biWay"]}, "train": {"hidden": 4, "epochs": 1, "device": "cpu"}}


@pytest.fixture
def earlier(tmp_path, monkeypatch):
    """Files a member as earlier code trained it, and makes it the one in use. Gives today's store."""
    project(tmp_path, SMALL)
    monkeypatch.chdir(tmp_path)
    params = Params.load()
    paths = params.paths
    corpus, space = Corpus.load(paths.prepare), Space.load(paths.match("single"))
    today = Store(paths.store("biWay"), keys_for(params, "biWay", corpus, space))

    def file(code, **changes):
        store = Store(today.folder, replace(today.keys, code=code))
        train([MEMBER], corpus, space, store)
        run, folder = store.find(MEMBER)
        replace(run, **changes).save(folder, Record.probabilities(folder), Record.weights(folder))
        store.publish([MEMBER], paths.train("biWay"))
        return today

    return file


@pytest.mark.parametrize("codes", ["ab", "ba"])
def test_of_two_trainings_that_both_pass_the_one_in_use_is_adopted(earlier, codes):
    today = [earlier(code) for code in codes][-1]
    assert list(adopt(Params.load())) == ["biWay: 1 adopted."]
    assert today.find(MEMBER)[0].code[0] == codes[-1]
    assert list(adopt(Params.load())) == ["biWay: 0 adopted."]


def test_a_member_that_diverged_trains_again(earlier):
    today = earlier("a", diverged=1, history=())
    assert "it diverged" in next(adopt(Params.load())) and not today.find(MEMBER)


def test_a_model_whose_vectors_are_gone_does_not_stop_the_others(earlier):
    earlier("a")
    paths = Params.load().paths
    paths.store("biEmb").mkdir()
    (paths.match("both") / "space.json").unlink()
    gone, kept = adopt(Params.load())
    assert gone.startswith("biEmb is not adopted") and kept == "biWay: 1 adopted."
