"""A corpus as flat integer arrays: what every stage after `prepare` reads."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from maxcosine import storage

FORMAT = 1
PADDING = 0
NOT_ENTAILMENT = -1
"""The gold label of a two-class evaluation set that any label but entailment, which is label 0, fits."""


@dataclass(frozen=True)
class Corpus:
    """Pairs of all splits, in order. Sentence 2i is pair i's premise and sentence 2i + 1 its hypothesis.

    A token is a row of the vocabulary. Row 0 is padding, and rows below `shared` are the words of the
    train split. A word unseen in train gets a new row in each pair that holds it, so that an
    out-of-vocabulary vector, and with it a prediction, depends on that pair alone.
    """

    labels: tuple[str, ...]
    splits: dict[str, range]
    """Pair numbers of train, dev and test, then of each evaluation set."""
    words: list[str]
    shared: int
    tokens: np.ndarray
    """(tokens,) int32: the rows of every sentence, end to end."""
    offsets: np.ndarray
    """(2 * pairs + 1,) int64: where each sentence starts in `tokens`. None is empty."""
    gold: np.ndarray
    """(pairs,) int64: positions in `labels`, or `NOT_ENTAILMENT`. A taught pair has its likeliest label."""
    soft: np.ndarray | None = None
    """(pairs, labels) float32: what training aims at, if any train pair is taught. Zeros after train."""

    @property
    def lengths(self) -> np.ndarray:
        """(pairs, 2): tokens in each premise and hypothesis."""
        return np.diff(self.offsets).reshape(-1, 2)

    def span(self, sentence: int) -> slice:
        """Where a sentence lies in `tokens`, and in any array with one value per token."""
        return slice(self.offsets[sentence], self.offsets[sentence + 1])

    def digest(self, split: str) -> str:
        """A SHA-256 of one split's words and labels. It does not depend on how words are numbered."""
        pairs = self.splits[split]
        offsets = self.offsets[2 * pairs.start : 2 * pairs.stop + 1]
        words = np.array(self.words, object)[self.tokens[offsets[0] : offsets[-1]]]
        found = hashlib.sha256(json.dumps([self.labels, " ".join(words)]).encode())
        found.update(np.diff(offsets).tobytes() + self.gold[pairs.start : pairs.stop].tobytes())
        if self.soft is not None and split == "train":
            found.update(self.soft[: pairs.stop].tobytes())
        return found.hexdigest()

    def save(self, folder: Path) -> None:
        arrays = {"tokens": self.tokens, "offsets": self.offsets, "gold": self.gold}
        if self.soft is not None:
            arrays["soft"] = self.soft
        storage.save_arrays(folder / "corpus.safetensors", arrays)
        splits = {name: [pairs.start, pairs.stop] for name, pairs in self.splits.items()}
        content = {"labels": self.labels, "splits": splits, "shared": self.shared, "words": self.words}
        storage.save_json(folder / "corpus.json", content, FORMAT)

    @classmethod
    def load(cls, folder: Path) -> "Corpus":
        content = storage.load_json(folder / "corpus.json", FORMAT)
        splits = {name: range(*ends) for name, ends in content["splits"].items()}
        arrays = storage.load_arrays(folder / "corpus.safetensors")
        return cls(tuple(content["labels"]), splits, content["words"], content["shared"], **arrays)


def identities(words: Iterable[str]) -> np.ndarray:
    """An int64 hash of each word's spelling, which is therefore the same in every corpus and export."""
    hashes = (hashlib.blake2b(word.encode(errors="surrogatepass"), digest_size=8).digest() for word in words)
    return np.frombuffer(b"".join(hashes), "<i8")
