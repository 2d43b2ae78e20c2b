import random
import re
import subprocess
import sys
from dataclasses import replace
from itertools import combinations, groupby
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

from maxcosine import Predictor
from maxcosine.prediction import picture
from maxcosine.prediction.predictor import Match, Prediction, refusal

PROBABILITIES = {"entailment": 0.8, "contradiction": 0.125, "neutral": 0.075}


def prediction(premise, hypothesis, seed=0):
    draw = random.Random(seed)
    sides = (hypothesis, premise), (premise, hypothesis)
    positions = tuple([draw.randrange(len(other)) for _ in own] for own, other in sides)
    alignments = (
        [Match(word, other[at], draw.uniform(-1, 1)) for word, at in zip(own, targets, strict=True)]
        for (own, other), targets in zip(sides, positions, strict=True)
    )
    return Prediction("entailment", PROBABILITIES, *alignments, positions=positions)


class Drawn(NamedTuple):
    word: str
    notes: list[str]
    colour: str
    x: float
    y: float
    width: float
    height: float


def drawn(found):
    return ElementTree.fromstring(picture.svg(found).encode())


def texts(root):
    return [text.text for text in root.iterfind(".//{*}text")]


def words(root):
    """Each drawn word with its box."""
    boxes = ((texts(group), group.find("{*}rect")) for group in root.iterfind("{*}g[{*}rect]"))
    return [
        Drawn(word, notes, box.get("fill"), *(float(box.get(key)) for key in Drawn._fields[3:]))
        for (word, *notes), box in boxes
    ]


def joined(root):
    """The positions, among all drawn words, of the two boxes that each line touches. The key's is level."""
    boxes = words(root)

    def box_at(x, y):
        [found] = (n for n, (*_, a, b, w, h) in enumerate(boxes) if 0 < x - a < w and -0.2 < y - b < h + 0.2)
        return found

    paths = (list(map(float, re.findall(r"[\d.]+", path.get("d")))) for path in root.iterfind("{*}path"))
    return sorted((box_at(*ends[:2]), box_at(*ends[-2:])) for ends in paths if ends[1] != ends[-1])


@pytest.mark.parametrize("length", [1, 4])
@pytest.mark.parametrize("vocabulary", [["the", "The", "dog"], ["כלב", "رجل"], ["犬が", "."]])
def test_in_a_short_pair_every_match_has_a_line_between_its_own_two_words(length, vocabulary):
    draw = random.Random(length)
    premise, hypothesis = draw.choices(vocabulary, k=length + 2), draw.choices(vocabulary, k=length)
    found, after = prediction(premise, hypothesis), len(premise)
    expected = {(at, after + word) for word, at in enumerate(found.positions[0])}
    expected |= {(word, after + at) for word, at in enumerate(found.positions[1])}
    assert joined(drawn(found)) == sorted(expected)


@pytest.mark.parametrize("seed", range(5))
def test_in_a_long_pair_each_match_is_named_under_its_word_and_marked_where_it_stands(seed):
    draw, vocabulary = random.Random(seed), ["dog", "Dog", "runs", "outside"]
    found = prediction(draw.choices(vocabulary, k=60), draw.choices(vocabulary, k=9), seed)
    root = drawn(found)
    premise, hypothesis = words(root)[:60], words(root)[60:]
    assert joined(root) == []
    assert {n for n, word in enumerate(premise) if word.colour != picture.PAPER} == set(found.positions[0])
    for shown, (word, match, cosine), at in zip(hypothesis, found.alignment, found.positions[0], strict=True):
        assert shown.notes == [match, f"{cosine:.2f}"]
        if word.lower() == match.lower():
            assert shown.colour == picture.CHIP
        else:
            assert shown.colour == premise[at].colour == picture.TINT
            assert word in premise[at].notes[0].split(", ")


@pytest.mark.parametrize("length", [1, 6, 150])
@pytest.mark.parametrize(
    "vocabulary", [["the", "dog", ","], ["כלב", "رجل", "a"], ["犬が走る", "w" * 24, "."]]
)
def test_every_word_is_drawn_in_order_inside_the_picture_and_covers_no_other(length, vocabulary):
    draw = random.Random(length)
    premise, hypothesis = draw.choices(vocabulary, k=length + 2), draw.choices(vocabulary, k=length)
    root = drawn(prediction(premise, hypothesis))
    assert [box.word for box in words(root)] == premise + hypothesis
    for *_, x, y, width, height in words(root):
        assert 0 < x < x + width < float(root.get("width")) and 0 < y < y + height < float(root.get("height"))
    for one, other in combinations(words(root), 2):
        assert one.y + one.height < other.y or one.x + one.width < other.x or other.x + other.width < one.x


def test_a_sentence_runs_in_the_direction_of_its_script_and_a_foreign_phrase_in_its_own():
    boxes = words(drawn(prediction(["כלב", "new", "york", "רץ", "."], ["a", "כלב", "רץ", "b"])))
    premise, hypothesis = (
        [box.word for box in sorted(row, key=lambda box: box.x)] for row in (boxes[:5], boxes[5:])
    )
    assert premise == [".", "רץ", "new", "york", "כלב"] and hypothesis == ["a", "רץ", "כלב", "b"]


def test_sentences_chosen_from_a_longer_premise_are_said_to_be_so_and_stand_apart():
    found = prediction(["Dogs", "do", "n't", "run", ".", "Why", "?", "Heat"], ["dogs", "rest"])
    root = drawn(replace(found, evidence=["Dogs don't run.", "Why?", "Heat"]))
    rows = [" ".join(box.word for box in row) for _, row in groupby(words(root), lambda box: box.y)]
    assert rows == ["Dogs do n't run .", "Why ?", "Heat", "dogs rest"]
    assert picture.CHOSEN in " ".join(texts(root)) and "longer" not in picture.svg(found)


@pytest.mark.parametrize("length", [2, 30])
def test_the_sentences_are_labelled_and_the_key_has_the_colour_of_every_box(length):
    root = drawn(prediction(["dog"] * length, ["dog", "animal"], seed=1))
    below = words(root)[-1].y
    key = {box.get("fill") for box in root.iterfind("{*}rect") if float(box.get("y")) > below}
    assert {picture.TINT, picture.CHIP} == {box.colour for box in words(root)} - {picture.PAPER} <= key
    assert {"Premise", "Hypothesis"} <= set(texts(root))


def test_it_gives_the_label_and_its_probabilities_and_says_if_the_matches_are_no_reason():
    found = prediction(["a"], ["b"])
    shown = texts(drawn(found))
    assert shown[:7] == ["entailment", "entailment", "80.0%", "contradiction", "12.5%", "neutral", "7.5%"]
    assert picture.CAVEAT not in " ".join(shown)
    assert picture.CAVEAT in " ".join(texts(drawn(replace(found, explained=False))))
    assert "No label: &lt;why&gt;." in picture.svg(refusal("<why>"))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("</text><script>x</script>", "</text><script>x</script>"),
        ('"&amp;]]><!--', '"&amp;]]><!--'),
        ("\x00\u202e\ud800\uffff", r"\x00\u202e\ud800\uffff"),
        ("می\u200cرود", "می\u200cرود"),
    ],
)
def test_a_word_or_a_label_stays_text(text, shown):
    found = replace(prediction([text], [text]), label=text, probabilities={text: 1.0})
    root = drawn(found)
    assert [box.word for box in words(root)] == [shown, shown] and texts(root)[0] == shown

    def tags(text):
        found = replace(prediction([text], [text]), label=text, probabilities={text: 1.0})
        return re.findall(r"<[^\s>]*", picture.page([(text, text, text, found)], text).encode().decode())

    assert tags(text) == tags("plain")


def test_a_word_that_is_wider_than_the_picture_is_cut_and_shows_whole_under_the_pointer():
    root = drawn(prediction(["x" * 5000], ["y"]))
    assert re.fullmatch("x{30,40}…", words(root)[0].word)
    assert root.find("{*}g[{*}rect]/{*}title").text.startswith("x" * 5000)


def test_a_notebook_shows_the_picture_with_a_line_to_the_very_word_that_was_matched():
    predictor = Predictor.load(Path(__file__).parent / "format1" / "model")
    [found] = predictor.predict([("the man runs the dog", "dog the")])
    assert found._repr_html_() == found._repr_svg_() == picture.svg(found)
    assert found.positions[0] == [4, 0] and {(4, 5), (0, 6), (3, 6)} <= set(joined(drawn(found)))


def test_it_needs_only_the_standard_library():
    source = Path(picture.__file__).parents[2]
    subprocess.run([sys.executable, "-S", "-m", picture.__name__], cwd=source, check=True)
