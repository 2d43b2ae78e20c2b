import csv
import io
import itertools
import json
import os
import zipfile
from pathlib import Path

import pytest

from maxcosine import Predictor
from maxcosine.config.catalog import Traits
from maxcosine.corpus.pairs import PairRow
from maxcosine.prediction import bulk, picture
from maxcosine.prediction.evidence import Document

PAIR = ["--premise", "A dog runs.", "--hypothesis", "The puppy sleeps"]
CSV = "premise,hypothesis\nA dog runs.,The puppy sleeps\na cat,the man\n"


def write_lines(name, *lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def test_one_pair_as_json_and_as_text(maxcosine):
    found = json.loads(maxcosine("predict", "model", *PAIR, "--json").out)
    [expected] = Predictor.load("model").predict([PAIR[1::2]])
    assert found["label"] == expected.label
    assert found["probabilities"] == pytest.approx(expected.probabilities, abs=1e-6)
    assert [each["word"] for each in found["alignment"]] == ["the", "puppy", "sleeps"]

    lines = [line.split() for line in maxcosine("predict", "model", *PAIR).out.splitlines()]
    assert lines[0] == [expected.label]
    assert ["neutral", f"{expected.probabilities['neutral']:.3f}"] in lines
    for word, match, cosine in expected.alignment + expected.premise_alignment:
        assert [word, match, f"{cosine:.2f}"] in lines


def test_matches_that_the_model_does_not_read_come_with_a_warning(maxcosine, monkeypatch):
    assert "may not explain" not in maxcosine("predict", "model", *PAIR).out
    monkeypatch.setattr("maxcosine.prediction.folder.unstated_traits", lambda model: Traits())
    assert "may not explain" in maxcosine("predict", "model", *PAIR).out


def test_the_terminal_shows_markup_and_control_codes_as_text(maxcosine):
    manifest = Path("model/model.json")
    manifest.write_text(manifest.read_text().replace('"neutral"', '"[red]:dog:[/]\\u001b"'))
    shown = maxcosine("predict", "model", "--premise", "a \x1b dog", "--hypothesis", "\x9b cat").out
    assert all(text in shown for text in (r"\x9b", r"[red]:dog:[/]\x1b "))
    assert shown.replace("\n", "").isprintable()


def test_a_word_that_the_output_cannot_encode_is_escaped(maxcosine, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)  # a pipe on Windows
    monkeypatch.setattr("sys.stdout", stream)
    assert not maxcosine("predict", "model", "--premise", "a 狗 dog", "--hypothesis", "a cat").failure
    assert rb"\u72d7" in stream.buffer.getvalue()


def test_every_row_has_a_record_in_order_and_failures_say_why(maxcosine, monkeypatch):
    monkeypatch.setattr(bulk, "BATCH_ROWS", 2)
    pairs = [("a cat", "the man"), ("", "dog"), ("dog " * 1001, "dog"), ("a", None), PAIR[1::2]]
    write_lines("in.jsonl", *(json.dumps({"premise": p, "hypothesis": h}) for p, h in pairs), "{oops")
    done = maxcosine("predict", "model", "in.jsonl")
    found = records(done.out)
    assert [record["line"] for record in found] == [1, 2, 3, 4, 5, 6]
    assert [record.get("error", "")[:20] for record in found] == [
        "",
        "the premise is empty",
        "the premise has more",
        "the hypothesis is em",
        "",
        "the line is not JSON",
    ]
    assert [record["label"] is None for record in found] == ["error" in record for record in found]
    alone = json.loads(maxcosine("predict", "model", *PAIR, "--json").out)
    assert found[4]["probabilities"] == pytest.approx(alone["probabilities"], abs=2e-6)
    assert not done.failure
    assert "4 of 6 rows" in done.err


@pytest.mark.parametrize(("text", "most"), [("", bulk.BATCH_ROWS), ("dog " * 900, 60)])
def test_rows_are_read_only_a_batch_ahead(maxcosine, text, most):
    lines = itertools.count()
    endless = (PairRow(line, text, text, problem="unscored") for line in lines)
    next(bulk.Scorer(Predictor.load("model"))(endless))
    assert next(lines) <= most


def test_csv_holds_what_jsonl_holds_and_formulas_stay_text(maxcosine):
    cells = ["=a+1", "+dog", "-2 cats, a", "@SUM(A)", 'naïve, "a"\nit is;=1']
    write_lines("in.jsonl", *(json.dumps({"premise": cell, "hypothesis": f"\t{cell}"}) for cell in cells))
    assert not maxcosine("predict", "model", "in.jsonl", "-o", "new/out.CSV").failure
    text = Path("new/out.CSV").read_text(encoding="utf-8")
    assert text == maxcosine("predict", "model", "in.jsonl", "--format", "csv").out
    rows = list(csv.DictReader(io.StringIO(text)))
    for column in "premise", "hypothesis":
        assert [row[column] for row in rows] == [f"'{cell}" for cell in cells[:4]] + cells[4:]
    for row, record in zip(rows, records(maxcosine("predict", "model", "in.jsonl").out), strict=True):
        assert (row["label"], float(row["p_neutral"])) == (
            record["label"],
            record["probabilities"]["neutral"],
        )


def test_columns_can_be_named_and_those_of_training_are_remembered(maxcosine):
    write_lines("in.csv", "right,left", "a cat,the man")
    assert "no premise column" in maxcosine("predict", "model", "in.csv").failure
    named = maxcosine("predict", "model", "in.csv", "--columns", "left,right").out
    assert records(named)[0]["premise"] == "the man"
    manifest = json.loads(Path("model/model.json").read_text())
    manifest["columns"] |= {"premise": "left", "hypothesis": "right"}
    Path("model/model.json").write_text(json.dumps(manifest))
    assert maxcosine("predict", "model", "in.csv").out == named


@pytest.mark.parametrize(
    "output", ["in.csv", "./model/../in.csv", "soft.csv", "hard.csv", "model/model.json"]
)
def test_output_never_replaces_an_input(maxcosine, output):
    Path("in.csv").write_text(CSV)
    os.symlink("in.csv", "soft.csv")
    os.link("in.csv", "hard.csv")
    before = Path(output).read_bytes()
    assert "is an input" in maxcosine("predict", "model", "in.csv", "-o", output).failure
    assert Path(output).read_bytes() == before


def test_output_never_replaces_a_file_deep_in_the_input_folder(maxcosine):
    Path("set/data").mkdir(parents=True)
    Path("set/data/test.csv").write_text(CSV)
    assert "is an input" in maxcosine("predict", "model", "set", "-o", "set/data/test.csv").failure
    assert Path("set/data/test.csv").read_text() == CSV


def test_a_failure_late_in_the_file_leaves_the_earlier_output_alone(maxcosine, monkeypatch):
    monkeypatch.setattr(bulk, "BATCH_ROWS", 100)
    Path("in.jsonl").write_bytes(b'{"premise": "a", "hypothesis": "b"}\n' * 400 + b"\xff\n")
    Path("out.jsonl").write_text("earlier")
    assert "line 401" in maxcosine("predict", "model", "in.jsonl", "-o", "out.jsonl").failure
    assert Path("out.jsonl").read_text() == "earlier"
    assert sorted(os.listdir()) == ["in.jsonl", "model", "out.jsonl"]


def test_a_named_pipe_is_written_to_and_not_replaced(maxcosine):
    Path("in.csv").write_text(CSV)
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        maxcosine("predict", "model", "in.csv", "-o", "pipe")
        assert len(records(reader.read())) == 2
    assert Path("pipe").is_fifo()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either a FILE"),
        (PAIR[:2], "either a FILE"),
        (["in.csv", *PAIR], "either a FILE"),
        ([*PAIR, "-o", "out.jsonl"], "go with a FILE"),
        (["--premise", "", "--hypothesis", "a"], "The premise is empty."),
        (["--premise", "a", "--hypothesis", "a " * 1001], "The hypothesis has more than 1,000 tokens."),
        (["in.csv", "-o", "out.xlsx"], "does not write .xlsx"),
        (["in.csv", "--format", "csv", "-o", "out.csv.gz"], "does not write .gz"),
        (["in.csv", "-o", "model"], "is a folder"),
        (["absent.csv"], "absent.csv"),
    ],
)
def test_a_wrong_call_says_what_to_change(maxcosine, arguments, message):
    Path("in.csv").write_text(CSV)
    done = maxcosine("predict", "model", *arguments)
    assert message in done.failure
    assert not done.out


def test_kept_columns_come_through_as_they_are_and_never_hide_the_prediction(maxcosine):
    row = {"premise": "a cat", "hypothesis": "the man", "id": 7, "label": "=gold", "meta": {"tags": ["é"]}}
    write_lines("in.jsonl", json.dumps(row), json.dumps(row | {"premise": ""}))
    command = ["predict", "model", "in.jsonl", "--keep", "id", "--keep", "label", "--keep", "meta.tags"]
    for record in records(maxcosine(*command).out):
        assert (record["id"], record["input_label"], record["meta.tags"]) == (7, "=gold", ["é"])
        assert record["label"] != "=gold"
    first, _ = csv.DictReader(io.StringIO(maxcosine(*command, "--format", "csv").out))
    assert (first["id"], first["input_label"], first["meta.tags"]) == ("7", "'=gold", '["é"]')
    assert "no column 'genre'" in maxcosine("predict", "model", "in.jsonl", "--keep", "genre").failure


def test_a_files_alignments_are_those_of_each_pair_alone(maxcosine):
    Path("in.csv").write_text(CSV)
    alone = json.loads(maxcosine("predict", "model", *PAIR, "--json").out)
    command = ["predict", "model", "in.csv", "--alignments"]
    row = next(csv.DictReader(io.StringIO(maxcosine(*command, "--format", "csv").out)))
    for key in "alignment", "premise_alignment":
        assert records(maxcosine(*command).out)[0][key] == json.loads(row[key]) == alone[key]
    assert "alignment" not in maxcosine(*command[:-1]).out


def test_standard_input_an_archives_member_and_numbered_columns_read_as_a_file_does(maxcosine, monkeypatch):
    Path("in.csv").write_text(CSV)
    expected = maxcosine("predict", "model", "in.csv").out
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CSV.encode())))
    assert maxcosine("predict", "model", "-").out == expected
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.writestr("a.csv", CSV)
        archive.writestr("bare.csv", "\n" + CSV.partition("\n")[2])
    assert maxcosine("predict", "model", "in.zip/a.csv").out == expected
    assert maxcosine("predict", "model", "in.zip/bare.csv", "--columns", "1,2").out == expected


def test_unknown_words_are_listed_and_a_sentence_of_nothing_else_gets_no_label(maxcosine):
    write_lines("in.csv", "premise,hypothesis", "a xyzzy dog,plugh cat", "狗在跑,a dog", "a cat,a dog")
    done = maxcosine("predict", "model", "in.csv")
    first, blind, last = records(done.out)
    assert (first["unknown_words"], blind["unknown_words"]) == (["xyzzy", "plugh"], ["狗在跑"])
    assert first["label"] and last["label"] and not done.failure
    assert (blind["label"], blind["probabilities"]) == (None, None)
    assert blind["error"] == "the model knows no word in the premise"
    assert "1 of 3 rows got no label. The first is line 3" in done.err
    assert '"xyzzy plugh"' in maxcosine("predict", "model", "in.csv", "--format", "csv").out
    command = ["predict", "model", "--premise", "a dog", "--hypothesis", "狗在跑"]
    alone = json.loads(maxcosine(*command, "--json").out)
    assert (alone["label"], alone["error"]) == (None, "the model knows no word in the hypothesis")
    assert "no word in the hypothesis" in maxcosine(*command).failure
    assert not maxcosine("predict", "model", *PAIR).err


def test_the_column_numbers_of_training_are_not_taken_for_another_file(maxcosine):
    manifest = json.loads(Path("model/model.json").read_text())
    manifest["columns"] = {"premise": 2, "hypothesis": 3, "label": 1}
    Path("model/model.json").write_text(json.dumps(manifest))
    write_lines("in.tsv", "a dog, a cat, a man\tthe dog", "red, old, dog\ta cat", "a, b, c")
    assert "--columns 1,2." in maxcosine("predict", "model", "in.tsv").failure
    found = records(maxcosine("predict", "model", "in.tsv", "--columns", "1,2").out)
    assert [record["hypothesis"] for record in found] == ["the dog", "a cat", ""]


def test_a_picture_of_one_pair_is_svg_or_html_by_its_ending_and_changes_no_other_output(maxcosine):
    [expected] = Predictor.load("model").predict([PAIR[1::2]])
    for name in "a.SVG", "new/a.html":
        assert maxcosine("predict", "model", *PAIR, "--picture", name) == maxcosine("predict", "model", *PAIR)
    assert Path("a.SVG").read_text("utf-8") == picture.svg(expected)
    page = Path("new/a.html").read_text("utf-8")
    assert page.startswith("<!doctype html>") and picture.svg(expected) in page and PAIR[1] in page


def test_the_picture_of_a_file_has_its_first_rows_and_the_output_has_all(maxcosine, monkeypatch):
    monkeypatch.setattr("maxcosine.cli.predict.MOST_PICTURES", 2)
    write_lines("pairs.csv", "premise,hypothesis", "a dog,", "a cat,the man", "a dog,the man")
    done, page = maxcosine("predict", "model", "pairs.csv", "--picture", "a.html"), Path("a.html")
    assert len(records(done.out)) == 3 and page.read_text("utf-8").count("<svg") == 2
    assert "No label: the hypothesis is empty" in page.read_text("utf-8")
    assert "first 2 of 3 rows" in done.err and "first 2 of 3 rows" in page.read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*PAIR, "--picture", "a.png"], "SVG or HTML"),
        (["pairs.csv", "--picture", "a.svg"], "An SVG holds one pair"),
        (["pairs.csv", "--picture", "a.html", "-o", "./a.html"], "a file of its own"),
        (["pairs.csv", "--picture", "pairs.html"], "is an input"),
        ([*PAIR, "--picture", "model.svg"], "is an input"),
    ],
)
def test_a_picture_that_cannot_be_written_is_refused_before_any_output(maxcosine, arguments, message):
    Path("pairs.csv").write_text(CSV)
    Path("pairs.html").symlink_to("pairs.csv")
    Path("model.svg").symlink_to("model/model.json")
    done = maxcosine("predict", "model", *arguments)
    assert message in done.failure and not done.out and not list(Path().glob("a.*"))
    assert Path("pairs.csv").read_text() == CSV


def test_an_exports_settings_hold_for_a_pair_and_for_a_file(maxcosine, monkeypatch):
    model = str(Path(__file__).parents[1] / "export/format5")
    text, evidence = "The **cat** sleeps. " + "A man sings. " * 400, ["The cat sleeps."]
    pair = ["predict", model, "--premise", text, "--hypothesis", "A cat sleeps."]
    assert json.loads(maxcosine(*pair, "--json").out)["evidence"] == evidence
    assert "Evidence:\n  The cat sleeps.\n\n" in maxcosine(*pair).out
    german = "Der Laden ist heute geöffnet."
    assert maxcosine(*pair[:-1], german).failure.endswith("the hypothesis does not seem to be in English.")

    monkeypatch.setattr(bulk, "BATCH_CHARACTERS", len(text))
    embedded = []
    monkeypatch.setattr(
        "maxcosine.prediction.predictor.Document", lambda *a: embedded.append(a) or Document(*a)
    )
    rows = [f"{text},A cat sleeps.", f"{text},", f"{text},The cat.", f"{german},{german}", "A dog.,A cat."]
    write_lines("in.csv", "premise,hypothesis", *rows)
    found = records(maxcosine("predict", model, "in.csv").out)
    assert [record["evidence"] for record in found] == [evidence, [], evidence, [], []]
    assert ["error" in record for record in found] == [False, True, False, True, False]
    assert len(embedded) == 1
    table = list(csv.DictReader(io.StringIO(maxcosine("predict", model, "in.csv", "--format", "csv").out)))
    assert (json.loads(table[0]["evidence"]), table[4]["evidence"]) == (evidence, "")
