from dataclasses import replace

import numpy as np
import pytest
import torch
from synthetic import corpus_and_space, random_model, whole_batch

from maxcosine.training.batches import LONG_PAIR, PairTensors, epoch_batches, in_parts, length_buckets
from maxcosine.training.cuda import round_up


def epoch(count, size, keys=(1, 2), number=1):
    lengths = np.random.default_rng(count).negative_binomial(5, [0.28, 0.4], (count, 2)) + 1
    buckets = torch.from_numpy(length_buckets(lengths, size))
    return lengths, list(epoch_batches(torch.from_numpy(lengths), buckets, torch.tensor(keys), number, size))


@pytest.mark.parametrize(("count", "size"), [(1, 8), (5, 8), (8, 8), (9, 8), (1000, 16), (257, 1)])
def test_an_epoch_holds_every_pair_in_full_batches_whose_shape_fits(count, size):
    lengths, batches = epoch(count, size)
    assert len(batches) == -(-count // size)
    for member in range(2):
        assert {int(pair) for pairs, _ in batches for pair in pairs[member]} == set(range(count))
    for pairs, shape in batches:
        assert len(pairs[0].unique()) == min(size, count)
        assert shape == tuple(lengths[pairs.flatten().numpy()].max(0))


def test_a_members_batches_follow_from_its_own_key_and_the_epoch():
    def order(keys, member, number=1):
        return [pairs[member].tolist() for pairs, _ in epoch(500, 16, keys, number)[1]]

    assert order((7,), 0) == order((3, 7), 1)
    for other in order((3,), 0), order((7,), 0, number=2):
        assert not {frozenset(batch) for batch in other} & {frozenset(batch) for batch in order((7,), 0)}


def test_buckets_leave_little_padding():
    lengths, batches = epoch(50_000, 32)
    assert sum(32 * sum(shape) for _, shape in batches) < 1.1 * lengths.sum()


@pytest.mark.parametrize("long", [1, 3, 32])
def test_the_parts_of_a_batch_hold_each_pair_once_and_no_long_pair_pads_the_short_ones(long):
    lengths = torch.from_numpy(np.random.default_rng(long).integers(10, 15, (64, 2)))
    lengths[:long, 0] = lengths[-long:, 0] = 900
    pairs = torch.arange(64).view(2, 32)
    parts = list(in_parts(pairs, lengths))
    assert torch.equal(torch.cat([part for part, _ in parts], 1).sort().values, pairs)
    assert all(shape == tuple(lengths[part].amax((0, 1)).tolist()) for part, shape in parts)
    padded = [part.shape[1] * sum(shape) for part, shape in parts]
    assert max(padded) <= 32 * LONG_PAIR and 2 * sum(padded) < 1.2 * lengths.sum()


def test_graph_shapes_are_few_and_hold_their_sentences():
    assert all(length <= round_up(length) <= 1.25 * length for length in range(1001))
    assert len({round_up(length) for length in range(1, 83)}) == 22


def test_a_batch_has_a_table_of_just_its_words_in_which_one_word_has_one_row():
    whole = PairTensors.of(*corpus_and_space())
    pairs, steps = torch.tensor([[3, 50]]), (7, 5)
    batch = whole.batch(pairs, steps)
    used = set()
    for own, side in zip((batch.premise, batch.hypothesis), whole.sides(pairs, steps), strict=True):
        for rows, words in (own.words, side.words), (own.matched, side.matched):
            assert torch.equal(batch.table[rows], whole.table[words]) and torch.equal(
                batch.identities[rows], whole.identities[words]
            )
            used.update(whole.identities[words].flatten().tolist())
    assert set(batch.identities.tolist()) == used and len(batch.table) == 2 * sum(steps)
    own_rows = torch.cat([batch.premise.words.flatten(), batch.hypothesis.matched.flatten()])
    assert len(own_rows.unique()) == len(batch.identities[own_rows].unique())


@pytest.mark.parametrize("model", ["plus", "plus-learned"])
def test_the_cue_for_the_same_word_follows_identity_when_every_token_has_a_row_of_its_own(model):
    by_word, network = PairTensors.of(*corpus_and_space()), random_model(model, dtype=torch.float32)
    rows = torch.arange(len(by_word.tokens))
    by_token = replace(by_word, table=by_word.table[by_word.tokens], identities=by_word.tokens, tokens=rows)
    expected, found, blind = (
        network(whole_batch(pairs, 20)) for pairs in (by_word, by_token, replace(by_token, identities=rows))
    )
    assert torch.allclose(found, expected, atol=1e-5) and not torch.allclose(blind, expected, atol=1e-2)
