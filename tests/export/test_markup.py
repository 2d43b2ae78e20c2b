import random

import pytest

from maxcosine.corpus.tokens import tokenise
from maxcosine.prediction.markup import plain

SENTENCE = "The gate is not open."


@pytest.mark.parametrize(
    "word",
    [
        *(f"{mark}not{mark}" for mark in ("*", "**", "***", "_", "__", "`")),
        *(f"n{mark}ot" for mark in ("\u200d", "\u200c", "\u2062", "\u034f", "\x00", "\U000e0041", "&shy;")),
        *("<b>not</b>", "<EM class='x'>not</EM>", "<b><i>n</i>ot</b>", "&#110;ot", "NOT"),
        *("[not](https://example.org/a_(b))", '<a href="x">not</a>', "not<!-- very -->"),
        *("~~always~~ not", "<del>so <b>very</b></del> not", "<s>now</s>not", "n\u0336o\u0336w\u0336 not"),
        '<span style="text-decoration: line-through">so <span>very</span> much</span> not',
    ],
)
def test_a_word_reads_the_same_however_it_is_marked(word):
    assert plain(f"The gate is {word} open.") == SENTENCE


@pytest.mark.parametrize(
    "form",
    [
        *("- {}.", "* **{}.**", "• {}.", "1. {}.", "2) {}.", "> {}.", "## {}.", "    {}.", "<p>{}.</p>"),
        *("<ul><li>{}.</li></ul>", "<style>p {{ top: 0 }}</style>{}.", "```\n{}.\n```", "{}.\n\n---"),
        *("{} [1].", "{}[12].", "{}.[1][2]", "{} [3, 4].", "{}.[^a]", "{}.²", "{}.<sup>7</sup>"),
        *("{}.<sup>[7]</sup>", "{}. [Source: doc_3]", "{} (source: a memo).", "{}.[citation needed]"),
        *("{}【4:0†source】.", "{} (Lee et al., 2020).", "{} [doc2].", "{} [[1]](https://example.org)."),
        *("{} ([guide](https://example.org/g)).", "{} (https://example.org).", "{}. https://example.org/a"),
        *("{}. [More](https://example.org)", "{}. [Read more](x)", "{}.[1](x)[2](y)"),
        "{} (Lee et al., 2020; Roy & Kim, 2021).",
    ],
)
def test_a_sentence_reads_the_same_in_a_list_or_with_a_citation(form):
    assert plain(form.format(SENTENCE[:-1])) == SENTENCE


@pytest.mark.parametrize(
    "text",
    [
        *("a < b", "a<b and c>d", "2 * 3 * 4", "2*3*4", "x**2 + y**2", "use snake_case or my_other_name"),
        *(
            "42.",
            "It opened (Paris, 1900).",
            "-8 degrees",
            "1932. It was cold.",
            "> 5 mg is too much",
            "#1 in the U.S.",
            "AT&T and R&D",
        ),
        *("It is [not] open (except on Sundays).", "He [the mayor] left in [1932].", "[Note]: closed"),
        *("The list is [1, 2, 3].", "x lies in [0, 1].", "items[1] is red, as is a[2].", "a List<String>"),
        *("The site is https://example.org/a_b_c.", "It costs €5, £4 or $6 at 9°C.", "about ~5 or ~6"),
        *(
            "NASA and the FBI met.",
            "`` so '' and `` so ''",
            "it`s Kim`s",
            "Café “Zoë” — ½ m²",
            r"C:\temp\new",
        ),
        "One line\nand another.\n\nA paragraph.",
    ],
)
def test_plain_text_is_left_as_it_is(text):
    assert plain(text) == text


def test_what_markup_means_is_kept():
    assert plain("He won [3](x) medals and scored <a href='y'>5</a>.") == "He won 3 medals and scored 5."
    assert plain("The vote is over. [Smith lost](x).") == "The vote is over. Smith lost."
    assert "no" not in plain("5 ✕ 3 cm").split()
    assert plain("10<sup>3</sup> on the 2<sup>nd</sup>") == "10^3 on the 2nd"
    assert plain("<td>1</td><td>2</td>one<br>two").split() == ["1", "2", "one", "two"]
    assert plain("An <s> that is never closed hides nothing.") == "An that is never closed hides nothing."
    assert plain("> " * 30 + "deep\n\nand later").split()[-3:] == ["deep", "and", "later"]


def test_capitals_become_ordinary_text():
    assert (
        plain("THE GATE IS NOT OPEN. I THINK I SAW IT! Ask NASA.")
        == f"{SENTENCE} I think I saw it! Ask NASA."
    )


def test_symbols_become_words_of_their_own():
    assert [plain("Tests: ✅"), plain("Tests: **❌**"), plain("✔️")] == ["Tests: yes", "Tests: no", "yes"]
    words = [plain(symbol) for symbol in "👍👎🔴🟢≠≤≥↑↓₹₩\U0001faff"]
    assert len(set(words)) == len(words) and all(map(str.isascii, words))


def test_no_mixture_of_marks_fails_or_loses_a_word_that_nothing_hides():
    marks = [*"*_`[]()<>#-\n\\&!^ \x01\x03\u200d✅", "**", "<b>", "</b>", "</s>", "<p>", "1. ", "[1]", "  "]
    draw = random.Random(0)
    for _ in range(500):
        before, after = ("".join(draw.choices(marks, k=draw.randint(0, 8))) for _ in "ba")
        found = plain(f"{before} , word , {after}")
        assert "word" in tokenise(found) and found.replace("\n", "").isprintable(), (before, after)
