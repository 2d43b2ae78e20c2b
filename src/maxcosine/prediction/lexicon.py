"""The words that an exported model knows, with their vectors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from maxcosine import storage
from maxcosine.corpus.tokenised import PADDING, Corpus
from maxcosine.corpus.vocabulary import PADDING_WORD, TokenisedPair, encode
from maxcosine.errors import InputError
from maxcosine.vectors import windows
from maxcosine.vectors.embedding import Embedding, ExtraWords
from maxcosine.vectors.fusion import Fusion

FORMAT = 1


@dataclass(frozen=True)
class WordTable:
    """The words and vectors that an export keeps of one library."""

    rows: dict[str, int]
    """Each word's row, in the order of the rows."""
    matrix: np.ndarray
    """(rows, width) float32."""
    pretrained: np.ndarray
    """(rows,) bool. The others hold the vectors that training used."""
    unknown: str = "window"
    length: float = 0
    """As in `Coverage`: how a word that is not here gets its vector."""

    @classmethod
    def of(cls, words: list[str], shared: int, embedding: Embedding, extra: ExtraWords) -> "WordTable":
        """Those of the corpus's `words` that are known, and then the extra ones, which no pair has.

        The former are sorted, because in the corpus's order they would spell out its sentences.
        """
        known = list(embedding.known(words, shared).items())
        kept = dict(sorted(known[:shared]) + sorted(known[shared:]))
        rows = list(kept.values())
        return cls(
            _numbered([*kept, *extra.words]),
            np.concatenate([embedding.matrix[rows], extra.matrix]),
            np.concatenate([embedding.pretrained[rows], np.ones(len(extra.words), bool)]),
            embedding.coverage.unknown,
            embedding.coverage.length,
        )

    def vectors(self, corpus: Corpus, window: int) -> np.ndarray:
        """A vector for each row of `corpus`. An unknown word's window is in its own pair."""
        rows = np.array([self.rows.get(word, PADDING) for word in corpus.words])
        matrix, pretrained = self.matrix[rows], self.pretrained[rows]
        if self.unknown == "zero" or pretrained[corpus.shared :].all():
            return matrix
        if self.unknown == "random":
            return windows.fill_at_random(corpus.words, matrix, pretrained, self.length)
        return windows.fill(corpus, matrix, pretrained, window)


@dataclass(frozen=True)
class Lexicon:
    libraries: dict[str, WordTable]
    shared: int
    """Every library starts with the same `shared` words, whose vectors were settled before training."""
    fusion: Fusion
    in_context = False

    @property
    def words(self) -> list[str]:
        """Some words that it knows, in a fixed order."""
        return list(next(iter(self.libraries.values())).rows)[1 : self.shared]

    @property
    def width(self) -> int:
        return self.fusion.apply({name: each.matrix[:1] for name, each in self.libraries.items()}).shape[1]

    def embed(self, pairs: Sequence[TokenisedPair], window: int) -> tuple[Corpus, np.ndarray]:
        """The pairs as a corpus, with its table D(x). Both hold only the words that the pairs use."""
        rows = next(iter(self.libraries.values())).rows
        used = {word for premise, hypothesis, _ in pairs for word in (*premise, *hypothesis)}
        settled = sorted(
            (word for word in used if rows.get(word, self.shared) < self.shared), key=rows.__getitem__
        )
        corpus = encode({"new": pairs}, (), _numbered([PADDING_WORD, *settled]))
        matrices = {name: library.vectors(corpus, window) for name, library in self.libraries.items()}
        return corpus, self.fusion.apply(matrices)

    def unknown(self, words: Iterable[str]) -> set[str]:
        """Those of `words` that no library has."""
        return {word for word in words if not any(word in each.rows for each in self.libraries.values())}

    def save(self, folder: Path) -> None:
        arrays: dict[str, np.ndarray] = {}
        for name, library in self.libraries.items():
            arrays |= {f"{name}.matrix": library.matrix, f"{name}.pretrained": library.pretrained}
        storage.save_arrays(folder / "vectors.safetensors", arrays)
        words = {name: list(library.rows) for name, library in self.libraries.items()}
        unknown = {name: [library.unknown, library.length] for name, library in self.libraries.items()}
        content = {"shared": self.shared, "unknown": unknown, "words": words}
        storage.save_json(folder / "vocabulary.json", content, FORMAT)
        self.fusion.save(folder)

    @classmethod
    def load(cls, folder: Path) -> "Lexicon":
        content = storage.load_json(folder / "vocabulary.json", FORMAT)
        arrays = storage.load_arrays(folder / "vectors.safetensors")
        fusion = Fusion.load(folder)
        if set(content["words"]) != set(fusion.libraries):
            raise InputError("vocabulary.json and fusion.json name different libraries")
        libraries = {}
        for name in fusion.libraries:
            rows, matrix = _numbered(content["words"][name]), arrays[f"{name}.matrix"]
            if len(rows) != len(matrix):
                raise InputError(f"it has {len(rows):,} {name} words for {len(matrix):,} vectors")
            unknown = content.get("unknown", {}).get(name, ())  # formats 1 and 2 had only windows
            libraries[name] = WordTable(rows, matrix, arrays[f"{name}.pretrained"], *unknown)
        return cls(libraries, int(content["shared"]), fusion)


def _numbered(words: list[str]) -> dict[str, int]:
    return {word: row for row, word in enumerate(words)}
