import random

import pytest

from maxcosine.corpus.pairs import LabelledPairs, PairRow
from maxcosine.errors import InputError
from maxcosine.tuning.task import Task

THREE = ("entailment", "contradiction", "neutral")


def pairs(count, labels=THREE, premises=None, start=0):
    rows = [
        PairRow(n, f"Premise {n % (premises or 10**9)}.", f"Hypothesis {n}.", labels[n % len(labels)])
        for n in range(start, start + count)
    ]
    return LabelledPairs(rows, first_seen=dict.fromkeys(labels, "a.csv, line 2"))


def sizes(task):
    return [len(rows) for rows in task.splits.values()]


@pytest.mark.parametrize("seed", range(20))
def test_every_pair_goes_to_one_split_with_all_of_its_premise(seed):
    draw = random.Random(seed)
    given = pairs(draw.randint(50, 400), premises=draw.randint(10, 100))
    given.rows = [row._replace(premise=draw.choice([str.upper, str])(row.premise)) for row in given.rows]
    task = Task.of({"train": given}, THREE, None)
    assert sorted(row for rows in task.splits.values() for row in rows) == given.rows
    train, dev, test = ({row.premise.lower() for row in rows} for rows in task.splits.values())
    assert train and dev and test and len(train | dev | test) == len(train) + len(dev) + len(test)


@pytest.mark.parametrize(("count", "expected"), [(300, [210, 30, 60]), (12_000, [9000, 1000, 2000])])
def test_a_share_is_held_out_up_to_a_limit(count, expected):
    assert sizes(Task.of({"train": pairs(count)}, THREE, None)) == pytest.approx(expected, abs=1)


def test_a_corpus_keeps_its_splits_without_the_pairs_whose_premise_came_earlier():
    read = {"train": pairs(50), "dev": pairs(20, start=45), "test": pairs(20, start=62)}
    task = Task.of(read, THREE, None)
    assert (sizes(task), task.overlapping) == ([50, 15, 17], 8)
    with pytest.raises(InputError, match="Every pair of test shares a sentence"):
        Task.of(read | {"test": pairs(20)}, THREE, None)


@pytest.mark.parametrize(
    ("found", "binary", "labels", "from_old"),
    [
        (("e", "c", "n"), None, THREE, THREE),
        (("entailment", "contradiction"), None, THREE, THREE),
        (("entailment", "neutral"), False, THREE, THREE),
        (("entails", "neutral"), None, ("entailment", "non-entailment"), None),
        (("entailment", "not_entailment"), None, ("entailment", "non-entailment"), None),
        (THREE, True, ("entailment", "non-entailment"), None),
        (("yes", "no"), None, ("no", "yes"), ()),
    ],
)
def test_the_model_keeps_its_labels_if_they_cover_the_files(found, binary, labels, from_old):
    task = Task.of({"train": pairs(60, found)}, THREE, binary)
    merged = "entailment", "non-entailment", "non-entailment"
    assert task.labels == labels
    assert tuple(task.from_old.values()) == (merged if from_old is None else from_old)
    first = {row.label for rows in task.splits.values() for row in rows if row.line % len(found) == 0}
    assert first == {"yes" if "yes" in found else "entailment"}


def test_taught_pairs_stay_in_train_with_their_probabilities_under_the_new_labels():
    given, soft = pairs(100), {"entailment": 0.5, "contradiction": 0.125, "neutral": 0.375}
    given.rows[60:] = [row._replace(label="entailment", soft=soft) for row in given.rows[60:]]
    task = Task.of({"train": given}, THREE, True)
    taught = [row.soft for row in task.splits["train"] if row.soft]
    assert taught == [{"entailment": 0.5, "non-entailment": 0.5}] * 40


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (pairs(49), "Too few pairs: 49 can be used, and fine-tuning needs at least 50"),
        (pairs(60, premises=2), "Too few different premises"),
        (pairs(60, ["contradiction"]), "needs two or more"),
        (pairs(60, ["entailment", "neutral"]), "give --binary"),
    ],
)
def test_pairs_that_cannot_train_and_test_a_model_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        Task.of({"train": given}, THREE, None)
