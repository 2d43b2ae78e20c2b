"""Stopping, resuming, growing a grid and diverging."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from synthetic import corpus_and_space

from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams
from maxcosine.errors import InputError
from maxcosine.hardware.device import Hardware, run_jobs
from maxcosine.members import fitting
from maxcosine.members.checkpoint import Checkpoint
from maxcosine.members.fitting import Fitting
from maxcosine.members.key import Keys
from maxcosine.members.predictions import write_records
from maxcosine.members.progress import Progress
from maxcosine.members.record import Record
from maxcosine.members.store import Store, whole_members
from maxcosine.members.train import fit_stacked, train
from maxcosine.members.weights import load_stack
from maxcosine.training.batches import PairTensors
from maxcosine.training.inference import probabilities
from maxcosine.training.step import Stack

CORPUS, SPACE = corpus_and_space()
SETTINGS = TrainParams(hidden=6, epochs=4, batch_size=16, learning_rate=0.05, schedule="linear", device="cpu")
MEMBERS = [Member(0.1, 1), Member(0.1, 2), Member(0.3, 1)]


def trained(folder, members=MEMBERS, settings=SETTINGS, data="data", code="code"):
    store = Store(folder, Keys("biWay", settings, data, code), [each for each, _ in whole_members(folder)])
    if unfinished := [member for member in members if not store.find(member)]:
        train(unfinished, CORPUS, SPACE, store)
    return store


def stacked(folder, settings=SETTINGS):
    """All members in one stack, as on a GPU."""
    store, pairs = Store(folder, Keys("biWay", settings, "data", "code")), PairTensors.of(CORPUS, SPACE)
    loop = Fitting("biWay", settings, CORPUS, pairs, Hardware.choose("cpu"), store, Progress("biWay", 1))
    run_jobs([fit_stacked(loop, MEMBERS)], 1, 1)
    return store


def predictions(store, members=MEMBERS):
    return np.stack([Record.probabilities(store.find(member)[1])["dev"] for member in members])


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("unbroken"))


@pytest.fixture
def steps(monkeypatch):
    """The steps that are taken, each as its stack's size."""
    taken, update = [], Stack._update

    def counted(stack, pairs, shape):
        taken.append(len(pairs))
        update(stack, pairs, shape)

    monkeypatch.setattr(Stack, "_update", counted)
    return taken


def interrupt(monkeypatch, action, after):
    """Run `action` until it has written `after` checkpoints, one after every epoch."""
    save, saved = Checkpoint.save, []

    def dying(checkpoint, path):
        if len(saved) == after:
            raise KeyboardInterrupt
        saved.append(save(checkpoint, path))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
        patch.setattr(Checkpoint, "save", dying)
        action()


def test_members_learn_and_their_stored_weights_give_their_predictions(unbroken):
    for member in MEMBERS:
        history = unbroken.find(member)[0].history
        assert history[-1].train_loss < 0.8 * history[0].train_loss and history[-1].dev_accuracy > 60
    model = load_stack("biWay", 5, 6, 3, [Record.weights(unbroken.find(member)[1]) for member in MEMBERS])
    again = probabilities(model, PairTensors.of(CORPUS, SPACE), CORPUS.splits["dev"])
    np.testing.assert_allclose(again, predictions(unbroken), atol=1e-6)


def test_each_member_stops_by_its_own_patience_and_keeps_its_best_dev_epoch(tmp_path):
    settings = replace(SETTINGS, epochs=40, patience=2, schedule="constant")
    alone, together = trained(tmp_path / "alone", settings=settings), stacked(tmp_path / "together", settings)
    runs = [together.find(member)[0] for member in MEMBERS]
    assert len({len(run.history) for run in runs}) > 1
    for run in runs:
        accuracies = [epoch.dev_accuracy for epoch in run.history]
        assert run.best_epoch == np.argmax(accuracies) + 1 == len(accuracies) - 2
        kept = Record.probabilities(together.find(run.member)[1])["dev"]
        assert 100 * (kept.argmax(1) == CORPUS.gold[96:120]).mean() == max(accuracies)
    np.testing.assert_allclose(predictions(together), predictions(alone), atol=1e-3)


@pytest.mark.parametrize("cores", ["1", "3"])
def test_predictions_are_identical_on_any_number_of_cores(tmp_path, monkeypatch, unbroken, cores):
    monkeypatch.setenv("OMP_NUM_THREADS", cores)
    np.testing.assert_array_equal(predictions(trained(tmp_path)), predictions(unbroken))


@pytest.mark.parametrize("after", [1, 4, 6])
def test_a_resumed_run_repeats_no_saved_epoch_and_ends_identically(
    tmp_path, monkeypatch, unbroken, steps, after
):
    interrupt(monkeypatch, lambda: trained(tmp_path), after)
    steps.clear()
    np.testing.assert_array_equal(predictions(trained(tmp_path)), predictions(unbroken))
    assert len(steps) == (12 - after) * 6
    assert not list(tmp_path.glob("checkpoints/*"))


@pytest.mark.parametrize(("seconds", "written"), [(1, [4]), (12, [3, 4]), (18, [2, 4]), (30, [1, 2, 3, 4])])
def test_a_checkpoint_is_written_every_half_minute_and_at_the_end(
    tmp_path, monkeypatch, steps, seconds, written
):
    saved = []
    monkeypatch.setattr(fitting, "time", SimpleNamespace(monotonic=lambda: seconds * len(steps) / 6))
    monkeypatch.setattr(Checkpoint, "save", lambda checkpoint, _: saved.append(len(checkpoint.history)))
    stacked(tmp_path)
    assert saved == [epoch for epoch in written for _ in MEMBERS]


def test_a_failed_write_stops_the_run_and_the_next_repeats_the_unsaved_epochs(
    tmp_path, monkeypatch, unbroken, steps
):
    save = Checkpoint.save

    def fills_the_disk(checkpoint, path):
        if path.exists():
            raise OSError("No space left on device")
        save(checkpoint, path)

    monkeypatch.setattr(fitting, "time", SimpleNamespace(monotonic=lambda: 18 * len(steps) / 6))
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Checkpoint, "save", fills_the_disk)
        trained(tmp_path, MEMBERS[:1])
    steps.clear()
    resumed = trained(tmp_path, MEMBERS[:1])
    assert len(steps) == 2 * 6
    np.testing.assert_array_equal(predictions(resumed, MEMBERS[:1]), predictions(unbroken, MEMBERS[:1]))


def test_a_stack_that_is_killed_between_its_members_checkpoints_resumes(tmp_path, monkeypatch, unbroken):
    interrupt(monkeypatch, lambda: stacked(tmp_path), after=4)
    np.testing.assert_allclose(predictions(stacked(tmp_path)), predictions(unbroken), atol=1e-4)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"data": "other"}, "its train or dev examples changed"),
        ({"code": "other"}, "the code changed"),
        ({"settings": replace(SETTINGS, revision=1)}, "revision is 1, not 0"),
        ({"settings": replace(SETTINGS, epochs=5)}, "epochs is 5, not 4"),
    ],
)
def test_work_from_other_data_params_or_code_is_never_used(
    tmp_path, monkeypatch, steps, capsys, change, reason
):
    interrupt(monkeypatch, lambda: trained(tmp_path), after=6)
    steps.clear()
    epochs = trained(tmp_path, **change).keys.settings.epochs
    assert len(steps) == 3 * epochs * 6
    assert f"dropout0.1-seed1 trains again, because {reason}" in capsys.readouterr().err


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-1] + bytes([data[-1] ^ 1])])
def test_damaged_members_and_checkpoints_are_never_used(tmp_path, monkeypatch, steps, damage):
    interrupt(monkeypatch, lambda: trained(tmp_path), after=6)
    steps.clear()
    for file in tmp_path.glob("*/*.safetensors"):
        file.write_bytes(damage(file.read_bytes()))
    trained(tmp_path)
    assert len(steps) == 12 * 6


def test_new_epochs_and_patience_end_as_a_fresh_run_and_repeat_no_epoch_in_vain(tmp_path, steps):
    member, longest = MEMBERS[0], None
    for number, (epochs, patience) in enumerate([(2, 1), (20, 1), (20, 4), (12, 9), (20, 4), (1, 5)]):
        settings = replace(SETTINGS, schedule="constant", epochs=epochs, patience=patience)
        fresh = trained(tmp_path / str(number), [member], settings)
        steps.clear()
        shared = trained(tmp_path / "shared", [member], settings)
        run, expected = shared.find(member)[0], fresh.find(member)[0]
        assert [e.dev_loss for e in run.history] == [e.dev_loss for e in expected.history]
        assert (run.best_epoch, run.settings) == (expected.best_epoch, expected.settings)
        np.testing.assert_array_equal(predictions(shared, [member]), predictions(fresh, [member]))
        usable = len(longest.history) if longest and longest.best_epoch <= len(run.history) else 0
        assert len(steps) == 6 * max(len(run.history) - usable, 0)
        longest = max(filter(None, [longest, run]), key=lambda each: len(each.history))


def test_a_new_seed_trains_only_the_new_member(tmp_path, unbroken, steps):
    shutil.copytree(unbroken.folder, tmp_path, dirs_exist_ok=True)
    grown = trained(tmp_path, [Member(0.1, 9), *MEMBERS])
    assert len(steps) == 4 * 6 and grown.find(Member(0.1, 9))
    np.testing.assert_array_equal(predictions(grown), predictions(unbroken))


def test_a_diverged_member_is_named_has_no_predictions_and_spares_its_mates(
    tmp_path, monkeypatch, unbroken, capsys
):
    update = Stack._update

    def poisoned(stack, pairs, shape):
        if stack.step == 8:
            stack.state["weights"]["premise.recurrent.weight"][0] = torch.nan
        update(stack, pairs, shape)

    monkeypatch.setattr(Stack, "_update", poisoned)
    store = stacked(tmp_path)
    assert [store.find(member)[0].diverged for member in MEMBERS] == [2, None, None]
    assert Record.probabilities(store.find(MEMBERS[0])[1]) == {}
    np.testing.assert_allclose(predictions(store, MEMBERS[1:]), predictions(unbroken)[1:], atol=1e-4)
    folders = [store.find(member)[1] for member in MEMBERS]
    write_records(folders, CORPUS, SPACE, "cpu", output := tmp_path / "records")
    assert ["test" in Record.probabilities(output / each.name) for each in folders] == [False, True, True]
    assert Record.load(output / folders[0].name).diverged == 2
    trained(tmp_path / "alone", MEMBERS[:1])
    assert "dropout0.1-seed1 diverged in epoch 2" in capsys.readouterr().err


def limit_memory(monkeypatch, members):
    update = Stack._update

    def limited(stack, pairs, shape):
        if len(pairs) > members and stack.step == 7:
            raise torch.OutOfMemoryError
        update(stack, pairs, shape)

    monkeypatch.setattr(Stack, "_update", limited)


def test_a_stack_too_large_for_memory_is_split(tmp_path, monkeypatch, unbroken, steps):
    limit_memory(monkeypatch, 2)
    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
    np.testing.assert_allclose(predictions(stacked(tmp_path)), predictions(unbroken), atol=1e-4)
    assert steps == [3] * 7 + [1] * 18 + [2] * 18


def test_one_member_too_large_for_memory_is_a_clear_error(tmp_path, monkeypatch):
    limit_memory(monkeypatch, 0)
    with pytest.raises(InputError, match=r"train\.batch_size"):
        stacked(tmp_path)
