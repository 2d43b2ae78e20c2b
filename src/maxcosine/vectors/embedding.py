"""What the embed stage stores of one library."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from maxcosine import storage
from maxcosine.corpus.tokenised import Corpus

FORMAT = 1
ABSENT = "absent.json"
MUCH = 0.2
"""The share of a split's tokens that may lack a vector before a warning is due."""


@dataclass(frozen=True)
class SplitCoverage:
    """A split's tokens and distinct words, and how many of each have no pretrained vector."""

    tokens: int
    oov_tokens: int
    words: int
    oov_words: int


def split_coverage(corpus: Corpus, pretrained: np.ndarray) -> dict[str, SplitCoverage]:
    words, splits = np.array(corpus.words, object), {}
    for name in corpus.splits:
        counts = word_counts(corpus, name)
        oov = np.where(pretrained, 0, counts)
        distinct, distinct_oov = (len(set(words[times > 0])) for times in (counts, oov))
        splits[name] = SplitCoverage(int(counts.sum()), int(oov.sum()), distinct, distinct_oov)
    return splits


def word_counts(corpus: Corpus, split: str) -> np.ndarray:
    pairs = corpus.splits[split]
    tokens = corpus.tokens[corpus.offsets[2 * pairs.start] : corpus.offsets[2 * pairs.stop]]
    return np.bincount(tokens, minlength=len(corpus.words))


@dataclass(frozen=True)
class Coverage:
    """Where a library came from, how much of the corpus it holds, and how the rest was filled."""

    source: str
    sha256: str
    official: bool
    width: int
    window: int
    scope: str
    splits: dict[str, SplitCoverage]
    frequent_oov: dict[str, int]
    """The commonest train words with no pretrained vector, and their counts."""
    unknown: str = "window"
    length: float = 0
    """The mean length of the train words' pretrained vectors."""

    def warning(self) -> str | None:
        """What to tell the user if much of any split has no vector."""
        shares = {name: split.oov_tokens / split.tokens for name, split in self.splits.items()}
        poor = [f"{share:.0%} of the tokens of {name}" for name, share in shares.items() if share > MUCH]
        if not poor:
            return None
        examples = ", ".join(repr(word[:20]) for word in list(self.frequent_oov)[:5])
        return (
            f"{self.source} has no vector for {' and '.join(poor)}"
            f"{f', such as {examples}' if shares['train'] > MUCH else ''}. Check the language, "
            "corpus.lowercase, and that spaces part the words. "
            "Where no vectors exist, the source from-corpus trains them on a large enough train split."
        )

    def save(self, folder: Path) -> None:
        storage.save_json(folder / "coverage.json", asdict(self), FORMAT)

    @classmethod
    def load(cls, folder: Path) -> "Coverage":
        content = storage.load_json(folder / "coverage.json", FORMAT)
        splits = {name: SplitCoverage(**split) for name, split in content.pop("splits").items()}
        return cls(splits=splits, **content)


@dataclass(frozen=True)
class Embedding:
    matrix: np.ndarray
    """(rows, width) float32: a vector for each row of the corpus's vocabulary. The padding row is zero."""
    pretrained: np.ndarray
    """(rows,) bool: whether the row comes from the library. The others follow `embed.unknown`."""
    coverage: Coverage

    def settled(self, corpus: Corpus) -> int:
        """How many distinct words got their vectors before training: those of train, or of every split."""
        return corpus.shared if self.coverage.scope == "train" else len(set(corpus.words))

    def known(self, words: list[str], settled: int) -> dict[str, int]:
        """The rows of the first `settled` distinct `words`, and of any others with a pretrained vector."""
        rows: dict[str, int] = {}
        for row, word in enumerate(words):
            if len(rows) < settled or self.pretrained[row]:
                rows.setdefault(word, row)
        return rows

    def save(self, folder: Path) -> None:
        arrays = {"matrix": self.matrix, "pretrained": self.pretrained}
        storage.save_arrays(folder / "embedding.safetensors", arrays)
        self.coverage.save(folder)

    @classmethod
    def load(cls, folder: Path) -> "Embedding":
        coverage = Coverage.load(folder)
        arrays = storage.load_arrays(folder / "embedding.safetensors")
        return cls(arrays["matrix"], arrays["pretrained"], coverage)


@dataclass(frozen=True)
class ExtraWords:
    """The library's most frequent words beyond the corpus, kept for the exported model."""

    words: list[str]
    matrix: np.ndarray
    """(words, width) float32."""

    def save(self, folder: Path) -> None:
        storage.save_arrays(folder / "extra.safetensors", {"matrix": self.matrix})
        storage.save_json(folder / "extra.json", {"words": self.words}, FORMAT)

    @classmethod
    def load(cls, folder: Path) -> "ExtraWords":
        words = storage.load_json(folder / "extra.json", FORMAT)["words"]
        return cls(words, **storage.load_arrays(folder / "extra.safetensors"))


def common_vectors(embeddings: Mapping[str, Embedding], shared: int) -> dict[str, np.ndarray]:
    """Each library's vectors of the train words (rows below `shared`) that every library holds."""
    rows = np.flatnonzero(np.all([each.pretrained[:shared] for each in embeddings.values()], axis=0))
    return {library: embedding.matrix[rows] for library, embedding in embeddings.items()}


def mark_absent(folder: Path) -> None:
    """Leave a marker in place of a stage's outputs, because a library that they need is not set."""
    storage.save_json(folder / ABSENT, {}, FORMAT)


def is_absent(folder: Path) -> bool:
    return (folder / ABSENT).exists()
