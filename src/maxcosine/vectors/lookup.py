"""Gives a corpus's words their vectors, from a library or by training on the corpus itself."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from maxcosine.config.params import EmbedParams
from maxcosine.corpus.tokenised import Corpus
from maxcosine.corpus.tokens import tokenise
from maxcosine.errors import InputError
from maxcosine.sources.downloaded import FROM_CORPUS, File
from maxcosine.vectors import windows
from maxcosine.vectors.embedding import Coverage, Embedding, ExtraWords, split_coverage, word_counts
from maxcosine.vectors.readers import read_vectors, spelling_advice

FREQUENT_OOV = 20
WIDTH = 100
TRAINING_TOKENS = 3_000_000
"""A small corpus is passed over more often, until about this many tokens have been seen."""
SPREAD = 0.4
"""The deviation of a trained vector's values. GloVe's is about this, and the presets suit GloVe."""


def embed(
    corpus: Corpus, file: File, params: EmbedParams, extra_words: int, lowercase: bool, library: str = "glove"
) -> tuple[Embedding, ExtraWords]:
    """Read the library once, for the corpus's words and `extra_words` more that the tokeniser can produce.

    Libraries list their words by falling frequency, so the extra words are the first ones in the file.
    """
    vocabulary = set(corpus.words[1:])
    found: dict[str, np.ndarray] = {}
    extra: dict[str, np.ndarray] = {}

    def wanted(word: str) -> bool:
        return word in vocabulary or (len(extra) < extra_words and tokenise(word, lowercase) == [word])

    if file.source == FROM_CORPUS:
        vectors = train_vectors(corpus, skip_gram=library == "glove")
    else:
        vectors = read_vectors(file.path, wanted, file.member)
    for word, vector in vectors:
        (found if word in vocabulary else extra)[word] = vector
    if not found:
        examples = ", ".join(map(repr, corpus.words[1:6]))
        raise InputError(
            f"{file.path} holds none of the corpus's {len(vocabulary):,} words, such as {examples}. "
            f"{spelling_advice(file.path, file.member)}"
        )

    zeros = np.zeros_like(next(iter(found.values())))
    pretrained = np.array([word in found for word in corpus.words])
    matrix = np.array([found.get(word, zeros) for word in corpus.words])
    lengths = np.linalg.norm(matrix[: corpus.shared][pretrained[: corpus.shared]].astype(np.float64), axis=1)
    length = round(float(lengths.mean()), 3) if len(lengths) else 1.0
    if params.unknown == "window":
        matrix = windows.fill(corpus, matrix, pretrained, params.window, params.scope)
    elif params.unknown == "random":
        matrix = windows.fill_at_random(corpus.words, matrix, pretrained, length)
    origin = file.source, file.sha256, file.official, len(zeros)
    counts = split_coverage(corpus, pretrained), _frequent_oov(corpus, pretrained)
    coverage = Coverage(*origin, params.window, params.scope, *counts, params.unknown, length)
    further = np.array(list(extra.values()), np.float32).reshape(len(extra), len(zeros))
    return Embedding(matrix, pretrained, coverage), ExtraWords(list(extra), further)


def train_vectors(corpus: Corpus, skip_gram: bool) -> Iterator[tuple[str, np.ndarray]]:
    """word2vec vectors for every train word, learned from the distinct sentences of train alone.

    One thread and a fixed seed make them repeatable. On little text all vectors point much the same way,
    which would make every cosine high, so their mean is taken out.
    """
    from gensim.models import Word2Vec  # slow to import, and only this source needs it

    train, words = corpus.splits["train"], np.array(corpus.words, object)
    ends = corpus.offsets[2 * train.start : 2 * train.stop + 1]
    sentences = list(dict.fromkeys(tuple(words[corpus.tokens[a:b]]) for a, b in pairwise(ends)))
    epochs = min(max(TRAINING_TOKENS // sum(map(len, sentences)), 5), 50)
    trained = Word2Vec(
        sentences, vector_size=WIDTH, sg=int(skip_gram), min_count=1, epochs=epochs, workers=1, seed=0
    ).wv
    centred = trained.vectors - trained.vectors.mean(axis=0)
    return zip(trained.index_to_key, centred * np.float32(SPREAD / (centred.std() or 1)), strict=True)


def _frequent_oov(corpus: Corpus, pretrained: np.ndarray) -> dict[str, int]:
    oov = np.where(pretrained, 0, word_counts(corpus, "train"))
    commonest = np.argsort(-oov, kind="stable")[:FREQUENT_OOV]
    return {corpus.words[row]: int(oov[row]) for row in commonest if oov[row]}
