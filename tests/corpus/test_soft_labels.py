import json
import random

import numpy as np
import pandas as pd
import pytest

from maxcosine.config.params import CorpusParams, Params
from maxcosine.corpus.preparation import prepare
from maxcosine.corpus.summary import Summary, Taught
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.members.key import data_digest
from maxcosine.sources.downloaded import File
from maxcosine.vectors.space import Space

LABELS = ("entailment", "contradiction", "neutral")
GOLD = [(f"Premise {p}.", f"Guess {p} of {h}.", label) for p in range(40) for h, label in enumerate(LABELS)]
SOFT = {"p_neutral": 0.25, "p_entailment": 0.125, "p_contradiction": 0.625}
HEADER = "premise,hypothesis,p_entailment,p_contradiction,p_neutral\n"


def taught(*pairs, **columns):
    rows = ({"premise": premise, "hypothesis": hypothesis} | SOFT | columns for premise, hypothesis in pairs)
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def prepared(write):
    def prepared(files, sets=None, **params):
        own, others = (
            {role: File(write(f"{role}.txt", content), role, "digest") for role, content in group.items()}
            for group in (files, sets or {})
        )
        sources = dict.fromkeys(others, "a")
        return prepare(own, others, Params("a", evaluation_sets=sources, corpus=CorpusParams(**params)))

    return prepared


def test_train_aims_at_the_probabilities_by_their_names_and_at_a_gold_label_with_certainty(
    prepared, tmp_path
):
    result = prepared({"train": GOLD, "train-2": taught(("A", "B"), teacher="some/model")})
    result.save(tmp_path)
    corpus = Corpus.load(tmp_path)
    last = corpus.splits["train"][-1]
    assert corpus.labels == LABELS and corpus.soft[last].tolist() == [0.125, 0.625, 0.25]
    assert np.array_equal(corpus.soft[:last], np.eye(3)[corpus.gold[:last]])
    assert not corpus.soft[last + 1 :].any()
    assert Summary.load(tmp_path).taught == Taught(1, ["some/model"], 0)
    assert "1 of the train pairs are model-labelled, by some/model" in result.summary.describe()


def test_without_soft_labels_nothing_of_them_is_stored(prepared, tmp_path):
    prepared({"train": GOLD}).save(tmp_path)
    assert Corpus.load(tmp_path).soft is None
    assert Summary.load(tmp_path).taught is None


def test_taught_pairs_do_not_change_what_is_cut_from_train(prepared):
    alone = prepared({"corpus": GOLD})
    both = prepared({"train": taught(*((f"New {n}", "H") for n in range(500))), "train-2": GOLD})
    for split in "dev", "test":
        assert both.corpus.digest(split) == alone.corpus.digest(split)
    assert both.summary.taught.pairs == 500


@pytest.mark.parametrize("seed", range(3))
def test_no_sentence_of_a_scored_split_is_in_a_taught_pair_however_it_is_typed(prepared, seed):
    draw, sets = random.Random(seed), {"extra": [(f"Far {n}.", f"Away {n}.", "c") for n in range(20)]}
    sentences = [sentence for pair in GOLD + sets["extra"] for sentence in pair[:2]]
    pairs = [draw.sample(sentences, 2) for _ in range(200)]
    typed = [(p.upper().rstrip("."), h.replace(" ", "  ").replace(".", " !")) for p, h in pairs]
    result = prepared({"train": GOLD, "train-2": taught(*typed)}, sets, seed=seed)
    scored = {text for name in ("dev", "test", "extra") for row in result.splits[name] for text in row[1:3]}
    clean = [own for own, pair in zip(typed, pairs, strict=True) if scored.isdisjoint(pair)]
    assert [row[1:3] for row in result.splits["train"] if row.soft] == clean
    assert 0 < result.summary.taught.left_out == 200 - len(clean)


def test_dev_test_and_evaluation_sets_are_read_by_their_gold_labels_alone(prepared):
    labelled, unlabelled = taught(("A", "B"), label="entailment", teacher="t"), taught(("A", "B"))
    result = prepared({"train": GOLD, "dev": labelled, "test": labelled}, {"extra": labelled})
    assert result.corpus.gold[-3:].tolist() == [0, 0, 0] and result.corpus.soft is None
    for files, sets in ({"dev": unlabelled}, {}), ({"test": unlabelled}, {}), ({}, {"extra": unlabelled}):
        with pytest.raises(InputError, match="has no label column"):
            prepared({"train": GOLD} | files, sets)


@pytest.mark.parametrize(
    "columns",
    [
        SOFT | {"input_label": lambda table: table["label"], "label": "neutral", "unknown_words": ""},
        SOFT | {"model": "base", "prediction": "neutral"},
        {"p_id": 7, "p_length": 3},
        {"p_entailment": 0.5},
    ],
)
def test_predictions_and_other_p_columns_leave_a_labelled_file_as_it_was(prepared, columns):
    table = pd.DataFrame(GOLD, columns=["premise", "hypothesis", "label"]).assign(**columns)
    found, expected = prepared({"corpus": table.to_csv(index=False)}), prepared({"corpus": GOLD})
    assert found.corpus.soft is None and found.corpus.digest("train") == expected.corpus.digest("train")


def test_a_row_has_its_probabilities_if_they_are_filled_and_else_its_gold_label(prepared):
    file = "Premise;Hypothesis;Label;P_Entails;p contradiction;p_neutral;Teacher\n"
    file += "'-5 is cold;B;neutral;0,5;0,25;0,25\nC;D;neutral;;;\nE;F;;1;0;0\nG;H;;NA;NA;NA\n"
    result = prepared({"train": file, "dev": GOLD, "test": GOLD})
    assert result.corpus.soft[:3].tolist() == [[0.5, 0.25, 0.25], [0, 0, 1], [1, 0, 0]]
    assert [row.premise for row in result.splits["train"]] == ["-5 is cold", "C", "E"]


def test_other_probabilities_give_train_and_its_members_another_digest(prepared):
    files = ({"train": GOLD, "train-2": HEADER + f"A,B,{row}\n"} for row in (".8,.1,.1", ".6,.2,.2"))
    corpora = [prepared(each).corpus for each in files]
    space = Space((), np.ones((len(corpora[0].words), 2), np.float32), np.zeros_like(corpora[0].tokens))
    assert len({corpus.digest("train") for corpus in corpora}) == 2
    assert len({data_digest(corpus, space) for corpus in corpora}) == 2


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (HEADER + "A,B,1,0,0\nA,B,2.5,-1,0.3\n", "line 3: p_entailment is '2.5', but a soft label is a prob"),
        (HEADER + "A,B,0.5,0.5,\n", "line 2: p_neutral is ''"),
        (HEADER + "A,B,0.5,0.5,0.5\n", "line 2: .* add up to 1.5, not 1"),
        ("premise,hypothesis,p_entailment,p_not_entailment\nA,B,1,0\n", "also has the label 'contradiction'"),
        ("premise,hypothesis,p_entailment,p_entails\nA,B,1,0\n", "for the same label"),
        ("premise,hypothesis,p_0,p_1,p_2\nA,B,1,0,0\n", "column p_0: the label 0 is a number"),
    ],
)
def test_what_is_no_distribution_over_the_tasks_labels_is_refused(prepared, file, message):
    with pytest.raises(InputError, match=message):
        prepared({"train": GOLD, "train-2": file})


def test_joined_files_of_gold_and_taught_pairs_are_read_whole_or_refused(prepared, write):
    gold, soft = write("gold", GOLD).read_text(), taught(*[("A", "B")] * 120)
    assert prepared({"corpus": gold + soft}).summary.taught.pairs == 120
    for joined in 2 * gold + soft, 2 * soft + gold:
        with pytest.raises(InputError, match=r"line 241: .* files of their own"):
            prepared({"corpus": joined})


def test_taught_pairs_alone_give_no_dev_and_leaked_ones_no_train(prepared):
    file = taught(*(pair[:2] for pair in GOLD), label="neutral")
    with pytest.raises(InputError, match="none can go to dev or test"):
        prepared({"corpus": file})
    with pytest.raises(InputError, match="none is left"):
        prepared({"train": file, "dev": GOLD, "test": GOLD})
