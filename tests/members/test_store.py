"""Seals, and what the store does about a damaged member."""

import json
import shutil

import pytest
from synthetic import corpus_and_space

from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams
from maxcosine.members.key import Keys
from maxcosine.members.record import Record
from maxcosine.members.store import Store, holds, keep_output
from maxcosine.members.train import train
from maxcosine.paths import Paths
from maxcosine.storage import Damaged

MEMBER = Member(0.1, 1)
KEYS = Keys("base", TrainParams(hidden=4, epochs=1, schedule="linear", device="cpu"), "data", "code")


def flip_a_bit(file):
    data = file.read_bytes()
    file.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))


def edit(**changes):
    return lambda file: file.write_text(json.dumps(json.loads(file.read_text()) | changes))


DAMAGE = [
    ("weights.safetensors", flip_a_bit),
    ("probabilities.safetensors", flip_a_bit),
    ("probabilities.safetensors", lambda file: file.unlink()),
    ("run.json", edit(parameters=1)),
    ("run.json", edit(sha256=None)),
    ("run.json", edit(format=2)),
]


@pytest.fixture
def published(tmp_path):
    paths = Paths("test", tmp_path)
    store = Store(paths.store("base"), KEYS)
    train([MEMBER], *corpus_and_space(), store)
    store.publish([MEMBER], paths.train("base"))
    keep_output(paths, "base")
    return paths, store


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(("name", "damage"), DAMAGE)
def test_a_damaged_member_is_named_and_replaced_from_the_other_copy(published, name, damage):
    paths, store = published
    copies = store.find(MEMBER)[1], paths.train("base") / MEMBER.name
    whole = contents(copies[0])
    for copy in copies:
        damage(copy / name)
        with pytest.raises(Damaged, match=name):
            Record.load(copy)
        keep_output(paths, "base")
        store.publish([MEMBER], paths.train("base"))
        assert contents(copies[0]) == contents(copies[1]) == whole


def test_a_member_with_no_good_copy_is_trained_again_and_says_why(published, capsys):
    paths, store = published
    folder = store.find(MEMBER)[1]
    weights = (folder / "weights.safetensors").read_bytes()
    flip_a_bit(folder / "weights.safetensors"), shutil.rmtree(paths.train("base"))
    store = Store(store.folder, KEYS, keep_output(paths, "base"))
    assert not store.find(MEMBER)
    train([MEMBER], *corpus_and_space(), store)
    assert "every copy of it is damaged" in capsys.readouterr().err
    assert (store.find(MEMBER)[1] / "weights.safetensors").read_bytes() == weights


def test_other_line_ends_are_no_damage(published):
    file = published[1].find(MEMBER)[1] / "run.json"
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert Record.load(file.parent).member == MEMBER


def test_a_second_training_under_one_key_is_kept_and_stays_in_use(published, tmp_path):
    paths, first = published
    elsewhere, pulled = Store(tmp_path / "elsewhere", KEYS), Paths("pulled", tmp_path)
    train([MEMBER], *corpus_and_space(), elsewhere)
    elsewhere.publish([MEMBER], pulled.train("base"))
    ours, theirs = first.find(MEMBER)[0], elsewhere.find(MEMBER)[0]
    assert holds(paths, ours) and not holds(paths, theirs)
    for _ in range(2):
        for experiment, expected in (pulled, theirs), (paths, ours):
            Store(first.folder, KEYS, keep_output(experiment, "base")).publish(
                [MEMBER], experiment.train("base")
            )
            assert Record.load(experiment.train("base") / MEMBER.name) == expected
    assert holds(paths, theirs)
