import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from maxcosine.config.params import EmbedParams
from maxcosine.errors import InputError
from maxcosine.sources.downloaded import File
from maxcosine.vectors.embedding import Coverage, Embedding, ExtraWords, SplitCoverage
from maxcosine.vectors.lookup import embed

LIBRARY = "The 9\nthe 1\nnew_york! 9\ncat 2\ncat 9\ndog 3\nhen 4\nfox 5\nruns 6\nbarks 7\ndog 9\n"


@pytest.fixture
def look_up(tmp_path, corpus_of):
    train = [("dog zips runs", "yak zips"), ("dog", "dog")]
    corpus = corpus_of(train=train, test=[("gnu barks", "dog"), ("gnu", "barks")])

    def run(library=LIBRARY, extra_words=3, lowercase=True, **params):
        (tmp_path / "own.txt").write_text(library)
        return embed(
            corpus,
            File(tmp_path / "own.txt", "own.txt", "abc"),
            EmbedParams(**params),
            extra_words,
            lowercase,
        )

    return run


def test_rows_are_pretrained_vectors_or_window_means(look_up, tmp_path):
    look_up()[0].save(tmp_path)
    embedding = Embedding.load(tmp_path)
    # padding, dog, zips, runs, yak, then gnu and barks once for each test pair
    assert embedding.matrix[:, 0].tolist() == [0, 3, 4.5, 6, 0, 7, 7, 0, 7]
    assert embedding.pretrained.tolist() == [0, 1, 0, 1, 0, 0, 1, 0, 1]
    assert embedding.coverage.window == 4


def test_coverage_counts_tokens_and_distinct_words(look_up, tmp_path):
    look_up()[0].save(tmp_path)
    splits = {"train": SplitCoverage(7, 3, 4, 2), "test": SplitCoverage(5, 2, 3, 1)}
    expected = Coverage("own.txt", "abc", False, 1, 4, "train", splits, {"zips": 2, "yak": 1}, length=4.5)
    assert Coverage.load(tmp_path) == expected


@pytest.mark.parametrize(
    ("number", "lowercase", "expected"),
    [
        (3, True, {"the": 1, "cat": 2, "hen": 4}),
        (2, False, {"The": 9, "the": 1}),
        (99, True, {"the": 1, "cat": 2, "hen": 4, "fox": 5}),
        (0, True, {}),
    ],
)
def test_extra_words_are_the_first_that_could_be_tokens(look_up, tmp_path, number, lowercase, expected):
    look_up(extra_words=number, lowercase=lowercase)[1].save(tmp_path)
    extra = ExtraWords.load(tmp_path)
    assert list(zip(extra.words, extra.matrix[:, 0], strict=True)) == list(expected.items())


def test_a_library_without_any_corpus_word_is_refused(look_up):
    with pytest.raises(InputError, match=r"own\.txt holds none of the corpus's 6 words, such as 'dog'"):
        look_up("Hund 1\nKatze 2\n")
    with pytest.raises(InputError, match="It starts with '/c/en/dog'"):
        look_up("/c/en/dog 1\n/c/en/runs 2\n")


def test_unwanted_words_take_no_memory(look_up):
    library = "".join(f"w{i}{' 0.5' * 5}\n" for i in range(30_000)) + "dog 1 2 3 4 5\n"
    tracemalloc.start()
    look_up(library)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2e6  # the words alone take 3.7 MB as a set


def test_a_library_that_lacks_much_of_a_split_is_warned_of(look_up):
    assert "43% of the tokens of train and 40% of the tokens of test, such as 'zips'" in (
        look_up()[0].coverage.warning()
    )
    assert look_up(LIBRARY + "zips 1\ngnu 2\n")[0].coverage.warning() is None


def test_vectors_from_the_corpus_group_like_words_and_depend_on_train_alone(corpus_of):
    rng = np.random.default_rng(0)
    topics = [[f"{topic}{number}" for number in range(40)] for topic in "ab"]
    train = [tuple(" ".join(rng.choice(words, 6)) for words in topics) for _ in range(100)]

    def trained(test, library="glove"):
        corpus = corpus_of(train=train, test=test)
        found, _ = embed(corpus, File(Path(), "from-corpus"), EmbedParams(), 5, True, library)
        assert found.pretrained.tolist() == [0 < row < corpus.shared for row in range(len(corpus.words))]
        return np.array([word[0] for word in corpus.words[1 : corpus.shared]]), found.matrix[
            1 : corpus.shared
        ]

    topic, vectors = trained([("a1 new", "b1")])
    assert np.array_equal(vectors @ vectors.T > 0, topic[:, None] == topic)
    assert np.array_equal(vectors, trained([("a2 b2 other", "a3 b3")])[1])
    assert not np.array_equal(vectors, trained([("a1 new", "b1")], "word2vec")[1])


def test_an_unknown_word_can_take_a_zero_vector_or_a_random_one_of_the_usual_length(look_up):
    library = "dog 3 0 0\nruns 0 0 6\nbarks 0 70 0\n"  # barks is not in train, so its length does not count
    zero, random = (look_up(library, unknown=kind)[0] for kind in ("zero", "random"))
    assert not zero.matrix[~zero.pretrained].any()
    padding, zips, yak, gnu, gnu_again = random.matrix[~random.pretrained]
    assert not padding.any() and np.array_equal(gnu, gnu_again) and not np.allclose(zips, yak)
    assert np.linalg.norm([zips, yak, gnu], axis=1) == pytest.approx(4.5)
    assert np.array_equal(random.matrix[random.pretrained], zero.matrix[zero.pretrained])
