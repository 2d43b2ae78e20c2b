"""An export's settings for ordinary text. The stored export of format 5 has them all on."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from maxcosine import Predictor
from maxcosine.corpus.tokens import tokenise
from maxcosine.prediction.evidence import sentences_of
from maxcosine.prediction.folder import Export, Manifest
from maxcosine.prediction.lexicon import Lexicon
from maxcosine.prediction.reading import MAX_WORDS, Reading, Selection

HERE = Path(__file__).parent
WORDS = ["dog", "cat", "man", "horse", "runs", "sleeps", "sings", "red", "old", "not", "the"]
GERMAN, ENGLISH = "Der Laden ist heute nicht geöffnet.", "The old man sings."


def reading_as(reading):
    export = Export.load(HERE / "format5")
    return Predictor(replace(export, manifest=replace(export.manifest, reading=reading)))


@pytest.fixture(scope="module")
def predictor():
    return Predictor.load(HERE / "format5")


@pytest.fixture(scope="module")
def searching():
    return reading_as(Reading(evidence=Selection(20, 2)))


def made_up(count, seed=0):
    draw = random.Random(seed)
    return [f"A {' '.join(draw.sample(WORDS, 4))}." for _ in range(count)]


def test_earlier_formats_read_text_as_it_is_and_format_5_keeps_its_settings():
    assert Manifest.load(HERE / "format5").reading == Reading("en", True, Selection(20, 2))
    pair = ("A **dog** runs. " * 20, GERMAN)
    for folder in "format1/model", "format2", "format3", "format4":
        assert Predictor.load(HERE / folder).read([pair]) == [(*pair, (), None)]


@pytest.mark.parametrize(
    ("premise", "hypothesis", "part"),
    [
        (GERMAN, "Der Hund schläft.", "pair"),
        ("Il pleut.", "Il ne pleut pas.", "pair"),
        ("DER ZUG IST NICHT PÜNKTLICH.", "<b>Der Zug ist pünktlich.</b>", "pair"),
        ("Собака спит на диване.", ENGLISH, "premise"),
        (f"{GERMAN} " * 30, ENGLISH, "premise"),
        (ENGLISH, "El anciano canta una canción.", "hypothesis"),
        ("Die Tür ist offen.", ENGLISH, "premise"),
        (ENGLISH, "老人在唱歌。", "hypothesis"),
    ],
)
def test_another_language_gets_no_label_but_the_reason(predictor, premise, hypothesis, part):
    refused, other = predictor.predict([(premise, hypothesis), (ENGLISH, ENGLISH)])
    assert (refused.label, refused.error) == (None, f"the {part} does not seem to be in English")
    assert other.label


@pytest.mark.parametrize(
    "text",
    [
        "Zbigniew Brzeziński met Wojciech Jaruzelski in Szczecin.",
        "José María Aznar visited Santiago de Compostela.",
        "Dostoevsky (Фёдор Михайлович Достоевский) wrote novels.",
        "Beijing (北京) is the capital of China.",
        *("Dogs bark.", "No.", "1999", "x = 5"),
    ],
)
def test_english_is_read_however_short_or_full_of_names(predictor, text):
    assert predictor.read([(text, text)])[0].error is None


def test_the_language_need_not_be_english():
    german, english = reading_as(Reading("de")).read([(GERMAN, GERMAN), (ENGLISH, ENGLISH)])
    assert (german.error, english.error) == (None, "the pair does not seem to be in the language 'de'")


def test_markup_changes_no_answer_and_is_no_text_of_its_own(predictor):
    marked, only = predictor.predict([("- A dog does <b>not</b> run [1].", "THE CAT SLEEPS."), ("<hr>", "a")])
    assert [marked] == predictor.predict([("A dog does not run.", "The cat sleeps.")])
    assert only.error == "the premise is empty"


def test_the_evidence_is_the_sentences_with_the_closest_matches_and_decides_alone(searching, monkeypatch):
    monkeypatch.setattr("maxcosine.prediction.evidence.BLOCK", 7)
    sentences, claims = list(dict.fromkeys(made_up(30))), [" ".join(made_up(2, n)) for n in range(10)]
    whole = Predictor.load(HERE / "format4")
    for claim, found in zip(claims, searching.predict((" ".join(sentences), c) for c in claims), strict=True):
        alone = whole.predict((sentence, claim) for sentence in sentences)
        scores = {s: np.mean([m.cosine for m in a.alignment]) for s, a in zip(sentences, alone, strict=True)}
        assert sorted(map(scores.get, found.evidence)) == pytest.approx(
            sorted(scores.values())[-2:], abs=1e-5
        )
        assert found.evidence == sorted(found.evidence, key=sentences.index)
        [again] = whole.predict([(" ".join(found.evidence), claim)])
        assert found.probabilities == pytest.approx(again.probabilities, abs=1e-6)
        assert [m.word for m in found.premise_alignment] == tokenise(" ".join(found.evidence))


def test_a_short_premise_is_read_whole_and_a_longer_hypothesis_gets_more_sentences(searching):
    short, long, two = (
        " ".join(made_up(4)),
        " ".join(made_up(4)) + " Dog.",
        "dog " * 30 + "runs. A cat sleeps.",
    )
    cases = [(short, 1, 0), (long, 8, 1), (long, 9, 2), (long, 50, 2), (two, 8, 1), (two, 9, 0)]
    found = searching.predict((premise, "dog " * words) for premise, words, _ in cases)
    assert [len(each.evidence) for each in found] == [count for *_, count in cases]


def test_a_text_is_embedded_once_for_all_its_claims_across_chunks(searching, monkeypatch):
    monkeypatch.setattr("maxcosine.prediction.predictor.CHUNK_TOKENS", 30)
    embed, seen = Lexicon.embed, []

    def counting(self, pairs, window):
        seen.extend(premise for premise, _, _ in pairs)
        return embed(self, pairs, window)

    monkeypatch.setattr(Lexicon, "embed", counting)
    texts = [" ".join([mark, *made_up(20)]) for mark in ("Zorp one.", "Zorp two.")]
    pairs = [(text, claim) for claim in made_up(6, seed=1) for text in texts]
    together = searching.predict(pairs)
    assert [seen.count(["zorp", number, "."]) for number in ("one", "two")] == [1, 1]
    assert [each.evidence for each in together] == [searching.predict([pair])[0].evidence for pair in pairs]


def test_sentences_stand_in_the_text_and_lose_none_of_it():
    text = "A Heading\nDr. Lee paid $4.20 in 1932. It was\nnot much! So " + "and so on " * 90 + "x" * 700
    found = sentences_of(text)
    assert found[:3] == ["A Heading", "Dr. Lee paid $4.20 in 1932.", "It was\nnot much!"]
    assert all(sentence in text and len(sentence) <= 200 for sentence in found)
    assert "".join("".join(found).split()) == "".join(text.split())


def test_the_longest_premise_is_searched_even_with_no_full_stop(searching):
    half = "old man " * (MAX_WORDS // 4 - 1)
    found, refused = searching.predict(
        (f"{half}the red cat sleeps {half}{more}", "cat") for more in ("", "a")
    )
    assert found.label and "cat" in " ".join(found.evidence)
    assert refused.error == "the premise has more than 50,000 words"


@pytest.mark.parametrize(
    ("end", "problem"),
    [
        ("x" * 10**6, "1,000,000 characters"),
        ("!" * 200_000, "200,000 tokens"),
        ("\ud83d", "not valid Unicode"),
    ],
    ids=["characters", "tokens", "half an emoji"],
)
def test_a_long_premise_that_cannot_be_searched_says_why(searching, end, problem):
    assert problem in searching.predict([("dog " * 30 + end, "a dog")])[0].error
