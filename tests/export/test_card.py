from dataclasses import replace
from types import SimpleNamespace

import pytest

from maxcosine.corpus.summary import Summary, Taught
from maxcosine.export.card import model_card
from maxcosine.records.results import Results
from maxcosine.vectors.embedding import Coverage


@pytest.fixture
def edits():
    return {}


@pytest.fixture
def card(every_model, gathered, edits):
    ensemble, export, _ = gathered("base")

    def write(corpus="snli", vectors="glove.840B.300d", official=True, available=48, taught=None, start=None):
        summary = replace(
            Summary.load(every_model.prepare), train_pairs_before_sampling=available, taught=taught
        )
        for name, split in summary.splits.items():
            summary.splits[name] = replace(split, source=corpus, official=official)
        glove = replace(Coverage.load(every_model.embed("glove")), source=vectors, official=True)
        run = ensemble.runs[0]
        run = replace(run, start="digest" if start else "", settings=replace(run.settings, start_from=start))
        trained = SimpleNamespace(
            dropout=ensemble.dropout, runs=[run], arm=replace(ensemble.arm, edits=edits)
        )
        return model_card(export, trained, summary, {"glove": glove})

    return write


@pytest.mark.parametrize(
    ("data", "notice"),
    [
        ({}, "> Trained on the paper's data"),
        ({"corpus": "demo", "official": False}, "> **A demo model.**"),
        ({"official": False}, "> **Not trained on the paper's data:** the corpus"),
        ({"available": 1000}, "> **Not trained on the paper's data:** it saw 48 of 1,000"),
        ({"vectors": "glove-twitter-25"}, "> **Not trained on the paper's data:** the glove vectors"),
    ],
)
def test_the_card_opens_with_whose_data_it_is(card, data, notice):
    assert card(**data).splitlines()[2].startswith(notice)


def test_the_card_gives_the_measured_accuracy(card, every_model):
    accuracy = Results.load(every_model.ensemble).choose("base").accuracy("test")
    assert f"| test | snli | 30 | {accuracy:.2f} |" in card()


def test_the_card_says_that_pairs_were_model_labelled(card):
    assert "model-labelled" not in card()
    assert r"> 5 of the train pairs are model-labelled, by a\_b" in card(taught=Taught(5, ["a_b"], 1))


def test_the_card_says_that_code_was_edited(card, edits):
    assert "edited code" not in card()
    edits["vectors"] = "digest"
    assert "edited code**, in the library's vectors." in card()


def test_a_source_name_is_not_markup(card):
    assert r"| a\|b \<img\> \[c\](d) |" in card(corpus="a|b\n<img> [c](d)")


def test_the_card_keeps_a_sources_password_and_folders_private(card):
    text = card(corpus="https://me:secret@example.invalid/a.zip?token=secret", vectors="/secret/b.txt")
    assert "secret" not in text
    assert "a.zip" in text


def test_the_card_names_the_model_that_it_was_fine_tuned_from(card):
    assert "fine-tuned" not in card()
    assert "**It was fine-tuned** from the export “english”" in card(start="/secret/english")
