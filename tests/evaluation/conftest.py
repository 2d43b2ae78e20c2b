import numpy as np
import pytest
from made_up import record, results_of
from scipy.special import softmax

from maxcosine.evaluation.scores import Scores


def simulate(random, cells, pairs=900, luck=0.0):
    """Scores of a grid on a fresh test set of three pairs per premise, with fresh seeds.

    `cells` maps (model, dropout) to (skill, noise, seeds). The logits hold what all models find hard,
    each model's own quirks per premise, and each member's `noise`, which an ensemble averages away.
    A member's skill varies by `luck`, half of which its seed shares with the other cells.
    """
    gold, groups = random.integers(3, size=pairs), np.arange(pairs) // 3
    truth, hard = np.eye(3)[gold], random.normal(size=(pairs, 3))
    seed_luck = random.normal(size=10)
    quirks = {model: 0.3 * random.normal(size=(pairs // 3, 1))[groups] for model, _ in cells}
    members = []
    for (model, dropout), (skill, noise, seeds) in cells.items():
        for seed in range(seeds):
            own = skill + luck * (seed_luck[seed] + random.normal()) / 2**0.5
            logits = (own + quirks[model]) * truth + hard + noise * random.normal(size=(pairs, 3))
            members.append((record(model, dropout, seed), dict.fromkeys(("dev", "test"), softmax(logits, 1))))
    results = results_of({"dev": gold, "test": gold}, members, "probabilities")
    return Scores(results, "test", groups)


@pytest.fixture(name="simulate")
def simulate_fixture():
    return simulate


@pytest.fixture(name="record")
def record_fixture():
    return record


@pytest.fixture
def answering():
    """Results from {(model, dropout): (members, pairs) of 1 for a right answer}, on dev and on test."""

    def build(test, dev=None):
        def predictions(right):
            return np.eye(3)[1 - np.asarray(right, int)]

        members = [
            (record(*cell, seed), {"dev": predictions((dev or test)[cell][seed]), "test": predictions(right)})
            for cell, rows in test.items()
            for seed, right in enumerate(rows)
        ]
        gold = {split: np.zeros(len(rows), np.int64) for split, rows in members[0][1].items()}
        return results_of(gold, members, "probabilities")

    return build
