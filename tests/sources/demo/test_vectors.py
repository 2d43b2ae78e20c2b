import json
import os
import subprocess
import sys
import zipfile
from random import Random

import pytest
from gensim.models import KeyedVectors

from maxcosine.corpus.tokens import tokenise
from maxcosine.sources.demo import pair_files, senses, vectors
from maxcosine.sources.demo.language import draw_pair

GENERATE = """
import pathlib, sys
from maxcosine.sources.demo import pair_files as pairs, vectors
for write in pairs.write_corpus, pairs.write_substitutions, vectors.write_glove, vectors.write_word2vec:
    write(pathlib.Path(sys.argv[1]))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    for write in (
        pair_files.write_corpus,
        pair_files.write_substitutions,
        vectors.write_glove,
        vectors.write_word2vec,
    ):
        write(folder)
    return folder


@pytest.fixture(scope="module")
def libraries(folder, tmp_path_factory):
    """Both files as gensim's own readers see them."""
    with zipfile.ZipFile(next(folder.glob("*glove*.zip"))) as archive:
        text = archive.extract(archive.namelist()[0], tmp_path_factory.mktemp("glove"))
    return {
        "glove": KeyedVectors.load_word2vec_format(text, no_header=True),
        "word2vec": KeyedVectors.load_word2vec_format(next(folder.glob("*.bin.gz")), binary=True),
    }


def test_another_process_generates_the_same_bytes(folder, tmp_path):
    environment = os.environ | {"PYTHONHASHSEED": "12345", "TZ": "Asia/Tokyo"}
    subprocess.run([sys.executable, "-c", GENERATE, tmp_path], check=True, env=environment)
    ours, theirs = (
        {file.name: file.read_bytes() for file in place.iterdir()} for place in (folder, tmp_path)
    )
    assert ours == theirs and len(ours) == 4


def test_glove_covers_the_language_and_word2vec_lacks_function_words(libraries):
    random = Random(0)
    words = {word for _ in range(1000) for word in tokenise(draw_pair(random).premise)}
    assert words - set(libraries["glove"].index_to_key) == set()
    assert words - set(libraries["word2vec"].index_to_key) == {"to", "."}
    assert set(libraries["glove"].index_to_key) - words == set(senses.SYNONYMS.values())


def test_a_few_premises_have_a_word_with_no_vector(folder, libraries):
    with zipfile.ZipFile(folder / "demo_nli.zip") as archive:
        lines = archive.read("demo_nli/demo_nli_test.jsonl").splitlines()
    premises = [tokenise(json.loads(line)["sentence1"]) for line in lines]
    unknown = [words for words in premises if any(word not in libraries["glove"] for word in words)]
    assert 0.01 < len(unknown) / len(premises) < 0.1


@pytest.mark.parametrize("library", ["glove", "word2vec"])
def test_a_word_matches_its_counterpart_and_never_failed_to(libraries, library):
    premise = ["the", "tall", "drummer", "from", "city", "failed", "open", "door"]
    counterparts = {"short": "tall", "musician": "drummer", "opened": "open", "closed": "open"}
    matches = {word: libraries[library].most_similar_to_given(word, premise) for word in counterparts}
    assert matches == counterparts
