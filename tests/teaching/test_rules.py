import random

import pytest

from maxcosine.corpus.pairs import PairRow
from maxcosine.teaching.rules import Rules

NOUNS = "We saw the lorry, the cyclist, a fence and the goat."


def made(kind, premise, hypothesis=None, label=None, other=NOUNS):
    """Every hypothesis that the rule makes of this pair, by the labels that it can have."""
    row = PairRow(1, premise, hypothesis or premise, label)
    rules, found = Rules([row, PairRow(2, other, other)], random.Random(0)), {}
    for _ in range(400):
        if pair := getattr(rules, kind)(row):
            found.setdefault(" or ".join(pair.possible), set()).add(pair.hypothesis)
    return found


@pytest.mark.parametrize(
    ("sentence", "same", "some_contrary"),
    [
        ("It has 4 wheels.", "It has four wheels.", {"It has 40 wheels.", "It has 7 wheels."}),
        ("It took six days.", "It took 6 days.", {"It took six weeks.", "It took two days."}),
        ("It cost $1,250.", "It cost $1250.", {"It cost £1,250.", "It cost $2,150."}),
        ("Rents fell 30%.", "Rents fell 30 percent.", {"Rents fell 80%."}),
    ],
)
def test_another_quantity_contradicts_and_another_spelling_does_not(sentence, same, some_contrary):
    found = made("number", sentence)
    assert found["entailment"] == {same} and some_contrary <= found["contradiction"]
    assert found["contradiction"].isdisjoint({sentence, same, "Rents fell 03%."})


@pytest.mark.parametrize(
    "sentence", ["It has over 4 wheels.", "It hasn't 4 wheels.", "Take the A4.", "No number."]
)
def test_a_number_that_states_no_exact_quantity_is_left(sentence):
    assert made("number", sentence) == {}


def test_only_a_pair_labelled_entailment_keeps_its_premise_and_only_its_shared_numbers_change():
    pair = "Built in 1850, it has 3 towers.", "It dates from 1850 and has 2 ends."
    assert all(each.endswith("2 ends.") for each in made("number", *pair, "entailment")["contradiction"])
    assert any(each.startswith("Built") for each in made("number", *pair, "neutral")["contradiction"])


@pytest.mark.parametrize(
    ("sentence", "exchanged"),
    [
        ("The red lorry overtook the cyclist.", "The cyclist overtook the red lorry."),
        ("New Zealand beat Fiji twice.", "Fiji beat New Zealand twice."),
        ("The goat swam to Crete.", "Crete swam to the goat."),
    ],
)
def test_whole_names_and_phrases_change_places(sentence, exchanged):
    assert made("roles", sentence) == {"contradiction or neutral": {exchanged}, "entailment": {sentence}}


def test_an_exchange_that_changes_nothing_is_entailed_or_not_made():
    assert made("roles", "Peru and Chile export fish.") == {"entailment": {"Chile and Peru export fish."}}
    assert made("roles", "We saw Peru and Chile slept.") == {}
    assert made("roles", "Peru trades with Chile.") == made("roles", "Lima is Ciudad Reyes.") == {}


def test_a_phrase_of_another_sentence_is_neutral():
    found = made("roles", "Peru exports fish.", other="Chile has mines.")
    assert found == {"neutral": {"Chile exports fish."}, "entailment": {"Peru exports fish."}}


def test_an_unrelated_hypothesis_never_comes_from_the_same_premise():
    assert made("unrelated", "Rain fell.", "It is wet.") == {"neutral": {NOUNS}}
