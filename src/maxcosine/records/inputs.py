"""What results were made from: the pairs and each model's input, described without any sentence."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import compress
from pathlib import PurePath
from urllib.parse import urlsplit

import numpy as np

from maxcosine.config.catalog import Entry, Traits
from maxcosine.corpus.preparation import load_sentences
from maxcosine.corpus.summary import Summary
from maxcosine.corpus.tokenised import Corpus
from maxcosine.corpus.tokens import knows_a_word
from maxcosine.paths import Paths
from maxcosine.sources.pretrained import WEIGHTS
from maxcosine.storage import Arrays, hashed
from maxcosine.vectors.embedding import Embedding, SplitCoverage, split_coverage
from maxcosine.vectors.encoder import LENGTH
from maxcosine.vectors.space import Space
from maxcosine.vectors.states import Encoded

MOST_CATEGORIES = 30


@dataclass(frozen=True)
class SplitOrigin:
    """One split."""

    digest: str
    """`Corpus.digest` of the split."""
    count: int
    available: int
    """How many pairs there were before a sample was drawn."""
    labels: dict[str, int]
    skipped: int
    source: str
    sha256: str
    official: bool
    held_out: bool
    overlaps: dict[str, list[int]]
    """By earlier split: how many of these pairs it also has, and how many of their premises."""
    categories: list[str]
    """The names of the largest categories, the largest first."""
    arrays: Arrays = field(compare=False)
    """Per pair, and empty for train: the number of its `premise`, its `category` or -1, and its `lengths`."""
    text: str = ""
    """The digest of the sentences before they were tokenised. Empty for train, and in format 2."""
    taught: int = 0
    """How many of train's pairs are model-labelled."""
    teachers: list[str] = field(default_factory=list)
    """The models that labelled them, where the files say."""

    def same_sentences(self, other: "SplitOrigin") -> bool:
        """However each was tokenised. Without `text`, the same file must have given the same lengths."""
        if self.text and other.text:
            return self.text == other.text
        return self.digest == other.digest or (
            self.sha256 == other.sha256
            and all(np.array_equal(own, other.arrays[name]) for name, own in self.arrays.items())
        )


@dataclass(frozen=True)
class VectorOrigin:
    """One library of word vectors."""

    source: str
    sha256: str
    official: bool
    mean_length: float
    unit_length: bool
    """Whether every vector has length 1."""
    oov: dict[str, list[float]]
    """By split: the percentage of its tokens, and of its distinct words, that have no vector."""


@dataclass(frozen=True)
class Inputs:
    """The word vectors that one model read."""

    libraries: dict[str, VectorOrigin] = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict, compare=False)
    """For the test split. `oov.<library>` counts each pair's tokens with no vector. A model that reads
    max-cosine matches also has `matches` and `cosines`, with a value for each hypothesis token.
    `unanswered.<split>` marks the pairs of any split that have a sentence of no known word, if it has any."""

    def unanswered(self, split: str) -> np.ndarray | None:
        return self.arrays.get(f"unanswered.{split}")


def public(source: str) -> str:
    """A source without what is private to its owner: a path's folders, or a URL's password and query."""
    if source.lower().startswith(("http://", "https://")):
        url = urlsplit(source)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
    return PurePath(source).name or "a local folder"


def describe_pairs(paths: Paths, corpus: Corpus) -> dict[str, SplitOrigin]:
    summary, found = Summary.load(paths.prepare), {}
    table = load_sentences(paths.prepare)
    for name, split in summary.splits.items():
        rows, categories, text = corpus.splits[name], [], ""
        arrays: Arrays = {}
        if name != "train":
            own = table[rows.start : rows.stop].to_pandas()
            text = hashed([own["premise"].tolist(), own["hypothesis"].tolist()])
            category = own["category"].fillna("").replace("", "(none)")
            categories = [each for each, _ in Counter(category).most_common(MOST_CATEGORIES)]
            places = [categories.index(each) if each in categories else -1 for each in category]
            arrays = {
                "premise": np.unique(own["premise"].to_numpy(object), return_inverse=True)[1].astype(
                    np.int32
                ),
                "category": np.array(places, np.int8),
                "lengths": _compact(corpus.lengths[rows.start : rows.stop]),
            }
        taught = summary.taught if name == "train" else None
        found[name] = SplitOrigin(
            digest=corpus.digest(name),
            count=split.pairs,
            available=summary.train_pairs_before_sampling if name == "train" else split.pairs,
            labels=split.labels,
            skipped=sum(skipped.count for skipped in split.skipped.values()),
            source=public(split.source),
            sha256=split.sha256,
            official=split.official,
            held_out=split.held_out,
            overlaps={o.first: [o.pairs, o.premises] for o in summary.overlaps if o.second == name},
            categories=categories,
            arrays=arrays,
            text=text,
            taught=taught.pairs if taught else 0,
            teachers=taught.teachers if taught else [],
        )
    return found


def describe_inputs(paths: Paths, corpus: Corpus, entry: Entry, traits: Traits) -> Inputs:
    test = corpus.splits["test"]
    edges = corpus.offsets[2 * test.start : 2 * test.stop + 1 : 2]
    space, libraries, arrays = Space.load(paths.match(entry.space)), {}, {}
    unknown = set(corpus.words)
    for name in space.libraries:
        if space.context:
            known = space.context.encoded.known
            libraries[name] = _describe_encoder(corpus, space.context.encoded)
            unknown.difference_update(compress(corpus.words, known))
        else:
            embedding = Embedding.load(paths.embed(name))
            libraries[name], known = _describe_library(embedding), embedding.pretrained
            unknown.difference_update(embedding.known(corpus.words, embedding.settled(corpus)))
        missing = ~known[corpus.tokens[edges[0] : edges[-1]]]
        arrays[f"oov.{name}"] = _compact(np.add.reduceat(missing, edges[:-1] - edges[0], dtype=np.int64))
    for split in (split for split in corpus.splits if split != "train"):
        if (unanswered := _unanswered(corpus, split, unknown)).any():
            arrays[f"unanswered.{split}"] = unanswered
    if traits.alignment == "static":
        arrays |= _test_matches(corpus, space, not traits.reads_positions)
    return Inputs(libraries, arrays)


def _unanswered(corpus: Corpus, split: str, unknown: set[str]) -> np.ndarray:
    """(pairs,) bool: those to which an export gives no label."""
    pairs, words = corpus.splits[split], np.array(corpus.words, object)
    spans = map(corpus.span, range(2 * pairs.start, 2 * pairs.stop))
    read = [knows_a_word(words[corpus.tokens[span]].tolist(), unknown) for span in spans]
    return ~(np.array(read[::2]) & read[1::2])


def _describe_library(embedding: Embedding) -> VectorOrigin:
    own, lengths = embedding.coverage, np.linalg.norm(embedding.matrix[embedding.pretrained], axis=1)
    length, unit = round(float(lengths.mean()), 3), bool(np.allclose(lengths, 1, atol=0.02))
    return VectorOrigin(public(own.source), own.sha256, own.official, length, unit, _oov(own.splits))


def _describe_encoder(corpus: Corpus, encoded: Encoded) -> VectorOrigin:
    origin, oov = encoded.encoder.origin, _oov(split_coverage(corpus, encoded.known))
    return VectorOrigin(origin.pinned, origin.sha256[WEIGHTS], False, LENGTH, False, oov)


def _oov(splits: dict[str, SplitCoverage]) -> dict[str, list[float]]:
    return {
        split: [100 * own.oov_tokens / own.tokens, 100 * own.oov_words / own.words]
        for split, own in splits.items()
    }


def _test_matches(corpus: Corpus, space: Space, by_vector: bool) -> Arrays:
    """With `by_vector`, a word that is in the premise but lost a tie to an equal vector is its own match."""
    rows, matches, cosines = space.rows(corpus), [], []
    for pair in corpus.splits["test"]:
        premise, hypothesis = (rows[corpus.span(2 * pair + side)] for side in (0, 1))
        found = space.matches[corpus.span(2 * pair + 1)]
        words, matched = (space.table[at].astype(np.float32) for at in (hypothesis, premise[found]))
        norms = np.maximum(np.linalg.norm([words, matched], axis=2), np.finfo(np.float32).tiny)
        itself = hypothesis[:, None] == premise
        tied = itself.any(axis=1) & (words == matched).all(axis=1) & (hypothesis != premise[found])
        matches.append(np.where(tied & by_vector, itself.argmax(axis=1), found))
        cosines.append((words * matched).sum(axis=1) / norms[0] / norms[1])
    return {
        "matches": _compact(np.concatenate(matches)),
        "cosines": np.concatenate(cosines).astype(np.float16),
    }


def _compact(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(int(counts.max())))
