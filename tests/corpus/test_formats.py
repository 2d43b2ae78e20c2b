import csv
import gzip
import io
import json
import random
import tracemalloc
import zipfile
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from maxcosine.config.params import Columns
from maxcosine.corpus import formats
from maxcosine.corpus.delimited import MAX_LINE
from maxcosine.corpus.pairs import PairRow, read_rows
from maxcosine.errors import InputError

HEADER = "premise,hypothesis,label\n"
NAMES = ("premise", "hypothesis", "label")
CLEAN = [("A café opens.", "None", "neutral"), ("It rains.", "N/A", "entailment")]
CSV = HEADER + "A café opens.,None,neutral\nIt rains.,N/A,entailment\n"
SAVED = {
    "plain": CSV,
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "macos accents": CSV.replace("é", "e\u0301"),
    "titled": "sep=;\nTo review;;\n;;\n" + CSV.replace(",", ";") + ";;\n \n",
    "tabs": CSV.replace(",", "\t").rstrip(),
    "spaced": CSV.replace(",", " , "),
    "trailing separator": CSV.replace("\n", ",\n"),
    "trailing separator below the header": CSV.replace("l\nI", "l,\nI").replace("ment\n", "ment,\n"),
    "joined with cat": CSV.replace("It rains", f"\ufeff{HEADER}It rains"),
    "reordered": "id,LABEL,Hypothesis,Premise\n1,neutral,None,A café opens.\n2,entailment,N/A,It rains.\n",
}


def triples(path, *arguments, **options):
    return [(row.premise, row.hypothesis, row.label) for row in read_rows(path, *arguments, **options)]


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(write, way):
    assert triples(write("pairs.csv", SAVED[way])) == CLEAN


def test_every_format_gives_the_same_pairs(write, tmp_path):
    table = pyarrow.table(list(zip(*CLEAN, strict=True)), names=["premise", "hypothesis", "label"])
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(tmp_path / "a.parquet", "a.parquet")
    write("a.jsonl", CLEAN)
    write("no suffix", CLEAN)
    write("a.csv.gz", gzip.compress(CSV.encode()))
    assert [triples(path) for path in tmp_path.iterdir()] == [CLEAN] * 5


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_whatever_the_csv_module_writes_comes_back(write, separator, quoting):
    generator = random.Random(0)

    def cell(awkward):
        return "".join(generator.choices('"ab', k=2) + generator.choices(f'a ",;{awkward}', k=5)) + "z"

    pairs = [(cell(awkward), cell(awkward), cell(awkward)) for awkward in "\n\t" * 200]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([HEADER.strip().split(","), *pairs])
    assert triples(write("pairs.txt", text.getvalue())) == pairs


@pytest.mark.parametrize("separator", ",\t")
def test_a_heading_that_wraps_shifts_no_column(write, separator):
    text = 'id,"Seen\nby",premise,hypothesis,label,"Notes\n(optional)"\n1,me,P,H,L,\n'
    assert list(read_rows(write("pairs.txt", text.replace(",", separator)))) == [
        PairRow(4, "P", "H", "L", given_id="1")
    ]


def test_quotes_escaped_as_by_write_table_in_r_come_back(write):
    text = 'premise\thypothesis\tlabel\n"He said \\"go\\""\t"a \\"" b"\t"L"\n'
    assert triples(write("pairs.tsv", text)) == [('He said "go"', 'a \\" b', "L")]


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("label", ["L", ""])
def test_the_row_names_of_write_table_in_r_shift_no_column(write, separator, label):
    text = f'"premise","hypothesis","label"\n"1","P","H","{label}"\n"7","Q\nR","I","{label}"\n'
    found = triples(write("pairs.txt", text.replace(",", separator)))
    assert found == [("P", "H", label or None), ("Q\nR", "I", label or None)]


@pytest.mark.parametrize("quote", ["", '"'])
def test_one_long_row_is_not_taken_for_row_names(write, quote):
    path = write("pairs.csv", f'{quote}id{quote},{HEADER}"1",P,H,L,note\n{quote}2{quote},Q,I,L\n')
    assert [(row.malformed, row.premise) for row in read_rows(path)] == [(True, ""), (False, "Q")]


def test_stray_quotes_in_unquoted_tabs_are_text(write):
    pairs = [('"Two rowers', "Rowing", "a"), ('A 12"', '"Go" he says', "b"), ("A sign", '"open', "c")] * 2
    text = "label\tpremise\thypothesis\n" + "".join(f"{label}\t{p}\t{h}\n" for p, h, label in pairs)
    assert triples(write("pairs.txt", text)) == pairs


@pytest.mark.parametrize(
    "header",
    [
        "sentence1,sentence2,gold_label",
        "sentence_A,sentence_B,entailment_judgment",
        "sentence,question,label",
    ],
)
def test_the_columns_of_public_corpora_are_recognised(write, header):
    assert triples(write("pairs.csv", f"label1,{header}\nx,P,H,L\n")) == [("P", "H", "L")]


def test_named_columns_win_and_give_way_only_when_not_strict(write):
    path = write("pairs.csv", "premise,left,hypothesis,label\nx,P,H,L\n")
    assert triples(path, Columns("Left", "right")) == [("P", "H", "L")]
    with pytest.raises(InputError, match="no hypothesis column 'right'"):
        triples(path, Columns("Left", "right"), strict=True)


def test_each_unusable_row_keeps_its_place_and_says_why(write):
    lines = [
        '{"premise": "P", "hypothesis": 42}',
        "",
        '{"premise": "P", "hypothesis": NaN, "label": "a"}',
        '{"premise": ["P"], "hypothesis": "H", "label": "a"}',
        "[1]",
        '{"premise": "P", "hypothesis": "H", "label": ["a", "b"]}',
        r'{"premise": "P \ud83d", "hypothesis": "H", "label": 0, "genre": "travel"}',
    ]
    path = write("pairs.jsonl", "\n".join(lines))
    rows = list(read_rows(path))
    assert [(row.line, row.problem) for row in rows[:-1]] == [
        (1, "no gold label"),
        (3, "the hypothesis is empty"),
        (4, "the premise is not text"),
        (5, "the line is not a JSON object"),
        (6, "the label is not text"),
    ]
    assert rows[-1] == PairRow(7, "P ?", "H", "0", "travel")
    assert next(read_rows(path, labelled=False)) == PairRow(1, "P", "42")


def test_line_numbers_count_titles_and_line_breaks_in_cells(write):
    path = write("pairs.csv", f'Title\n{HEADER}"a\nb",c,d\ne,f,g\n')
    assert [row.line for row in read_rows(path)] == [3, 5]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "left,right,verdict\n", "no premise column. Its columns are 'left', 'right', 'verdict'"),
        ("a.csv", "premise,hypothesis,label,Label\n", "more than one column 'label'"),
        ("a.csv", CSV + '"Open,H,L\nP,H,L\n', "line 4: a quoted cell"),
        ("a.csv", CSV.encode("cp1252"), "line 2: this is not UTF-8"),
        ("a.csv", CSV.encode("utf-16"), "line 1: this is not UTF-8"),
        ("a.csv", f"{HEADER}It’s,H,L\n".encode("utf-16-le"), "line 1: this is not UTF-8"),
        ("a.csv", CSV + "x" * MAX_LINE, "line 4: the line has more than"),
        ("a.csv", "\ufeff\n", "is empty"),
        ("a.json", '[{"premise": "P"},', "line 1: this is not JSON"),
        ("a.json", json.dumps({"0": {"premise": "P"}}, indent=2), "runs over several lines.*keyed by row"),
        ("a.json", '{"0": {"premise": "P"},\n"1": {"premise": "Q"}}', "runs over several lines"),
        ("a.json", json.dumps({"0": {"premise": "P", "hypothesis": "H"}}), "keyed by row.*lines=True"),
        ("a.json", json.dumps({"0": {"premise": "x" * MAX_LINE}}), "whole table"),
        ("a.json", json.dumps({"version": 1, "data": [{"premise": "P"}]}), "whole table"),
        ("a.txt", '<?xml version="1.0"?>\n<pair id="1"><t>P</t><h>H</h></pair>', "is XML"),
        ("a.csv", "<!DOCTYPE html>\n<title>Sign in</title>", "is a web page"),
        ("a.csv", "left;right\n" + "P, Q, R;H\n" * 3 + "P;H\n", "columns are 'left', 'right'"),
        ("a.tsv", "P, Q, R, S\tH\n", "columns are 'P, Q, R, S', 'H'"),
        ("a.json", '{"premise": {"0": "P"}, "hypothesis": {"0": "H"}}', "whole table.*lines=True"),
        ("a.json", '{"columns": ["premise"], "data": [["P"]]}', "whole table.*lines=True"),
        ("a.json", '[{"premise": "P"}\n{}]', "line 2: the array is cut short, or a comma"),
        ("a.json", '[{"premise": "P"}]\n[{}]', "line 2: the file goes on"),
        ("a.json", '[\n{"premise": "é"}]'.encode("cp1252"), "line 2: this is not UTF-8"),
        ("a.json", "[]", "is empty"),
        ("a.tsv", "P\tH\tL\n", "no header row.*--columns 1,2,3"),
        ("a.csv", HEADER + "\n" * (2**20 + 1), "line 2: there are only blank lines"),
        ("a.RDS", gzip.compress(b"X\n"), "Save it as Parquet"),
        ("a.xlsx", "PK", "Save it as CSV"),
        ("a.parquet", "PAR1 and no more", "cannot be read as Parquet"),
    ],
    ids=range(29),
)
def test_an_unreadable_file_is_refused_with_the_cause(write, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        triples(write(name, content))


def test_parquet_text_in_another_encoding_is_refused(tmp_path):
    column = pyarrow.array(["é".encode("cp1252")]).view(pyarrow.string())
    table = pyarrow.table([column] * 3, names=["premise", "hypothesis", "label"])
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    with pytest.raises(InputError, match="cannot be read as Parquet: 'utf-8'"):
        triples(tmp_path / "a.parquet")


@pytest.mark.parametrize("name", ["pairs.jsonl", "pairs.csv", "pairs.json"])
def test_rows_are_streamed(write, name):
    pair = ("word " * 150, "H", "L")
    array = json.dumps([dict(zip(NAMES, pair, strict=True))] * 5000)
    forms = {"pairs.jsonl": [pair] * 5000, "pairs.csv": HEADER + f"{','.join(pair)}\n" * 5000}
    path = write(name, forms.get(name, array))
    tracemalloc.start()
    rows = sum(1 for _ in read_rows(path))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert rows == 5000
    assert peak < path.stat().st_size / 4


@pytest.mark.parametrize("separator", ",\t")
def test_one_cell_too_many_is_malformed_even_if_the_last_is_blank(write, separator):
    text = "premise,hypothesis,label,note\nP,H,L,\nQ, and more,H,L,\nR,H,L,seen\n".replace(",", separator)
    assert [row.malformed for row in read_rows(write("a.txt", text))] == [False, True, False]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("header", [[], [("id", "label", "sentence1", "sentence2")]])
def test_columns_may_be_given_by_number(write, separator, header):
    pairs = [("Ice melts, slowly, here.", "It melts; yes", "a"), ("1", "2", "3"), ("P", "H", "b")]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([*header, *((4, g, p, h) for p, h, g in pairs)])
    assert triples(write("a.txt", text.getvalue()), Columns(3, "4", 2), strict=True) == pairs


def test_numbers_give_way_to_headings(write):
    assert triples(write("a.csv", ",0,1,2\n0,P,H,L\n"), Columns("0", "1", "2"), strict=True) == [
        ("P", "H", "L")
    ]
    assert triples(write("a.csv", "label,premise,hypothesis\nL,P,H\n"), Columns(1, 2, 3)) == [("P", "H", "L")]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("block", [1, 7, 1000])
def test_a_json_array_reads_as_the_json_module_reads_it(write, monkeypatch, indent, block):
    monkeypatch.setattr(formats, "BLOCK", block)
    generator = random.Random(0)
    pairs = [
        tuple("a" + "".join(generator.choices('é"]},\\\n', k=5)) + "z" for _ in NAMES) for _ in range(20)
    ]
    items = [dict(zip(NAMES, pair, strict=True)) for pair in pairs]
    path = write("a.json", "\ufeff" + json.dumps(items, indent=indent, ensure_ascii=False) + "\n")
    assert triples(path) == pairs
    assert [row.line for row in read_rows(path)] == list(range(2, 102, 5) if indent else range(1, 21))


def test_nested_values_have_dotted_names(write, tmp_path):
    item = {
        "uid": "u7",
        "example": {"premise": "P", "hypothesis": "H", "a": {"b": "L"}},
        "majority_label": "e",
    }
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([item]), tmp_path / "a.parquet")
    for path in write("a.jsonl", json.dumps(item)), tmp_path / "a.parquet":
        assert list(read_rows(path)) == [PairRow(1, "P", "H", "e", given_id="u7")]
        assert triples(path, Columns(label="example.a.b"), strict=True) == [("P", "H", "L")]


def test_kept_columns_come_from_standard_input_as_json_values(monkeypatch):
    lines = b'{"premise": "P", "hypo": "H", "n": 7, "tags": ["a"], "x": NaN}\nbroken\n'
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines)))
    good, broken = read_rows(Path("-"), labelled=False, keep=["n", "tags", "x"])
    assert (good.id, good.kept) == ("1", {"n": 7, "tags": ["a"], "x": None})
    assert (broken.id, broken.kept) == ("2", {"n": None, "tags": None, "x": None})


def test_a_column_to_keep_must_be_there(write):
    with pytest.raises(InputError, match="no column 'note' to keep"):
        triples(write("a.csv", CSV), keep=["note"])


@pytest.mark.parametrize("columns", [Columns(1, 2), Columns(1, 2, 3)])
@pytest.mark.parametrize(
    ("name", "separator", "end"), [("a.tsv", "\t", "\ta"), ("a.txt", "\t", "\ta"), ("a.csv", ";", "")]
)
def test_a_file_with_no_header_is_not_split_at_the_commas_in_its_sentences(
    write, name, separator, end, columns
):
    pairs = [("Ice melts, slowly, here.", "It melts"), ("One, two, three", "Four"), ("A, b", "C, d")]
    pairs += [("No comma", "at all")] * (separator == ";")
    text = "\n".join(map(separator.join, pairs)) + end
    rows = read_rows(write(name, text), columns, labelled=False, strict=True)
    assert [(row.premise, row.hypothesis) for row in rows][:2] == pairs[:2]


def test_a_file_with_no_header_that_two_separators_fit_is_refused(write):
    with pytest.raises(InputError, match="either ',' or ';' could part its cells"):
        list(read_rows(write("a.csv", "A, b;C\nD;E, f\n"), Columns(1, 2), labelled=False, strict=True))


@pytest.mark.parametrize("good", [0, 1])
@pytest.mark.parametrize("separator", ",\t")
def test_rows_with_a_cell_too_many_are_malformed_even_if_they_are_the_most(write, separator, good):
    text = HEADER + "Q, and more,H,\n" * (1 + good) + "P,H,\n" * good
    rows = read_rows(write("a.txt", text.replace(",", separator)), labelled=False)
    assert [row.malformed for row in rows] == [True] * (1 + good) + [False] * good


def test_a_broken_first_line_of_jsonl_spoils_no_other(write):
    path = write("a.jsonl", '{"premise": "P",\n{"premise": "Q", "hypothesis": "H"}\n')
    assert [row.malformed for row in read_rows(path, labelled=False)] == [True, False]


def test_fevers_evidence_is_the_premise(write):
    assert triples(write("a.csv", "claim,evidence,label\nH,P,L\n")) == [("P", "H", "L")]


def test_a_quoted_tsv_cell_may_hold_a_tab_and_a_line_break(write):
    text = 'premise\thypothesis\tlabel\n"a\tb\nc"\tH\tL\n"short\nP\tH\tL\n'
    assert triples(write("a.tsv", text)) == [("a\tb\nc", "H", "L"), ('"short', "", None), ("P", "H", "L")]
