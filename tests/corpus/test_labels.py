import pytest

from maxcosine.corpus.labels import PAPER_ORDER, gold_numbers, is_binary, usual_names
from maxcosine.corpus.tokenised import NOT_ENTAILMENT as NOT
from maxcosine.errors import InputError


def numbers(found, labels, binary=None):
    places = dict.fromkeys(found, "a.csv, line 2")
    return list(gold_numbers(places, labels, is_binary(places, labels, binary)).values())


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
        (["supports", "refutes", "not enough info"], PAPER_ORDER, None, [0, 1, 2]),
        (["nei", "refuted"], PAPER_ORDER, None, [2, 1]),
        (
            ["entailment", "neutral", "contradiction"],
            ("not enough info", "refutes", "supports"),
            None,
            [2, 0, 1],
        ),
        (["entails", "neutral"], PAPER_ORDER, None, [0, NOT]),
        (["entailment", "neutral"], PAPER_ORDER, False, [0, 2]),
        (["entailment", "neutral"], ("entailment", "non-entailment"), None, [0, NOT]),
        (["entails", "neutral"], ("entailment", "neutral"), None, [0, 1]),
        (["neutral"], PAPER_ORDER, True, [NOT]),
        (["neutral"], PAPER_ORDER, False, [2]),
        (["neutral"], ("entailment", "neutral"), None, [1]),
        (["neutral"], ("entailment", "non-entailment"), None, [NOT]),
        (["entailment", "contradiction"], PAPER_ORDER, None, [0, 1]),
    ],
)
def test_a_sets_labels_become_a_models_numbers(found, labels, binary, expected):
    assert numbers(found, labels, binary) == expected


@pytest.mark.parametrize(
    ("found", "labels", "binary", "message"),
    [
        (["n", "y"], PAPER_ORDER, False, "line 2: the model has no label 'y'.*--labels 'y=NAME'"),
        (["supports", "refutes", "disputed"], PAPER_ORDER, None, "--labels 'disputed=NAME'"),
        (["entailment", "neutral"], PAPER_ORDER, None, "line 2: the only labels.*--binary.*--no-binary"),
        (["entails", "neutral"], ("neutral", "contradicts", "entails"), None, "the only labels"),
        (["neutral"], PAPER_ORDER, None, "line 2: the only labels.*--binary.*--no-binary"),
        (["neutral"], ("n", "y"), False, "no label 'neutral'"),
        (["entailment", "maybe"], PAPER_ORDER, True, "no label 'maybe'"),
        (["neutral"], ("entailment", "non-entailment"), False, "--binary"),
        (["no"], ("no", "yes"), True, "needs the label entailment"),
    ],
)
def test_a_label_that_the_model_lacks_is_refused(found, labels, binary, message):
    with pytest.raises(InputError, match=message):
        numbers(found, labels, binary)


def test_fevers_words_keep_their_spelling_in_another_task():
    assert list(usual_names(["supports", "attacks"]).values()) == ["supports", "attacks"]
