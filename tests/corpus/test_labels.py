import pytest

from maxcosine.corpus.labels import PAPER_ORDER, gold_numbers, seems_binary
from maxcosine.corpus.tokenised import NOT_ENTAILMENT as NOT
from maxcosine.errors import InputError


def numbers(found, labels, binary=False):
    return list(gold_numbers(dict.fromkeys(found, "a.csv, line 2"), labels, binary).values())


@pytest.mark.parametrize(
    ("found", "labels", "binary", "expected"),
    [
        (["n", "e", "c"], PAPER_ORDER, False, [2, 0, 1]),
        (["entails", "contradictory"], PAPER_ORDER, False, [0, 1]),
        (["entailment", "neutral"], ("c", "e", "n"), False, [1, 2]),
        (
            ["non-entailment", "not entailment", "not_entails", "entails"],
            PAPER_ORDER,
            False,
            [NOT, NOT, NOT, 0],
        ),
        (["entails", "neutral"], PAPER_ORDER, True, [0, NOT]),
        (["entailment", "not_entailment"], ("c", "e", "n"), False, [1, NOT]),
        (["non-entailment", "e"], ("entailment", "not_entailment"), False, [1, 0]),
        (["e", "n", "c"], ("entailment", "not_entailment"), True, [0, NOT, NOT]),
        (["n"], ("n", "y"), False, [0]),
    ],
)
def test_a_sets_labels_become_a_models_numbers(found, labels, binary, expected):
    assert numbers(found, labels, binary) == expected


@pytest.mark.parametrize(
    ("found", "labels", "binary", "message"),
    [
        (["n", "y"], PAPER_ORDER, False, "line 2: the model has no label 'n'.*--labels"),
        (["neutral"], ("n", "y"), False, "no label 'neutral'"),
        (["entailment", "maybe"], PAPER_ORDER, True, "no label 'maybe'"),
        (["neutral"], ("entailment", "non-entailment"), False, "--binary"),
        (["no"], ("no", "yes"), True, "needs the label entailment"),
    ],
)
def test_a_label_that_the_model_lacks_is_refused(found, labels, binary, message):
    with pytest.raises(InputError, match=message):
        numbers(found, labels, binary)


def test_a_set_seems_binary_if_it_lacks_one_of_three_labels():
    assert seems_binary(["entails", "neutral"], PAPER_ORDER)
    assert not seems_binary(["e", "n", "c"], PAPER_ORDER)
    assert not seems_binary(["entailment", "neutral"], ("entailment", "neutral"))
