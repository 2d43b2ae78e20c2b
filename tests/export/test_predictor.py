import copy
import json
import random
import sys
import tracemalloc
from collections import UserDict
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from maxcosine import Predictor
from maxcosine.errors import InputError
from maxcosine.prediction.folder import Export
from maxcosine.prediction.lexicon import WordTable

WORDS = ["a", "dog", "cat", "runs", "zorp", "horse", "blue", "eats", "puppy", "hen", "quux", "xyzzy"]


def test_a_pair_scores_the_same_alone_and_among_others(model, monkeypatch):
    monkeypatch.setattr("maxcosine.prediction.predictor.CHUNK_TOKENS", 150)
    draw = random.Random(0)
    pairs = [tuple(" ".join(draw.choices(WORDS, k=draw.randint(1, 12))) for _ in "ph") for _ in range(40)]
    predictor = Predictor.load(str(model))
    for pair, together in zip(pairs, predictor.answers(iter(pairs)), strict=True):
        [alone] = predictor.answers([pair])
        assert alone.probabilities == pytest.approx(together.probabilities, abs=1e-6)
        assert (alone.alignment, alone.premise_alignment) == (together.alignment, together.premise_alignment)
        assert alone.label == max(alone.probabilities, key=alone.probabilities.get)


def test_alignments_are_the_highest_cosines_in_the_users_vector_file(experiment):
    paths = experiment(grid={"variants": ["base"], "seeds": [1]})
    lines = (paths.root / "glove.txt").read_text().splitlines()
    vectors = {word: np.array(values, float) for word, *values in map(str.split, lines)}
    vectors["xyzzy"] = (vectors["the"] + vectors["cow"]) / 2  # in no library, so its window's mean

    def best(word, others):
        cosines = {
            o: vectors[word] @ vectors[o] / np.linalg.norm(vectors[word]) / np.linalg.norm(vectors[o])
            for o in others
        }
        return word, max(cosines, key=cosines.get), pytest.approx(max(cosines.values()), abs=1e-6)

    premise, hypothesis = ["a", "puppy", "runs", "."], ["the", "xyzzy", "cow"]
    [found] = Predictor.load(paths.export).predict([("A puppy runs.", "The xyzzy cow")])
    assert found.alignment == [best(word, premise) for word in hypothesis]
    assert found.premise_alignment == [best(word, hypothesis) for word in premise]


def test_a_prediction_touches_only_the_words_that_it_uses(model):
    export, extra = Export.load(model), 100_000
    libraries = {
        name: WordTable(
            library.rows | {f"word{n}": len(library.rows) + n for n in range(extra)},
            np.pad(library.matrix, [(0, extra), (0, 0)], constant_values=1),
            np.pad(library.pretrained, (0, extra), constant_values=True),
        )
        for name, library in export.lexicon.libraries.items()
    }
    predictor = Predictor(replace(export, lexicon=replace(export.lexicon, libraries=libraries)))
    pair = [("a word99999 runs", "xyzzy dog")]
    predictor.predict(pair)
    tracemalloc.start()
    predictor.predict(pair)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < extra  # less than a byte a word


def test_no_pairs_give_no_predictions(model):
    assert Predictor.load(model).predict([]) == []


def test_the_longest_sentences_are_scored(model):
    [found] = Predictor.load(model).predict([("dog " * 1000, "cat " * 1000)])
    assert sum(found.probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (("ab", "cd"), r"pairs\[0\] must be \(premise, hypothesis\)"),
        ([("a", "b"), ("a", "b", "entailment")], r"pairs\[1\] must be"),
        ({"premise": "a", "hypothesis": "b"}, "must be a list of pairs"),
        ([{"left": "a", "right": "b"}], "one column hypothesis, and have.*'left', 'right'"),
        (pd.DataFrame([["a", "b", "c"]], columns=["premise", "premise", "hypothesis"]), "one column premise"),
    ],
)
def test_what_is_no_list_of_pairs_is_named(model, pairs, message):
    with pytest.raises(InputError, match=message):
        Predictor.load(model).predict(pairs)


@pytest.mark.parametrize(
    "names", [("premise", "hypothesis"), ("Sentence1", "sentence2"), ("evidence", "claim")]
)
def test_frames_and_dicts_are_read_by_the_column_names_of_files(model, names):
    predictor, pairs = (
        Predictor.load(model),
        [("a dog runs", "a cat"), ("the man", "a dog 3"), ("a cat", "3")],
    )
    dicts = [
        {"id": n, names[1]: hypothesis, names[0]: premise} for n, (premise, hypothesis) in enumerate(pairs)
    ]
    dicts[2][names[1]] = 3
    for given in dicts, map(UserDict, dicts), pd.DataFrame(dicts, index=[7, 7, 2]):
        assert predictor.predict(given) == predictor.predict(pairs)


@pytest.mark.parametrize(
    ("cell", "problem"),
    [
        *((cell, "is empty") for cell in (" ", None, float("nan"), np.float32("nan"), pd.NA, pd.NaT)),
        (["a"], "is not text"),
        (b"a", "is not text"),
        pytest.param("dog " * 1001, "has more than 1,000 tokens", id="long"),
    ],
)
def test_a_bad_cell_gives_its_pair_an_error_and_stops_no_other(model, cell, problem):
    predictor, pairs = Predictor.load(model), [("a dog", cell), ("a dog", "a cat")]
    for given in pairs, pd.DataFrame(pairs, columns=["premise", "hypothesis"], dtype=object):
        bad, good = predictor.predict(given)
        assert (bad.label, bad.error) == (None, f"the hypothesis {problem}")
        assert [good] == predictor.predict(pairs[1:])


def test_a_prediction_becomes_json_values(model):
    good, bad = Predictor.load(model).predict([{"premise": "a dog", "hypothesis": "a cat"}, {"premise": "a"}])
    records = [good.to_dict(), bad.to_dict()]
    assert json.loads(json.dumps(records, allow_nan=False)) == records
    assert records[0]["alignment"][0] == {"word": "a", "match": "a", "cosine": pytest.approx(1)}
    assert (records[0]["label"], records[0]["evidence"]) == (good.label, [])
    assert (records[1]["probabilities"], records[1]["error"]) == (None, "the hypothesis is empty")


def test_unknown_words_are_named_once_and_in_order(gathered):
    predictor = Predictor(gathered("biEmb")[1])  # "hen" is in one library, and "zorp" in train alone
    known, unknown = predictor.predict([("a hen", "the zorp"), ("Xyzzy dog quux", "a plugh xyzzy")])
    assert (known.unknown_words, unknown.unknown_words) == ([], ["xyzzy", "quux", "plugh"])


@pytest.mark.parametrize("sentence", ["狗在跑.", "xyzzy plugh", ".", "1999"])
def test_a_sentence_with_no_known_word_gets_no_label_and_spoils_no_other_pair(model, sentence):
    predictor, pair = Predictor.load(model), ("a xyzzy", "a cat")
    blind, seeing = predictor.predict([("a dog", sentence), pair])
    assert (blind.label, blind.probabilities, blind.alignment) == (None, {}, [])
    assert blind.error == "the model knows no word in the hypothesis"
    assert (seeing.label, seeing.error) == (predictor.predict([pair])[0].label, None)


@pytest.mark.parametrize(("name", "shown"), [("base", "dog"), ("esim", "dog"), ("plus", "xyzzy")])
def test_a_word_that_loses_a_tie_is_shown_as_its_own_match_if_the_model_cannot_tell(gathered, name, shown):
    # The unknown word takes the vector of its one neighbour, and comes first.
    [found] = Predictor(gathered(name)[1]).predict([("xyzzy dog", "dog")])
    assert found.alignment == [("dog", shown, pytest.approx(1))]


def test_a_word_with_a_zero_vector_is_shown_with_the_match_that_the_model_reads(gathered):
    [found] = Predictor(gathered("base")[1]).answers([("dog k l m n o xyzzy", "xyzzy")])
    assert found.alignment == [("xyzzy", "dog", 0)]


def test_torch_is_needed_only_without_a_graph(gathered, model, tmp_path, monkeypatch):
    gathered("plus-learned")[1].save(tmp_path / "light", "card")
    monkeypatch.delitem(sys.modules, "maxcosine.export.torch_network")
    monkeypatch.setitem(sys.modules, "torch", None)
    assert Predictor.load(tmp_path / "light").predict([("a dog", "a cat")])
    with pytest.raises(InputError, match=r"needs torch\. That takes the full install"):
        Predictor.load(model)


def test_a_predictor_can_be_copied_as_a_pool_of_workers_copies_it(gathered):
    predictor, pair = Predictor(gathered("base")[1]), [("a dog", "a cat")]
    assert copy.deepcopy(predictor).predict(pair) == predictor.predict(pair)
