"""What a member's key covers, and what it leaves out."""

from dataclasses import replace

import numpy as np
import pytest
from synthetic import corpus_and_space

from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams
from maxcosine.members.key import Keys, data_digest

CORPUS, SPACE = corpus_and_space()


def key(**settings):
    return Keys("base", TrainParams(**settings), "data", "code").of(Member(0.1, 1))


def test_when_to_stop_and_where_to_run_are_not_in_the_key_unless_they_shape_the_rate():
    assert key() == key(epochs=3, patience=1, device="cpu", threads=4)
    assert key(schedule="linear") == key(schedule="linear", patience=1) != key(schedule="linear", epochs=3)
    assert len({key(), key(hidden=3), key(decay=0.9), key(revision=1), key(precision="bfloat16")}) == 5


@pytest.mark.parametrize(("split", "counts"), [("train", True), ("dev", True), ("test", False)])
def test_the_data_digest_covers_the_words_matches_and_labels_of_train_and_dev_alone(split, counts):
    pair = CORPUS.splits[split][-1]
    token = CORPUS.offsets[2 * pair + 2] - 1

    def changed(array, at):
        return np.where(np.arange(len(array)) == at, array % 2 + 1, array).astype(array.dtype)

    for corpus, space in [
        (replace(CORPUS, tokens=changed(CORPUS.tokens, token)), SPACE),
        (replace(CORPUS, gold=changed(CORPUS.gold, pair)), SPACE),
        (CORPUS, replace(SPACE, matches=changed(SPACE.matches, token))),
    ]:
        assert (data_digest(corpus, space) != data_digest(CORPUS, SPACE)) == counts


def test_the_data_digest_covers_the_vectors_that_are_read_but_not_further_rows():
    longer = np.concatenate([SPACE.table, SPACE.table[1:3]])
    assert data_digest(CORPUS, replace(SPACE, table=longer)) == data_digest(CORPUS, SPACE)
    assert data_digest(CORPUS, replace(SPACE, table=2 * SPACE.table)) != data_digest(CORPUS, SPACE)
