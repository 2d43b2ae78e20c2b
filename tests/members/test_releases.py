"""Which of the members that a release stored are taken after an update."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from maxcosine.config import grid
from maxcosine.config.catalog import use_project
from maxcosine.config.grid import Member
from maxcosine.config.params import Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.members import start_from
from maxcosine.members.code import code_files
from maxcosine.members.numerics import note_own_models, numerics, parts
from maxcosine.members.record import Record
from maxcosine.members.store import Store, keep_output, whole_members
from maxcosine.project import scaffold
from maxcosine.vectors.space import Space

FIRST, SECOND, THIRD = RELEASES = "168f61e", "64d8829", "5a65509"
MEMBER, LIBRARY = Member(0.1, 1), Path("src/maxcosine")


@pytest.fixture
def enter(released, tmp_path, monkeypatch):
    """Goes into a release's project, whose keys then follow its own copy of the library."""

    def enter(release):
        monkeypatch.chdir(released(release, tmp_path))
        monkeypatch.setattr(start_from, "numerics", lambda model: numerics(model, LIBRARY))

    yield enter
    monkeypatch.undo()
    use_project(Path())


def update():
    note_own_models(Path())
    for part in "training", "models":
        shutil.rmtree(LIBRARY / part)
        shutil.copytree(scaffold.LIBRARY / part, LIBRARY / part)


def store(model="base"):
    paths = (params := Params.load()).paths
    keys = start_from.keys_for(params, model, Corpus.load(paths.prepare), Space.load(paths.match("single")))
    return Store(paths.store(model), keys, keep_output(paths, model))


def under(today, **settings):
    return Store(today.folder, replace(today.keys, settings=replace(today.keys.settings, **settings)))


def taken(today):
    return bool(today.find(MEMBER) or today.resume(MEMBER).history)


def append(file):
    with Path(file).open("a") as code:
        code.write("\nEDITED = 1\n")


def other_data():
    corpus = Corpus.load(folder := Params.load().paths.prepare)
    corpus.gold[0] = (corpus.gold[0] + 1) % 3
    corpus.save(folder)


@pytest.mark.parametrize("lost", ["data/demo/train", "**/store"])
@pytest.mark.parametrize("release", RELEASES)
def test_members_are_found_in_either_place_and_remember_their_keys(enter, release, lost):
    enter(release)
    output = Path("data/demo/train/base")
    old = [record for record, _ in whole_members(output)]
    for folder in list(Path().glob(lost)):
        shutil.rmtree(folder)
    update()
    members = grid.members(Params.load(), "base")
    for _ in range(2):
        (today := store()).publish(members, output)
        for member, was in zip(members, old, strict=True):
            record = Record.load(output / member.name)
            assert (record.key, record.history) == (today.keys.of(member), was.history)
            assert record.earlier_keys == (*was.earlier_keys, was.key)  # by which MLflow knows its runs
            assert record.numerics == was.numerics == "1" and record.data == today.keys.data


@pytest.mark.parametrize("release", RELEASES)
def test_a_stale_member_is_never_taken(enter, release):
    enter(release)
    update()
    assert under(today := store(), threads=2).find(MEMBER) and not under(today, epochs=3).find(MEMBER)
    for setting in {"learning_rate": 0.5}, {"revision": 1}, {"optimizer": "muon"}:
        assert not taken(under(today, **setting))
    assert not taken(Store(today.folder, replace(today.keys, start="other weights")))
    whole = (file := LIBRARY / "training/step.py").read_bytes()
    append(file)
    assert not taken(store())
    file.write_bytes(whole)
    other_data()
    assert not taken(store())


@pytest.mark.parametrize("release", RELEASES)
def test_a_member_of_code_that_no_release_had_is_not_taken(enter, release, monkeypatch):
    enter(release)
    update()
    today = dict.fromkeys(parts(code_files("base")), "")
    monkeypatch.setattr("maxcosine.members.numerics._table", lambda: {"1": today})
    assert (found := store()).keys.code == "1" and not taken(found)


@pytest.mark.parametrize("model", ["base", "mine"])
def test_a_checkpoint_of_the_last_release_resumes(enter, model):
    enter(THIRD)
    update()
    longer = under(store(model), epochs=3)
    checkpoint = longer.resume(MEMBER)
    assert (len(checkpoint.history), checkpoint.key) == (2, longer.keys.of(MEMBER))


@pytest.mark.parametrize(
    ("before", "after", "kept"),
    [
        ("models/other.py", "src/maxcosine/models/esim.py", True),
        ("models/mine.py", "models/other.py", False),
        ("models/other.py", "models/mine.py", False),
        ("models/other.py", "models/_helpers.py", False),
        ("models/other.py", "src/maxcosine/models/maxcosine.py", False),
    ],
)
def test_a_users_model_keeps_its_members_unless_its_code_is_edited(enter, before, after, kept):
    enter(THIRD)
    append(before)
    update()
    append(after)
    assert bool(store("mine").find(MEMBER)) == kept
