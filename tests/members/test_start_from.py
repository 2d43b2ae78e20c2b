"""Fine-tuning from an export."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from synthetic import corpus_and_space, random_model

from maxcosine import storage
from maxcosine.config.params import Params
from maxcosine.errors import InputError
from maxcosine.members.record import Record
from maxcosine.members.start_from import check_start, keys_for

RELEASED = Path(__file__).parents[1] / "export" / "format1" / "model"
CORPUS, SPACE = corpus_and_space()
WEIGHTS = {name: w.detach().float().numpy() for name, w in random_model("plus").named_parameters()}


@pytest.fixture
def export(tmp_path):
    """Two members of `plus`, whose vocabulary is in another order than the corpus's."""
    folder = Path(shutil.copytree(RELEASED, tmp_path / "export"))
    changes = {
        "model": {"model": "plus", "hidden": 6},
        "fusion": {"libraries": ["glove"], "method": "concatenate"},
        "vocabulary": {"words": {"glove": CORPUS.words[::-1]}},
    }
    for name, change in changes.items():
        file = folder / f"{name}.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | change))
    vectors = {"glove.matrix": SPACE.table[::-1], "glove.pretrained": SPACE.table[::-1].any(1)}
    storage.save_arrays(folder / "vectors.safetensors", vectors)
    storage.save_arrays(folder / "weights.safetensors", WEIGHTS)
    return folder


def content(export, variants=("plus",), seeds=(1,), **train):
    """A rate so small that the weights stay where they started."""
    settings = {
        "hidden": 6,
        "epochs": 1,
        "learning_rate": 1e-12,
        "device": "cpu",
        "start_from": export and str(export),
    }
    return {"name": "test", "grid": {"variants": variants, "seeds": seeds}, "train": settings | train}


def test_seeds_take_the_exports_members_in_turn(run_grid, export):
    for folder, member in zip(run_grid("plus", content(export, seeds=[2, 3])), (1, 0), strict=True):
        assert Record.load(folder).start == storage.digest([export / "weights.safetensors"])
        for name, weight in Record.weights(folder).items():
            np.testing.assert_allclose(weight, WEIGHTS[name][member], atol=1e-9)


def test_labels_in_another_order_keep_their_probabilities(run_grid, export):
    turned = replace(CORPUS, labels=("neutral", "entailment", "contradiction"), gold=(CORPUS.gold + 1) % 3)
    (before,), (after,) = (run_grid("plus", content(export), (corpus, SPACE)) for corpus in (CORPUS, turned))
    np.testing.assert_allclose(
        Record.probabilities(after)["dev"], Record.probabilities(before)["dev"][:, [2, 0, 1]], atol=1e-6
    )


@pytest.mark.parametrize("labels", [("yes", "no"), ("a", "b", "c")])
def test_other_labels_get_the_last_layer_that_the_seed_gives(run_grid, export, labels, capsys):
    data = replace(CORPUS, labels=labels, gold=CORPUS.gold % 2), SPACE
    tuned, fresh = (Record.weights(run_grid("plus", content(start), data)[0]) for start in (export, None))
    for name, weight in tuned.items():
        np.testing.assert_allclose(
            weight, fresh[name] if name.startswith("decide") else WEIGHTS[name][0], atol=1e-9
        )
    assert "with a new last layer" in capsys.readouterr().err


def test_another_model_trains_from_its_seed_under_its_old_key_and_says_so(run_grid, export, capsys):
    (beside,), (alone,) = (run_grid("base", content(start, ["base", "plus"])) for start in (export, None))
    assert beside == alone
    assert "base: note: starts from its seeds" in capsys.readouterr().err


def test_the_key_follows_the_exports_weights_and_not_its_place(export, tmp_path):
    moved = shutil.copytree(export, tmp_path / "moved")

    def start(folder):
        return keys_for(Params.parse(content(folder)), "plus", CORPUS, SPACE).start

    assert start(moved) == start(export)
    storage.save_arrays(moved / "weights.safetensors", {name: w[:1] for name, w in WEIGHTS.items()})
    assert start(moved) != start(export)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda export: content(export.parent), "start_from: .* is not an exported model"),
        (lambda export: content(export / "model.json"), "start_from: .* is not an exported model"),
        (lambda export: content(export, ["esim"]), "Add plus to grid.variants"),
        (lambda export: content(export, hidden=8), "6 hidden units, not 8. Set train.hidden"),
        (lambda export: content(export) | {"match": {"single": "word2vec"}}, "reads glove. Set match.single"),
        (lambda export: content(RELEASED, ["biEmb-biWay"], hidden=4), "CCA directions"),
        (lambda export: content(shutil.copytree(export, "data/test/model")), "replaced by this very run"),
    ],
)
def test_an_export_that_does_not_fit_the_params_is_refused_by_the_check(export, change, message, monkeypatch):
    monkeypatch.chdir(export.parent)
    with pytest.raises(InputError, match=message):
        check_start(Params.parse(change(export)))


@pytest.mark.parametrize(
    ("table", "message"), [(SPACE.table[:, :4], "width 5, not 4"), (SPACE.table[:, ::-1], "other vectors")]
)
def test_other_vectors_than_the_exports_are_refused(run_grid, export, table, message):
    with pytest.raises(InputError, match=message):
        run_grid("plus", content(export), (CORPUS, replace(SPACE, table=table.copy())))


def test_weights_of_other_layers_are_refused(run_grid, export):
    storage.save_arrays(export / "weights.safetensors", {n: w for n, w in WEIGHTS.items() if n != "mix.bias"})
    with pytest.raises(InputError, match="other layers"):
        run_grid("plus", content(export))
