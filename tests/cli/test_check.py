import json

import pytest
from typer.testing import CliRunner

from maxcosine.cli import main
from maxcosine.cli.app import app


def check(*arguments):
    return CliRunner().invoke(app, ["check", "pairs", *map(str, arguments)])


def test_a_file_is_counted_with_the_columns_and_labels_given(tmp_path):
    path = tmp_path / "own.csv"
    path.write_text("left,right,verdict\nP,H,1\nP,,0\nP,I,1\n")
    result = check(path, "--columns", "left,right,verdict", "--labels", "yes, no")
    assert json.loads(result.stdout) == {
        "pairs": 2,
        "labels": {"no": 2},
        "skipped": 1,
        "reasons": {"the hypothesis is empty": {"count": 1, "lines": [3], "file": "own.csv"}},
    }


def test_a_folder_is_counted_in_total_and_by_split(tmp_path):
    (tmp_path / "train.csv").write_text("premise,hypothesis,label\nP,H,yes\nP,I,no\n")
    (tmp_path / "dev.csv").write_text("premise,hypothesis,label\nQ,H,yes\nQ,I,-\n")
    counts = json.loads(check(tmp_path).stdout)
    assert (counts["pairs"], counts["labels"], counts["skipped"]) == (3, {"yes": 2, "no": 1}, 1)
    assert {name: split["pairs"] for name, split in counts["splits"].items()} == {"train": 2, "dev": 1}


def test_a_folder_without_train_is_counted_too(tmp_path):
    for name in "test_matched", "test_mismatched":
        (tmp_path / f"{name}.csv").write_text("premise,hypothesis,label\nP,H,yes\n")
    assert json.loads(check(tmp_path).stdout)["splits"]["test"]["pairs"] == 1


def test_a_label_that_train_lacks_is_refused_as_the_pipeline_would(tmp_path):
    (tmp_path / "train.csv").write_text("premise,hypothesis,label\nP,H,yes\nP,I,no\n")
    (tmp_path / "dev.csv").write_text("premise,hypothesis,label\nQ,H,y\n")
    assert "dev.csv, line 2: train has no label 'y'" in str(check(tmp_path).exception)


@pytest.fixture
def vectors(tmp_path, monkeypatch, capsys):
    def run(content, *options):
        (tmp_path / "own.vec").write_text(content, encoding="utf-8")
        monkeypatch.setattr(
            "sys.argv", ["maxcosine", "check", "vectors", str(tmp_path / "own.vec"), *options]
        )
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code or json.loads(capsys.readouterr().out)

    return run


def test_prints_distinct_words_and_width(vectors):
    assert vectors("a 1 2\nb 3 4\na 5 6\n") == {"words": 2, "dim": 2}


def test_prints_a_vector_as_it_was_written(vectors):
    assert vectors("a 1 2\nnaïve 0.1 -4e-05\n", "--word", "naïve")["vector"] == [0.1, -4e-05]


def test_a_missing_word_is_an_error(vectors):
    assert "'Cat' is not among the 2 words" in vectors("cat 1\ndog 2\n", "--word", "Cat")


def test_keys_with_a_prefix_or_tag_are_shown(vectors):
    message = vectors("cat_NOUN 1\ndog_NOUN 2\n", "--word", "dog")
    assert "It starts with 'cat_NOUN', 'dog_NOUN'." in message and "no prefix or tag" in message


def test_every_value_is_parsed(vectors):
    assert "own.vec, line 2: expected 2 numbers, but '1.2.3'" in vectors("a 1 2\nb 1.2.3 4\n", "--word", "a")
