"""The encoder of an exported model, which gives its words their vectors in context. It needs no torch.

An export either carries the encoder's tokenizer and weights, or names them by revision and checksum.
"""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from maxcosine import storage
from maxcosine.corpus.tokenised import Corpus
from maxcosine.corpus.vocabulary import TokenisedPair
from maxcosine.errors import InputError
from maxcosine.sources import pretrained
from maxcosine.sources.pretrained import FILES, TOKENIZER, WEIGHTS
from maxcosine.vectors.encoder import Encoder, Network, Reader

CARRIED = "encoder.safetensors"
FOLDER = "MAXCOSINE_ENCODER"
"""Names a folder with the model that an export does not carry, in place of the hub."""


@dataclass(frozen=True)
class EncoderLexicon:
    """Stands in for `Lexicon`."""

    encoder: Encoder
    tokenizer: bytes
    weights: storage.Arrays
    carried: bool = True
    in_context = True

    @classmethod
    def of(cls, encoder: Encoder, folder: Path, weights: str = WEIGHTS) -> "EncoderLexicon":
        return cls(encoder, (folder / TOKENIZER).read_bytes(), encoder.weights(folder / weights))

    @classmethod
    def load(cls, folder: Path, files: Collection[str]) -> "EncoderLexicon":
        """From an export whose `files` have been checked."""
        encoder = Encoder.load(folder)
        if CARRIED in files:
            return cls.of(encoder, folder, CARRIED)
        return replace(cls.of(encoder, named_model(encoder.origin)), carried=False)

    def save(self, folder: Path) -> None:
        self.encoder.save(folder)
        if self.carried:
            (folder / TOKENIZER).write_bytes(self.tokenizer)
            storage.save_arrays(folder / CARRIED, self.weights)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """A session cannot be copied, so a worker process opens its own."""
        return EncoderLexicon, (self.encoder, self.tokenizer, self.weights, self.carried)

    @property
    def width(self) -> int:
        return self.encoder.width

    @property
    def words(self) -> list[str]:
        """Some words that it knows, in a fixed order."""
        return self._reader.words()

    def embed(self, pairs: Sequence[TokenisedPair], window: int = 0) -> tuple[Corpus, np.ndarray]:
        """The pairs as a corpus in which each word of each distinct sentence has a row, and its table."""
        sentences = [tuple(sentence) for *both, _ in pairs for sentence in both]
        words: list[str] = []
        rows: dict[tuple[str, ...], range] = {}
        for sentence in dict.fromkeys(sentences):
            rows[sentence] = range(len(words), len(words) + len(sentence))
            words += sentence
        tokens = np.array([row for sentence in sentences for row in rows[sentence]], np.int32)
        offsets, gold = np.cumsum([0, *map(len, sentences)]), np.zeros(len(pairs), np.int64)
        corpus = Corpus((), {"new": range(len(pairs))}, words, 0, tokens, offsets, gold)
        return corpus, self._reader.vectors(list(rows), self._network).astype(np.float32)

    def unknown(self, words: Iterable[str]) -> set[str]:
        return {word for word in set(words) if not self._reader.knows(word)}

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.encoder, self.tokenizer)

    @cached_property
    def _network(self) -> Network:
        return self.encoder.network(self.weights)


def named_model(origin: pretrained.Pretrained) -> Path:
    """The folder with exactly these files: the user's, or else the hub's."""
    if given := os.environ.get(FOLDER):
        folder = Path(given).expanduser().absolute()
        if not folder.is_dir():
            raise InputError(f"{FOLDER}: there is no folder {folder}. Unset it to use the Hugging Face hub.")
        pretrained.check(str(folder), FOLDER)
    elif origin.revision:
        folder = pretrained.download(origin.name, origin.revision, FOLDER)
    else:
        raise InputError(f"This model reads the encoder {origin.name}. Set {FOLDER} to that folder.")
    if other := [file for file in FILES if storage.checksum(folder / file) != origin.sha256[file]]:
        raise InputError(f"{folder / other[0]} is not that of {origin.pinned}, which this model reads.")
    return folder
