import random
import unicodedata

import pytest

from maxcosine.corpus.tokens import MAX_CHARACTERS, MAX_TOKENS, sentence_problem, tokenise

TREEBANK = [
    ("The man's dog doesn't bark.", "the man 's dog does n't bark ."),
    ("They can't, won't and cannot; I'd've.", "they ca n't , wo n't and can not ; i 'd 've ."),
    ("A T-shirt (red/blue) costs $1,000.50!", "a t-shirt ( red/blue ) costs $ 1,000.50 !"),
    ("Dr. O'Neil left the U.S. at 10:30...", "dr. o'neil left the u.s. at 10:30 ..."),
    ('The girls\' coach said "go".', 'the girls \' coach said " go " .'),
    ("“It isn’t here”—she’s sure…", "\" it is n't here \" -- she 's sure ..."),
    ("A ﬁne\u00a0café, soft\u00adly lit\0", "a fine café , softly lit"),
    ("Кот спит, बिल्ली सोती", "кот спит , बिल्ली सोती"),
    ("`` Go '' -LRB- now -RRB-", "`` go '' -lrb- now -rrb-"),
]


@pytest.mark.parametrize(("text", "tokens"), TREEBANK)
def test_sentences_split_as_in_the_treebank(text, tokens):
    assert tokenise(text) == tokens.split()
    assert tokenise(unicodedata.normalize("NFD", text)) == tokens.split()
    assert tokenise(tokens) == tokens.split()


def test_case_can_be_kept():
    assert tokenise("Mr. Li DOESN'T", lowercase=False) == ["Mr.", "Li", "DOES", "N'T"]


def test_random_text_loses_nothing_but_spaces_and_is_stable_once_tokenised():
    generator = random.Random(0)
    pieces = [*"  ,.-'\"(/:&", "do", "n't", "'s", " cannot ", "12", "é", "dog"]
    for _ in range(2000):
        text = "".join(generator.choices(pieces, k=8))
        tokens = tokenise(text)
        assert "".join(tokens) == text.replace(" ", "")
        assert tokenise(" ".join(tokens)) == tokens


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("a " * MAX_TOKENS, None),
        ("!" * (MAX_TOKENS + 1), "has more than 1,000 tokens"),
        ("a" * (MAX_CHARACTERS + 1), "has more than 50,000 characters"),
        (" \u200b\t\0", "is empty"),
        ("caf\udce9", "is not valid Unicode"),
    ],
    ids=range(5),
)
def test_unreadable_sentences_are_named(text, problem):
    assert sentence_problem(text) == problem
