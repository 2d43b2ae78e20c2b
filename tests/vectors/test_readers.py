import gzip
import pickle
import re
import struct
import subprocess
import sys
import zipfile
from functools import partial

import numpy as np
import pytest
from gensim.models import KeyedVectors
from tqdm import tqdm

from maxcosine.errors import InputError
from maxcosine.vectors import readers
from maxcosine.vectors.readers import read_vectors

CLEAN = {"cat": [0.5, -1], "naïve": [2, 0.25]}


def packed(*values):
    return struct.pack(f"<{len(values)}f", *values)


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, wanted=lambda _: True):
        path = tmp_path / "vectors"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return {word: vector.tolist() for word, vector in read_vectors(path, wanted)}

    return write_and_read


@pytest.mark.parametrize("width", [1, 2, 300])
@pytest.mark.parametrize(("is_binary", "header"), [(True, True), (False, True), (False, False)])
@pytest.mark.parametrize("name", ["plain", "packed.gz", "packed.zip"])
def test_files_that_gensim_writes_read_as_gensim_reads_them(
    tmp_path, monkeypatch, width, is_binary, header, name
):
    monkeypatch.setattr(readers, "BLOCK", 101)
    words = [
        "the",
        "The",
        "naïve",
        "犬",
        "1999",
        "nan",
        '"',
        "#",
        ".\xa0.",
        "",
        *(f"w{i}" for i in range(30)),
    ]
    saved = KeyedVectors(width)
    saved.add_vectors(words, np.random.default_rng(width).normal(size=(len(words), width)) ** 3)
    plain = tmp_path / "plain"
    saved.save_word2vec_format(str(plain), binary=is_binary, write_header=header)
    (tmp_path / "packed.gz").write_bytes(gzip.compress(plain.read_bytes(), 1))
    with zipfile.ZipFile(tmp_path / "packed.zip", "w") as archive:
        archive.write(plain, "inner")

    expected = KeyedVectors.load_word2vec_format(str(plain), binary=is_binary, no_header=not header)
    found = dict(read_vectors(tmp_path / name, lambda _: True))
    assert list(found) == expected.index_to_key
    np.testing.assert_array_equal(np.array(list(found.values())), expected.vectors, strict=True)


@pytest.mark.parametrize(
    "content",
    [
        "cat 0.5 -1\nnaïve 2 0.25",
        "\ufeffcat 0.5 -1\r\nnaïve 2 0.25\r\n",
        "\ufeff\n2 2 \r\n\ncat 0.5 -1 \n \nnaïve 2 0.25 \n\n",
        "2\t2\ncat\t0.5\t-1\nnaïve\t2 0.25\n",
        "  cat    .5  -1.\nnaïve  +2E0  25e-2\n",
        "cat 0.5 -1\nnaïve 2 0.25\ncat 9 9\n",
        "0 1 2\ncat 0.5 -1\nnaïve 2 0.25\n",
        '"word" "1" "2"\ncat 0.5 -1\nnaïve 2 0.25\n',
        "lemma 0 1\ncat 0.5 -1\nnaïve 2 0.25\n",
        " 0 1\ncat 0.5 -1\nnaïve 2 0.25\n",
        "word\t0\t1\r\ncat\t0.5\t-1\r\nnaïve\t2\t0.25\r\n",
        b"2 2\ncat " + packed(0.5, -1) + "\nnaïve ".encode() + packed(2, 0.25) + b"\n",
        b"3 2\ncat " + packed(0.5, -1) + "naïve ".encode() + packed(2, 0.25) + b"cat " + packed(9, 9),
    ],
)
def test_every_spelling_of_a_file_gives_the_same_vectors(read, content):
    assert read(content) == CLEAN


@pytest.mark.parametrize(
    "word", ["new york", ". . .", "\xa0", "a\x85b", "a\u2028b", "a\x01b", "7", "7 up", "inf"]
)
def test_an_odd_word_is_kept_whole_on_any_line(read, word):
    assert read(f"{word} 1 2\nb 3 4\n")[word] == [1, 2]
    assert read(f"2 2\nb 3 4\n{word} 1 2\n")[word] == [1, 2]


@pytest.mark.parametrize("values", [b"5\n @ \n\n?", b"\xcd\xcc\x8c\xbf\xcd\xcc\x8c\x3f"])
def test_binary_values_may_look_like_text(read, values):
    content = b"2 2\na " + values + b"b " + packed(1, 2)
    assert read(content) == {"a": list(struct.unpack("<2f", values)), "b": [1, 2]}


def test_a_word_that_word2vec_cut_inside_a_character_does_not_spoil_the_file(read):
    cut = ("犬" * 33).encode()[:-1]
    assert read(b"2 1\n" + cut + b" " + packed(1) + b"cat " + packed(2))["cat"] == [2]


def test_only_a_first_line_that_counts_the_columns_is_a_header(read):
    assert read("lemma 0 1 2 3 4\na 5 6 7 8 9\n") == {"a": [5, 6, 7, 8, 9]}
    assert read("cat 0 1\nword 0 1\n") == {"cat": [0, 1], "word": [0, 1]}


def test_only_wanted_words_come_back(read):
    assert read("a 1\nb 2e0\nc 3\nd 4e0\n", {"a", "d", "z"}.__contains__) == {"a": [1], "d": [4]}


@pytest.mark.parametrize(
    ("content", "shown"),
    [("a 1\nb 2\n", "vectors: 2.00 words"), (b"2 1\na " + packed(1) + b"b " + packed(2), "vectors: 100%")],
)
def test_only_a_terminal_is_shown_progress_and_unwanted_words_count(
    read, content, shown, capsys, monkeypatch
):
    monkeypatch.setattr(readers, "tqdm", partial(tqdm, mininterval=0, miniters=1))
    read(content)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    read(content, lambda _: False)
    assert shown in capsys.readouterr().err


@pytest.mark.parametrize("module", ["vectors.readers", "sources.downloads"])
def test_a_progress_bar_leaves_no_warning_when_a_stage_exits_on_macos(module):
    script = (
        f"import multiprocessing, os; from maxcosine.{module} import tqdm; "
        "multiprocessing.set_start_method('spawn'); tqdm(disable=True); os._exit(0)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr == b""


@pytest.mark.parametrize("wanted", [True, False])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 2\n\nb 1\n", "line 3: expected 2 values, found 1"),
        ("a 1 2\nb 1 2 3\n", "line 2: expected 2 values, found 3"),
        ("a 1\nb\n", "line 2: expected 1 values, found 0"),
        ("1 3\na 1 2\n", "line 2: expected 3 values, found 2"),
        ("a 1 2\nb 1 nan\n", "line 2: 'nan' is not a finite"),
        ("2 2\na 1 2\nb -Infinity 2\n", "line 3: '-Infinity' is not a finite"),
        ("a 1 2\nb 1 1e39\n", "line 2: '1e39' is not a finite"),
        ("a 1 2\nb 1 0,5\n", "line 2: expected 2 numbers, but '0,5' is not one"),
        ("a,1,2\n", "line 1: expected a word and its values"),
        ("a 1 2\rb 1 2\r", "line 1: its end is missing"),
        pytest.param("a" + " 1" * 2**20, "line 1: its end is missing", id="endless"),
        (b"a 1 2\ncaf\xe9 1 2\n", "line 2: 'caf\ufffd' is not UTF-8"),
        ("3 2\na 1 2\nb 1 2\n", "holds 2 vectors, but its first line promises 3"),
        ("1 2\na 1 2\nb 1 2\n", "holds 2 vectors, but its first line promises 1"),
        ("", "holds no vectors"),
        pytest.param("a 1\n" + "\n" * (2**20 + 1), "line 2: there are only blank lines", id="blank"),
        ("0 300\n", "holds no vectors"),
        (b"2 1\na " + packed(1) + b"b " + packed(np.inf), "vector 2: 'b' has a value that is not finite"),
        (b"2 2\na " + packed(1, 2) + b"b " + packed(1), "holds 1 of its 2 vectors"),
        (b"999999999999 999999\na " + packed(1, 2), "holds 0 of its 999,999,999,999 vectors"),
        (b"1 1\na " + packed(1) + b"b " + packed(1), "goes on after the 1 vectors"),
        (packed(1, 2, 3), "neither text nor word2vec binary"),
        ("\n<!DOCTYPE html><title>Sign in</title>", "a web page"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("a 1 2\n".encode("utf-16"), "UTF-16"),
        pytest.param(gzip.compress(b"a 1 2\n"), "ends in .gz", id="gzip"),
        (pickle.dumps({}), "save_word2vec_format"),
        (struct.pack("<2i", 793712314, 12), "fastText model"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_place(read, content, message, wanted):
    with pytest.raises(InputError, match=f"vectors.*{re.escape(message)}"):
        read(content, lambda _: wanted)


@pytest.mark.parametrize("content", [b"2 2\na 1 2\nb 3e1 4\n", b"2 1\na " + packed(1) + b"\nb " + packed(2)])
def test_random_damage_gives_finite_vectors_of_one_width_or_a_message(read, content):
    rng = np.random.default_rng(0)
    outcomes = set()
    for _ in range(300):
        at = rng.integers(len(content))
        damaged = content[:at] + rng.bytes(rng.integers(2)) + content[at + rng.integers(5) :]
        try:
            vectors = np.array(list(read(damaged).values()))
        except InputError:
            outcomes.add("refused")
        else:
            assert vectors.ndim == 2 and vectors.size and np.isfinite(vectors).all()
            outcomes.add("read")
    assert outcomes == {"read", "refused"}
