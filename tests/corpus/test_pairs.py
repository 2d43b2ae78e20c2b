import pytest

from maxcosine.config.params import Columns
from maxcosine.corpus.pairs import read_files
from maxcosine.corpus.summary import Skipped
from maxcosine.errors import InputError


def read_pairs(path, *columns, **options):
    return read_files([(path, None)], *columns, **options)


def labelled(*labels):
    return [("P", "H", label) for label in labels]


def test_labels_are_lower_case_names_in_the_papers_order(write):
    path = write("a.jsonl", labelled("Neutral", " NEUTRAL\u200b", "another", "contradiction", "entailment"))
    counts = [("entailment", 1), ("contradiction", 1), ("neutral", 2), ("another", 1)]
    assert list(read_pairs(path).labels.items()) == counts


def test_integer_labels_take_the_stated_order(write):
    pairs = read_pairs(write("a.jsonl", labelled(1, "0", 1.0, -1)), labels=["Yes", "no"])
    assert [row.label for row in pairs.rows] == ["no", "yes", "no"]


@pytest.mark.parametrize("one", ["1.00", "1,0", "1.000e+00", "1E+00"])
def test_an_integer_label_in_any_number_format_is_not_taken_for_a_name(write, one):
    assert read_pairs(write("a.jsonl", labelled(one)), labels=["yes", "no"]).labels == {"no": 1}


def test_skipped_rows_are_counted_by_reason_with_their_first_lines(write):
    rows = [*labelled("yes", "-", -1, None, "", "hidden", "NA"), ("a " * 1001, "H", "yes"), ("P", " ", "yes")]
    pairs = read_pairs(write("a.jsonl", rows))
    assert len(pairs.rows) == 1
    assert pairs.skipped == {
        "no gold label": Skipped(6, [2, 3, 4, 5, 6], "a.jsonl"),
        "the premise has more than 1,000 tokens": Skipped(1, [8], "a.jsonl"),
        "the hypothesis is empty": Skipped(1, [9], "a.jsonl"),
    }


def test_a_huge_csv_cell_is_skipped_like_any_long_sentence(write):
    pairs = read_pairs(write("a.csv", f"premise,hypothesis,label\n{'a ' * 100_000},H,yes\nP,H,yes\n"))
    assert list(pairs.skipped) == ["the premise has more than 50,000 characters"]


@pytest.mark.parametrize(
    ("content", "names", "message"),
    [
        (labelled("-", 0), None, "line 2: the label 0 is a number.*--labels"),
        (labelled(1, 2), ["a", "b"], "line 2: the label is 2, but only these have names: 0=a, 1=b"),
        (labelled(0.5), ["a", "b"], "line 1: the label is 0.5"),
        (labelled("neutral", "neutral.", "neutral."), None, "line 2: the label 'neutral.' looks like a slip"),
        (labelled("neutral", "nuetral"), None, "line 2: the label 'nuetral' looks like a slip"),
        (labelled(*["paraphrase"] * 20, "paraphrse"), None, "line 21: .* slip for 'paraphrase'.*=NAME"),
        (labelled(0), ["0=a", "b"], "Rename each label once"),
        (labelled(0), ["a", "A"], "must differ"),
        (labelled("\x1b[32myes"), None, "line 1: .* cannot be shown"),
        (labelled(*(f"id{n}" for n in range(200))), None, "line 101: more than 100 labels"),
        (labelled("-", "-"), None, r"no usable pair: 2 skipped, no gold label \(lines 1, 2\)"),
        ("premise,hypothesis,label\n", None, "no usable pair: it has no rows"),
        ("premise\thypothesis\tlabel\nP\tH\ta\nP\tQ\tH\ta\n", None, "line 3: the row has 4 cells"),
        ('{"premise": "P", "hypothesis": "H", "label": "a"}\n{"prem', None, "line 2: the line is not JSON"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(write, content, names, message):
    with pytest.raises(InputError, match=message):
        read_pairs(write("a.txt", content), labels=names)


@pytest.mark.parametrize(
    "labels",
    [
        ["related"] * 20 + ["unrelated"],
        ["a entails b"] * 20 + ["b entails a"],
        ["level 1"] * 20 + ["level 2"],
        ["entailment"] * 20 + ["not_entailment"],
        ["a", "a+", "a-"],
    ],
)
def test_labels_that_are_alike_on_purpose_pass(write, labels):
    assert len(read_pairs(write("a.jsonl", labelled(*labels))).labels) == len(set(labels))


def test_any_label_can_be_renamed_or_dropped(write):
    path = write("a.jsonl", labelled("Yes", 2.0, -1, "unsure", "neutral", "neutral."))
    pairs = read_pairs(path, labels=["yes=entailment", "2=e", "-1=c", "unsure=-", "neutral.=neutral"])
    assert pairs.labels == {"entailment": 2, "contradiction": 1, "neutral": 2}
    assert pairs.skipped["no gold label"].lines == [4]


def test_ids_are_the_files_own_or_line_numbers_and_never_repeat(write):
    text = "pair_ID,premise,hypothesis,label\n" + "".join(f"{i},P,H,L\n" for i in ["a", "a#2", "a", "", "5"])
    pairs = read_pairs(write("a.csv", text))
    assert ([row.id for row in pairs.rows], pairs.repeated_ids) == (["a", "a#2", "a#3", "5", "5#2"], 2)


def test_a_header_is_not_taken_for_a_pair_when_columns_are_numbered(write):
    path = write("a.csv", "left,right,verdict\n" + "P,H,yes\nP,H,no\n" * 40)
    with pytest.raises(InputError, match=r"line 1: .*'verdict', so this seems to be a header"):
        read_pairs(path, Columns(1, 2, 3), strict=True)


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        (None, ["entailment", "contradiction", "neutral"]),
        (["c", "e", "n"], ["e", "c", "n"]),
        (["no", "yes", "maybe"], ["yes", "no", "maybe"]),
        (["neutral=-"], ["entailment", "contradiction"]),
    ],
)
def test_a_hub_file_names_its_own_classes(hub_file, stated, expected):
    path = hub_file([1, 0, -1, 2], ["contradiction", "entailment", "neutral"])
    assert [row.label for row in read_pairs(path, labels=stated).rows] == expected


@pytest.mark.parametrize("stated", [["entailment", "neutral", "contradiction"], ["2=e"]])
def test_an_order_that_a_hub_file_contradicts_is_refused(hub_file, stated):
    with pytest.raises(InputError, match=r"hub.parquet names its own classes \(0=contradiction"):
        read_pairs(hub_file([0], ["contradiction", "entailment", "neutral"]), labels=stated)


@pytest.mark.parametrize("numbers", [[1], [0, 1]])
def test_a_hub_file_that_names_contradiction_has_three_classes_without_one(hub_file, numbers):
    three = ["entailment", "neutral", "contradiction"]
    pairs = read_pairs(hub_file(numbers * 100, three))
    assert not pairs.is_binary(three, None) and not pairs.like_scitail
    pairs = read_pairs(hub_file(numbers * 100, three[:2]))
    assert pairs.like_scitail
    with pytest.raises(InputError, match="--no-binary"):
        pairs.is_binary(three, None)


def test_classes_named_by_numbers_state_nothing(hub_file):
    with pytest.raises(InputError, match="is a number"):
        read_pairs(hub_file([0, 1], ["0", "1"]))
    assert read_pairs(hub_file([1], ["0", "1"]), labels=["a", "b"]).labels == {"b": 1}
