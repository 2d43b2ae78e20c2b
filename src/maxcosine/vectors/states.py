"""What the encode stage stores: a vector for each word of each distinct sentence, in half precision."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from maxcosine import storage
from maxcosine.vectors.encoder import Encoder

FORMAT = 1


class States:
    """A table (rows, width) that stays on disk. Its files are mapped, and only rows asked for are read."""

    def __init__(self, files: Sequence[Path]) -> None:
        try:
            self.shards = [np.asarray(np.load(file, mmap_mode="r", allow_pickle=False)) for file in files]
        except (OSError, ValueError, EOFError) as error:
            raise storage.Damaged(f"The vectors in {files[0].parent} cannot be read: {error}") from None
        self._starts = np.cumsum([0, *map(len, self.shards)])
        self.shape = int(self._starts[-1]), self.shards[0].shape[1]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        """(*rows.shape, width) float16."""
        order = np.argsort(rows, axis=None)
        rising, found = rows.ravel()[order], np.empty((rows.size, self.shape[1]), np.float16)
        cuts = rising.searchsorted(self._starts)
        for number in np.flatnonzero(np.diff(cuts)):
            own = slice(cuts[number], cuts[number + 1])
            found[order[own]] = self.shards[number][rising[own] - self._starts[number]]
        return found.reshape(*rows.shape, self.shape[1])


@dataclass(frozen=True)
class Encoded:
    encoder: Encoder
    shards: list[str]
    """The files of `States`, in order."""
    rows: np.ndarray
    """(tokens,) int32: the row of each of `Corpus.tokens`. Equal sentences share their rows."""
    known: np.ndarray
    """(words,) bool: whether the encoder has a piece for each of `Corpus.words`."""

    def save(self, folder: Path) -> None:
        self.encoder.save(folder)
        storage.save_arrays(folder / "encoded.safetensors", {"rows": self.rows, "known": self.known})
        files = [folder / name for name in (*self.shards, "encoded.safetensors")]
        storage.save_sealed(folder / "encoded.json", {"shards": self.shards}, FORMAT, files)

    @classmethod
    def load(cls, folder: Path) -> "Encoded":
        """Reads every shard to check it, since a member's key does not cover the vectors."""
        with made_again_if_damaged(seal := folder / "encoded.json"):
            shards = storage.load_sealed(seal, FORMAT, first_sealed=2).content["shards"]
            return cls(Encoder.load(folder), shards, **storage.load_arrays(folder / "encoded.safetensors"))

    def states(self, folder: Path) -> States:
        return States([folder / name for name in self.shards])


@contextmanager
def made_again_if_damaged(seal: Path) -> Iterator[None]:
    """Damage takes the seal out of a stage's output. An engine sees that, though no file's time has moved."""
    try:
        yield
    except storage.Damaged as error:
        seal.unlink(missing_ok=True)
        raise storage.Damaged(f"{error} Run the pipeline again, which mends {seal.parent}.") from None
