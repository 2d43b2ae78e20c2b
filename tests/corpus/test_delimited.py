import csv
import json
from itertools import product

import pytest

from maxcosine.corpus.delimited import row_writer
from maxcosine.corpus.pairs import read_rows

STARTS = ["".join(marks) for marks in product(["", "'", "-", "=", "+", "@", "－", "' ", '"'], repeat=3)]
TEXTS = [f"{start}5 is cold" for start in STARTS]
PREDICT, TEACH = ["line", "error", "unknown_words"], ["p_yes", "p_no", "teacher"]


@pytest.mark.parametrize("columns", [PREDICT, TEACH], ids=["predict", "teach"])
@pytest.mark.parametrize("separator", [None, ";", "\t"], ids=["as written", "semicolons", "tabs"])
def test_a_written_table_holds_no_formula_and_reads_back_as_it_was_given(columns, separator, tmp_path):
    file = tmp_path / "out.csv"
    with file.open("w", encoding="utf-8", newline="") as stream:
        write = row_writer(stream)
        write(["premise", "hypothesis", "gold", "-kept", *columns])
        for text in TEXTS:
            write([text] * 4 + [1] * 3)
    cells = list(csv.reader(file.read_text("utf-8").splitlines()))
    assert not any(cell.lstrip().startswith(tuple("-=+@－")) for row in cells for cell in row)
    if separator:  # a spreadsheet saves it again
        with file.open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream, delimiter=separator).writerows(cells)
    found = [(r.premise, r.hypothesis, r.label, r.kept["-kept"]) for r in read_rows(file, keep=["-kept"])]
    assert found == [(text,) * 4 for text in TEXTS]


def test_a_users_own_table_and_any_jsonl_keep_their_apostrophes(tmp_path):
    with (tmp_path / "own.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([("premise", "hypothesis"), *zip(TEXTS, TEXTS, strict=True)])
    rows = ({"premise": text, "hypothesis": text} | dict.fromkeys(PREDICT + TEACH, 1) for text in TEXTS)
    (tmp_path / "out.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for name in "own.csv", "out.jsonl":
        assert [row.premise for row in read_rows(tmp_path / name, labelled=False)] == TEXTS


def test_predicts_table_is_known_however_its_headings_are_spelt(tmp_path):
    (tmp_path / "out.csv").write_text(
        "PREMISE,Hypothesis,Label,Unknown words,Input label\n'-5,b,guess,,gold\n"
    )
    assert [(row.premise, row.label) for row in read_rows(tmp_path / "out.csv")] == [("-5", "gold")]
