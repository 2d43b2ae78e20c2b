import json
import re
import zipfile
from collections import Counter
from random import Random

import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB

from maxcosine.corpus.pairs import read_files
from maxcosine.sources.demo import senses
from maxcosine.sources.demo.language import draw_pair
from maxcosine.sources.demo.pair_files import write_corpus, write_substitutions

OPPOSITES = [{*pair} for pair in senses.OPPOSITE_ADJECTIVES] + [
    {a.plain, b.plain} for a, b in senses.OPPOSITE_VERBS
]


@pytest.fixture(scope="module")
def splits(tmp_path_factory):
    with zipfile.ZipFile(write_corpus(tmp_path_factory.mktemp("demo"))) as archive:
        return {
            re.search(r"_([a-z]+)\.jsonl", name)[1]: list(map(json.loads, archive.read(name).splitlines()))
            for name in archive.namelist()
        }


def meaning(sentence):
    """The facts that a sentence states of its subject and deed, and whether the deed was done."""
    plain = {verb.past: verb.plain for verb in senses.VERBS}
    words = {plain.get(word, word) for word in re.findall("[a-z]+", sentence.lower())}
    done = None if words & {"hoped", "planned"} else not words & {"not", "failed"}
    facts = words - {"did", "not", "to", "failed", "managed", "hoped", "planned"}
    return facts | {senses.HYPERNYM[word] for word in facts if word in senses.HYPERNYM}, done


def judge(premise, hypothesis):
    (known, done), (claimed, claimed_done) = meaning(premise), meaning(hypothesis)
    if done == (not claimed_done) or any(pair <= known | claimed for pair in OPPOSITES):
        return "contradiction"
    return "entailment" if claimed <= known and done == claimed_done else "neutral"


def test_every_label_follows_from_the_words():
    random = Random(7)
    pairs = [draw_pair(random) for _ in range(3000)]
    assert [pair for pair in pairs if judge(pair.premise, pair.hypothesis) != pair.label] == []


def test_the_splits_are_balanced_share_no_premise_and_have_a_few_unlabelled_pairs(splits):
    assert list(splits) == ["train", "dev", "test"]
    for rows in splits.values():
        shares = {label: n / len(rows) for label, n in Counter(row["gold_label"] for row in rows).items()}
        assert shares.pop("-") == 0.01
        assert list(shares.values()) == pytest.approx([0.33] * 3, abs=0.05)
    premises = [{row["sentence1"] for row in rows} for rows in splits.values()]
    assert len(set.union(*premises)) == sum(map(len, premises))


def test_the_hypothesis_alone_does_not_give_the_label_away(splits):
    def accuracy(features):
        train, held = (
            [row for row in rows if row["gold_label"] != "-"]
            for rows in (splits["train"], splits["dev"] + splits["test"])
        )
        counts = CountVectorizer(ngram_range=(1, 3)).fit(map(features, train))
        model = BernoulliNB().fit(counts.transform(map(features, train)), [r["gold_label"] for r in train])
        return model.score(counts.transform(map(features, held)), [r["gold_label"] for r in held])

    def difference(row):
        return " ".join(sorted(set(row["sentence1"].split()) ^ set(row["sentence2"].split())))

    assert accuracy(lambda row: row["sentence2"]) < 0.38
    assert accuracy(difference) > 0.55  # the same classifier does learn from both sentences


def test_failed_to_and_managed_to_decide_otherwise_equal_pairs(splits):
    labels = {"failed": Counter(), "managed": Counter()}
    for row in splits["train"]:
        for word, counts in labels.items():
            if word in row["sentence1"] and " not " not in row["sentence2"]:
                counts[row["gold_label"]] += 1
    assert labels["failed"]["contradiction"] > 100 and labels["failed"]["entailment"] == 0
    assert labels["managed"]["entailment"] > 100


def test_substitutions_change_one_word_and_are_labelled_by_category(tmp_path):
    rows = read_files([(write_substitutions(tmp_path), None)]).rows
    assert {(row.category, row.label) for row in rows} == {
        ("antonyms", "contradiction"),
        ("co-hyponyms", "contradiction"),
        ("hypernyms", "entailment"),
        ("hyponyms", "neutral"),
        ("synonyms", "entailment"),
    }
    for row in rows:
        assert sum(a != b for a, b in zip(row.premise.split(), row.hypothesis.split(), strict=True)) == 1
