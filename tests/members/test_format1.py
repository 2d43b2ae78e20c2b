"""What users stored must keep opening. If these fail, change the code and never the files in format1/."""

from pathlib import Path

import numpy as np
import pytest
import torch

from maxcosine import storage
from maxcosine.config.grid import Member
from maxcosine.members.record import Record
from maxcosine.members.weights import load_stack
from maxcosine.training.batches import PairTensors
from maxcosine.training.inference import probabilities

FOLDER = Path(__file__).with_name("format1")
STORED = storage.load_arrays(FOLDER / "models.safetensors")


def under(prefix):
    return {name.removeprefix(prefix): array for name, array in STORED.items() if name.startswith(prefix)}


def predict(model, hidden, weights):
    pairs = {name: torch.tensor(array) for name, array in under("pairs/").items()}
    pairs = PairTensors(**pairs, identities=torch.arange(len(pairs["table"])))
    stack = load_stack(model, pairs.table.shape[1], hidden, 3, [weights])
    return probabilities(stack, pairs, range(len(pairs.gold)))[0]


@pytest.mark.parametrize("model", sorted(under("probabilities/")))
def test_stored_weights_of_every_model_give_the_answers_that_they_gave(model):
    predicted = predict(model, 4, under(f"weights/{model}/"))
    np.testing.assert_allclose(predicted, STORED[f"probabilities/{model}"], atol=1e-5)


def test_a_stored_run_opens_whole():
    folder = FOLDER / "run"
    run = Record.load(folder)
    assert (run.model, run.member, len(run.history)) == ("plus", Member(0.1, 1), 2)
    predicted = predict(run.model, run.settings.hidden, Record.weights(folder))
    np.testing.assert_allclose(predicted, Record.probabilities(folder)["test"], atol=1e-5)
