"""The picture as a browser draws it, with real fonts."""

from itertools import combinations

import pytest

from maxcosine.prediction import picture
from maxcosine.prediction.answer import Answer, Match

PHONE = {"width": 390, "height": 844}
TEXT = "The Mayor told 1,200 neighbours that WWII memorials , hummingbirds and little bridges were flooded ."
WORDS = TEXT.split()
MEASURE = """texts => texts.map(text => {
  const {left, right, top, bottom} = text.getBoundingClientRect();
  return {left, right, top, bottom, size: text.getAttribute("font-size") * text.getScreenCTM().a};
})"""


@pytest.mark.parametrize("length", [4, 25, 60])
@pytest.mark.parametrize("name", ["pair.svg", "pair.html"])
@pytest.mark.parametrize("fonts", [picture.FONTS, "DejaVu Sans"], ids=["asked-for", "wider"])
def test_on_a_phone_all_the_type_can_be_read_and_none_overlaps(
    page, tmp_path, monkeypatch, fonts, name, length
):
    monkeypatch.setattr(picture, "FONTS", fonts)
    premise, hypothesis = (WORDS * 4)[:length], WORDS[-max(3, length // 4) :]
    alignments = (
        [Match(word, other[n % len(other)], -0.25) for n, word in enumerate(own)]
        for own, other in ((hypothesis, premise), (premise, hypothesis))
    )
    found = Answer("contradiction", {"contradiction": 1.0, "neutral": 0.0}, *alignments, explained=False)
    content = picture.svg(found) if name.endswith("svg") else picture.page([("", "a", "b", found)])
    (tmp_path / name).write_text(content, "utf-8")
    page.set_viewport_size(PHONE)
    page.goto((tmp_path / name).as_uri())
    texts = page.locator("text").evaluate_all(MEASURE)
    assert len(texts) > length
    assert all(text["size"] >= 11 and 0 < text["left"] < text["right"] < PHONE["width"] for text in texts)
    for one, other in combinations(texts, 2):
        across = min(one["right"], other["right"]) - max(one["left"], other["left"])
        down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
        assert across <= 0 or down < 2
