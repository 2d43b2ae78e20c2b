import json
from pathlib import Path

import pytest
from scipy.stats import binomtest

from maxcosine.prediction.predictor import Prediction, Predictor

ORDER = ["neutral", "entailment", "contradiction"]
PAIRS = [
    (f"a {word} runs", "the dog") for word in ("dog", "cat", "man", "horse", "puppy", "hen", "cow", "red")
]


@pytest.fixture
def gold(maxcosine):
    """Labels that the model gets right, but for the first two."""
    predicted = [each.label for each in Predictor.load("model").predict(PAIRS)]
    return [ORDER[ORDER.index(label) - 1] for label in predicted[:2]] + predicted[2:]


def write(labels, *more):
    rows = [
        f"{premise},{hypothesis},{label}" for (premise, hypothesis), label in zip(PAIRS, labels, strict=True)
    ]
    Path("in.csv").write_text("\n".join(["premise,hypothesis,label", *rows, *more]))


def test_accuracy_interval_and_classes(maxcosine, gold):
    write(gold, "a,b,-")
    done = maxcosine("evaluate", "model", "in.csv", "--json", "--no-binary")
    found = json.loads(done.out)
    assert (found["accuracy"], found["pairs"], found["skipped"]) == (75, 8, 1)
    assert "no gold label (line 10)" in done.err
    wilson = binomtest(6, 8).proportion_ci(method="wilson")
    assert found["interval"][0] <= 100 * wilson.low < 100 * wilson.high <= found["interval"][1]
    assert found["interval"] == pytest.approx([100 * wilson.low, 100 * wilson.high], abs=2.5)
    for label, figures in found["per_class"].items():
        assert figures["pairs"] == sum(found["confusion"][label].values()) == gold.count(label)
        assert figures["recall"] == (
            pytest.approx(100 * gold[2:].count(label) / gold.count(label)) if label in gold else None
        )
    assert maxcosine("evaluate", "model", "in.csv", "--no-binary").out.startswith(
        "accuracy 75.00% on 8 pairs"
    )


def test_integer_labels_need_an_order_even_if_training_had_one(maxcosine, gold):
    write(ORDER.index(label) for label in gold)
    assert "--labels" in maxcosine("evaluate", "model", "in.csv").failure
    assert "75.00%" in maxcosine("evaluate", "model", "in.csv", "--labels", ",".join(ORDER)).out
    manifest = Path("model/model.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"integer_labels": ORDER}))
    assert "--labels" in maxcosine("evaluate", "model", "in.csv").failure


def test_fevers_labels_need_no_flag(maxcosine, gold):
    fever = {"entailment": "SUPPORTS", "contradiction": "REFUTES", "neutral": "NOT ENOUGH INFO"}
    write(map(fever.get, gold), *(f"狗,dog,{label}" for label in [*fever.values(), "SUPPORTS"]))
    assert "50.00% on 12 pairs" in maxcosine("evaluate", "model", "in.csv").out


@pytest.mark.parametrize("flag", ["--binary", "--no-binary"])
def test_a_pair_with_no_known_word_is_a_miss_whatever_its_label(maxcosine, gold, flag):
    write(gold)
    before = json.loads(maxcosine("evaluate", "model", "in.csv", "--json", flag).out)
    write(gold, *(f"狗在跑,a dog,{label}" for label in ORDER))
    done = maxcosine("evaluate", "model", "in.csv", "--json", flag)
    found = json.loads(done.out)
    assert (found["pairs"], found["unanswered"], before["unanswered"]) == (11, 3, 0)
    assert found["accuracy"] == pytest.approx(before["accuracy"] * 8 / 11)
    assert found["confusion"]["entailment"] == before["confusion"]["entailment"] | {"(no label)": 1}
    assert sum(figures["pairs"] for figures in found["per_class"].values()) == 11
    assert "line 10: the model knows no word in the premise" in done.err


def test_a_label_that_the_model_lacks_is_refused_until_it_is_renamed(maxcosine, gold):
    write(
        {"entailment": "e", "contradiction": "contradictory"}.get(label, "maybe")
        for label in [*gold[:-1], "?"]
    )
    assert "the model has no label 'maybe'" in maxcosine("evaluate", "model", "in.csv").failure
    expected = sum(a == b for a, b in zip(gold[2:], [*gold[2:-1], "neutral"], strict=True)) / 8
    found = json.loads(
        maxcosine("evaluate", "model", "in.csv", "--labels", "maybe=neutral", "--no-binary", "--json").out
    )
    assert found["accuracy"] == 100 * expected


@pytest.mark.parametrize(("other", "flags"), [("not_entailment", []), ("neutral", []), ("n", ["--binary"])])
def test_two_classes_count_neutral_and_contradiction_alike(maxcosine, monkeypatch, other, flags):
    said = ["entailment", "neutral", "contradiction", "contradiction"] * 2
    answers = [Prediction(label, {}, [], []) for label in said]
    monkeypatch.setattr(Predictor, "stream", lambda *_: iter(answers))
    write(["entails", "entails", *[other] * 6])
    done = maxcosine("evaluate", "model", "in.csv", "--json", *flags)
    found = json.loads(done.out)
    assert (found["accuracy"], found["binary"]) == (75, True)
    assert found["confusion"] == {
        "entailment": {"entailment": 1, "non-entailment": 1},
        "non-entailment": {"entailment": 1, "non-entailment": 5},
    }
    assert "Scored as two classes" in done.err
    if flags:
        assert "--no-binary" in maxcosine("evaluate", "model", "in.csv").failure
        assert "25.00%" in maxcosine("evaluate", "model", "in.csv", "--no-binary").out


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl"])
@pytest.mark.parametrize("column", ["label", "Label", "gold"])
def test_the_output_of_predict_is_scored_on_its_kept_gold_column(maxcosine, gold, column, output):
    write(gold)
    Path("in.csv").write_text(Path("in.csv").read_text().replace("label", column))
    maxcosine("predict", "model", "in.csv", "--keep", column, "-o", output)
    assert maxcosine("evaluate", "model", output, "--no-binary").out.startswith("accuracy 75.00% on 8")


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl"])
def test_the_answers_of_predict_are_gold_only_if_the_user_says_so(maxcosine, gold, output):
    write(gold)
    maxcosine("predict", "model", "in.csv", "-o", output)
    assert "--keep" in maxcosine("evaluate", "model", output, "--no-binary").failure
    named = maxcosine("evaluate", "model", output, "--no-binary", "--columns", "premise,hypothesis,label")
    assert named.out.startswith("accuracy 100.00% on 8")


def test_a_pair_in_another_language_is_a_miss(maxcosine):
    rows = "A dog runs.,The dog runs.,entailment", "Der Hund läuft weg.,Der Hund läuft.,entailment"
    Path("in.csv").write_text("\n".join(["premise,hypothesis,label", *rows]), encoding="utf-8")
    done = maxcosine("evaluate", str(Path(__file__).parents[1] / "export/format5"), "in.csv", "--json")
    assert [json.loads(done.out)[key] for key in ("pairs", "unanswered", "accuracy")] == [2, 1, 50]
    assert "line 3: the pair does not seem to be in English" in done.err


def test_a_long_premise_is_scored_by_a_model_that_seeks_evidence(maxcosine):
    rows = ["A dog runs. " * 400 + ",The dog runs.,entailment", "A dog runs.,The dog runs.,entailment"]
    Path("in.csv").write_text("\n".join(["premise,hypothesis,label", *rows]))
    for model, counts in (Path(__file__).parents[1] / "export/format5", [2, 0, 0]), ("model", [1, 1, 0]):
        found = json.loads(maxcosine("evaluate", str(model), "in.csv", "--json").out)
        assert [found[key] for key in ("pairs", "skipped", "unanswered")] == counts
