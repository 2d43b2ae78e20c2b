import random
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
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


def words(root):
    """Each drawn word with its box."""
    groups = (group for group in root.iterfind("{*}g") if group.find("{*}rect") is not None)
    return [
        (
            group.find("{*}text").text,
            *(float(group.find("{*}rect").get(k)) for k in ("x", "y", "width", "height")),
        )
        for group in groups
    ]


def joined(root):
    """The positions, among all drawn words, of the two boxes that each line touches."""
    boxes = words(root)

    def box_at(x, y):
        [found] = (
            n for n, (_, a, b, w, h) in enumerate(boxes) if -0.2 < x - a < w + 0.2 and -0.2 < y - b < h + 0.2
        )
        return found

    paths = (list(map(float, re.findall(r"[\d.]+", path.get("d")))) for path in root.iterfind("{*}path"))
    return sorted((box_at(*points[:2]), box_at(*points[-2:])) for points in paths)


@pytest.mark.parametrize("length", [1, 6, 150])
@pytest.mark.parametrize("vocabulary", [["the", "dog"], ["כלב", "رجل"], ["犬が走る", "w" * 12]])
def test_every_match_has_a_line_between_its_own_two_words_inside_the_picture(length, vocabulary):
    draw = random.Random(length)
    premise, hypothesis = draw.choices(vocabulary, k=length + 2), draw.choices(vocabulary, k=length)
    found = prediction(premise, hypothesis)
    root, after = ElementTree.fromstring(picture.svg(found)), len(premise)
    expected = {(at, after + word) for word, at in enumerate(found.positions[0])}
    expected |= {(word, after + at) for word, at in enumerate(found.positions[1])}
    assert joined(root) == sorted(expected)
    assert [word for word, *_ in words(root)] == premise + hypothesis
    for _, x, y, width, height in words(root):
        assert 0 < x < x + width < float(root.get("width")) and 0 < y < y + height < float(root.get("height"))


def test_words_that_read_from_right_to_left_run_down_the_page():
    boxes = words(ElementTree.fromstring(picture.svg(prediction(["a", "כלב", "רץ"], ["dog"]))))[:3]
    assert len({x for _, x, *_ in boxes}) == 1 and boxes[0][2] < boxes[1][2] < boxes[2][2]


def test_it_gives_the_label_and_its_probabilities_and_says_if_the_matches_are_no_reason():
    found = prediction(["a"], ["b"])
    texts = [text.text for text in ElementTree.fromstring(picture.svg(found)).iterfind(".//{*}text")]
    assert texts[:7] == ["entailment", "entailment", "80.0%", "contradiction", "12.5%", "neutral", "7.5%"]
    assert picture.CAVEAT not in texts and picture.CAVEAT in picture.svg(replace(found, explained=False))
    assert "No label: &lt;why&gt;." in picture.svg(refusal("<why>"))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("</text><script>x</script>", "</text><script>x</script>"),
        ('"&amp;]]><!--', '"&amp;]]><!--'),
        ("a\x00\x1b\u202e\ud800\uffff", r"a\x00\x1b\u202e\ud800\uffff"),
        ("می\u200cرود", "می\u200cرود"),
        ("x" * 5000, "x" * 31 + "…"),
    ],
)
def test_a_word_or_a_label_stays_text(text, shown):
    found = replace(prediction([text], [text]), label=text, probabilities={text: 1.0})
    root = ElementTree.fromstring(picture.svg(found).encode())
    assert [word for word, *_ in words(root)] == [shown, shown] and root.find("{*}text").text == shown

    def tags(text):
        drawn = replace(prediction([text], [text]), label=text, probabilities={text: 1.0})
        return re.findall(r"<[^\s>]*", picture.page([(text, text, text, drawn)], text).encode().decode())

    assert tags(text) == tags("plain")


def test_a_notebook_shows_the_picture_with_a_line_to_the_very_word_that_was_matched():
    predictor = Predictor.load(Path(__file__).parent / "format1" / "model")
    [found] = predictor.predict([("the man runs the dog", "dog the")])
    assert found._repr_html_() == found._repr_svg_() == picture.svg(found)
    assert found.positions[0] == [4, 0] and {(4, 5), (0, 6), (3, 6)} <= set(
        joined(ElementTree.fromstring(picture.svg(found)))
    )


def test_it_needs_only_the_standard_library():
    source = Path(picture.__file__).parents[2]
    subprocess.run([sys.executable, "-S", "-m", picture.__name__], cwd=source, check=True)
