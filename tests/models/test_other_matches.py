"""`random-match` and `soft-match` against `base`, given the match that each should read."""

from dataclasses import replace

import numpy as np
import torch
from scipy.stats import chisquare
from synthetic import corpus_and_space, random_model, whole_batch

from maxcosine.training.batches import PairTensors
from maxcosine.training.inference import probabilities

CORPUS, SPACE = corpus_and_space()
PAIRS = PairTensors.of(CORPUS, SPACE, dtype=torch.float64)


def base_reading(words, matches):
    """The probabilities of `base` for one hypothesis, whose words are paired with these vectors."""
    count = len(words)
    offsets, table = torch.tensor([0, count, 2 * count]), torch.tensor(np.array([*matches, *words]))
    rows = torch.arange(2 * count)
    pair = PairTensors(table, rows, rows, rows % count, offsets, torch.zeros(1))
    return probabilities(random_model("base"), pair, range(1))[:, 0]


def sentences(pair):
    return (PAIRS.table.numpy()[CORPUS.tokens[CORPUS.span(2 * pair + side)]] for side in (0, 1))


def test_a_soft_match_is_the_mean_of_the_premise_weighted_by_positive_cosines():
    found = probabilities(random_model("soft-match"), PAIRS, range(12))
    for pair in range(12):
        premise, hypothesis = sentences(pair)
        means = []
        for y in hypothesis:
            weights = [max(x @ y / np.linalg.norm(x) / np.linalg.norm(y), 0) for x in premise]
            means.append(np.average(premise, 0, weights) if any(weights) else np.zeros_like(y))
        np.testing.assert_allclose(found[:, pair], base_reading(hypothesis, means), atol=1e-6)


def test_a_random_match_is_read_as_base_reads_its_own():
    model, batch = random_model("random-match"), whole_batch(PAIRS, 12, padding=2)
    found, matched = probabilities(model, PAIRS, range(12)), batch.table[model._match(batch)[1][0]].numpy()
    for pair in range(12):
        _, hypothesis = sentences(pair)
        expected = base_reading(hypothesis, matched[: len(hypothesis), pair])
        np.testing.assert_allclose(found[:, pair], expected, atol=1e-6)


def test_a_random_match_follows_from_the_pairs_words_however_they_are_numbered():
    order = np.random.default_rng(0).permutation(len(CORPUS.words))
    corpus = replace(
        CORPUS, words=[CORPUS.words[row] for row in order], tokens=order.argsort()[CORPUS.tokens]
    )
    renumbered = PairTensors.of(corpus, replace(SPACE, table=SPACE.table[order]), dtype=torch.float64)
    model = random_model("random-match")
    expected = probabilities(model, PAIRS, range(40))[:, 7:9]
    np.testing.assert_allclose(probabilities(model, renumbered, range(7, 9)), expected, atol=1e-6)


def test_a_random_match_falls_evenly_on_the_premise():
    count, rows = 2000, torch.arange(2000 * 8)
    offsets = torch.tensor([0, *[5, 3] * count]).cumsum(0)
    pairs = PairTensors(torch.zeros(len(rows), 1), rows, rows, rows * 0, offsets, torch.zeros(count))
    batch = whole_batch(pairs, count, members=1, padding=2)
    positions = batch.identities[random_model("random-match")._match(batch)[1][0, :3]] % 8
    counts = np.bincount((5 * positions[0] + positions[1]).numpy())
    assert positions.max() == 4 and len(counts) == 25 and chisquare(counts).pvalue > 0.001
