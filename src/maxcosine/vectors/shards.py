"""Encodes each distinct sentence once, into shards that every experiment of the project shares.

A shard is three files: its vectors, the hashes and lengths of its sentences, and a seal, which is written
last. It never changes, so the stage's output links to it.
"""

import hashlib
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from maxcosine import storage
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.sources.pretrained import ORIGIN, TOKENIZER, Pretrained
from maxcosine.vectors.encoder import Encoder, Reader
from maxcosine.vectors.states import Encoded, made_again_if_damaged

if TYPE_CHECKING:
    from maxcosine.vectors.transformer import Transformer

FORMAT = 1
SHARD_WORDS = 2**17
"""A kill loses at most this much work."""
STEP_WORDS = 2**13
"""Only this many vectors are in memory at once."""
HASH = np.dtype("S16")

tqdm.set_lock(threading.RLock())  # on macOS, its own would be reported as leaked when a stage exits


class Encoding:
    """Of one corpus, by the model in the folder `model`. `store` keeps a folder of shards for each recipe.

    `device` is asked only if there is something to encode.
    """

    def __init__(
        self,
        corpus: Corpus,
        model: Path,
        layers: tuple[int, ...],
        store: Path,
        device: Callable[[], str],
        eight_bits: bool = False,
    ) -> None:
        self._corpus, self._model, self._layers, self._device = corpus, model, layers, device
        self._origin, self._store, self._eight_bits = Pretrained.load(model), store, eight_bits
        self._words, self._lengths = np.array(corpus.words, object), np.diff(corpus.offsets)
        self._hashes = np.fromiter(map(self._hash, range(len(self._lengths))), HASH, len(self._lengths))

    def write(self, output: Path) -> Encoded:
        """Encode the sentences that the store lacks, and leave all that the corpus needs in `output`."""
        with made_again_if_damaged(self._model / ORIGIN):
            storage.check_files(self._model, self._origin.sha256)
        encoder = self._encoder
        self._folder.mkdir(exist_ok=True)
        with FileLock(self._folder.with_suffix(".lock")):
            reader = Reader(encoder, (self._model / TOKENIZER).read_bytes())
            distinct, first, place = np.unique(self._hashes, return_index=True, return_inverse=True)
            seals = [seal for seal in self._folder.glob("shard-*.json") if _is_of_use(seal, distinct)]
            new = np.sort(first[_starts(seals, distinct) < 0])
            self._announce(new, len(distinct), encoder)
            seals = sorted([*seals, *self._encode(new, encoder, reader)])
            shards, starts = [seal.with_suffix(".npy") for seal in seals], _starts(seals, distinct)
            _link(shards, output)
        shifts = (starts[place] - self._corpus.offsets[:-1]).astype(np.int32)
        token_rows = shifts.repeat(self._lengths) + np.arange(len(self._corpus.tokens), dtype=np.int32)
        known = {word: reader.knows(word) for word in set(self._corpus.words)}
        encoded = Encoded(
            encoder, [shard.name for shard in shards], token_rows, np.array([known[w] for w in self._words])
        )
        encoded.save(output)
        return encoded

    def _sentence(self, number: int) -> list[str]:
        return self._words[self._corpus.tokens[self._corpus.span(number)]].tolist()

    def _hash(self, number: int) -> bytes:
        return hashlib.blake2b(" ".join(self._sentence(number)).encode(), digest_size=HASH.itemsize).digest()

    @cached_property
    def _transformer(self) -> "Transformer":
        from maxcosine.vectors.transformer import Transformer  # takes seconds, and may not be needed

        return Transformer(self._model, self._layers)

    @property
    def _folder(self) -> Path:
        return self._store / self._encoder.digest[:16]

    @cached_property
    def _encoder(self) -> Encoder:
        """Its graph is made now, so that a model that cannot be exported is refused before any training."""
        recipe = [self._origin.sha256, self._layers, self._eight_bits]
        folder = self._store / "graphs" / storage.hashed(recipe)[:16]
        with FileLock(folder.with_suffix(".lock")):
            try:
                return replace(Encoder.load(folder), origin=self._origin)
            except storage.Damaged:
                encoder = self._transformer.describe(self._eight_bits)
                encoder.save(folder)
                return encoder

    def _announce(self, new: np.ndarray, distinct: int, encoder: Encoder) -> None:
        needed, free = int(self._lengths[new].sum()) * encoder.width * 2, shutil.disk_usage(self._folder).free
        need, have = (tqdm.format_sizeof(size, "B") for size in (needed, free))
        if needed > free:
            raise InputError(
                f"The vectors need {need} in {self._folder}, which has {have} free. "
                "Make room there, or lower corpus.train_pairs."
            )
        count = f"{len(new):,} of {distinct:,} distinct sentences are new to {self._origin.name}."
        print(f"note: {count} They need {need} in {self._folder}." if len(new) else count, flush=True)

    def _encode(self, sentences: np.ndarray, encoder: Encoder, reader: Reader) -> Iterator[Path]:
        """Yields the seal of each new shard."""
        if not len(sentences):
            return
        network = self._transformer.network(encoder, self._device())
        total = int(self._lengths[sentences].sum())
        interval = 0.5 if sys.stderr.isatty() else 30
        with tqdm(desc="encoding", total=total, unit=" words", unit_scale=True, mininterval=interval) as bar:
            for shard in self._cut(sentences, SHARD_WORDS):
                hashes, lengths = self._hashes[shard], self._lengths[shard]
                seal = self._folder / f"shard-{hashlib.sha256(hashes.tobytes()).hexdigest()[:16]}.json"
                table, index = seal.with_suffix(".npy"), seal.with_suffix(".safetensors")
                header = {
                    "descr": "<f2",
                    "fortran_order": False,
                    "shape": (int(lengths.sum()), encoder.width),
                }
                with storage.atomic(table) as partial, partial.open("wb") as file:
                    np.lib.format.write_array_header_1_0(file, header)
                    for step in self._cut(shard, STEP_WORDS):
                        vectors = reader.vectors(list(map(self._sentence, step)), network)
                        file.write(vectors.tobytes())
                        bar.update(len(vectors))
                storage.save_arrays(index, {"hashes": hashes.view(np.uint8), "lengths": lengths})
                storage.save_sealed(seal, {"every_word": True}, FORMAT, [table, index])
                yield seal
        if reader.long_sentences:
            print(
                f"note: {reader.long_sentences:,} sentences have more than the {encoder.window} pieces that "
                f"{self._origin.name} reads at once. Each was read whole, in stretches that overlap."
            )

    def _cut(self, sentences: np.ndarray, words: int) -> list[np.ndarray]:
        """Runs of sentences with about this many words."""
        return np.split(sentences, np.flatnonzero(np.diff(self._lengths[sentences].cumsum() // words)) + 1)


def _index(seal: Path, distinct: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each of a shard's sentences is among the sorted hashes `distinct`, or -1, and its length."""
    arrays = storage.load_arrays(seal.with_suffix(".safetensors"))
    hashes = arrays["hashes"].view(HASH)
    at = distinct.searchsorted(hashes).clip(max=len(distinct) - 1)
    return np.where(distinct[at] == hashes, at, -1), arrays["lengths"]


def _is_of_use(seal: Path, distinct: np.ndarray) -> bool:
    """Whether a shard holds any of these sentences, and is whole. A damaged one is deleted."""
    try:
        if wanted := bool((_index(seal, distinct)[0] >= 0).any()):
            checked = storage.load_sealed(seal, FORMAT, first_sealed=1).content
            table = seal.with_suffix(".npy")
            # A shard of 0.2.0 has no such mark, and may lack the end of a long sentence.
            if "every_word" not in checked and not np.load(table).any(1).all():
                raise storage.Damaged(f"{table} has words with no vector.")
        return wanted
    except storage.Damaged as error:
        print(f"note: {error} Its sentences are encoded again.")
        for file in seal.parent.glob(f"{seal.stem}.*"):
            file.unlink()
        return False


def _starts(seals: list[Path], distinct: np.ndarray) -> np.ndarray:
    """Each sentence's first row when these shards stand end to end, or -1 if none holds it."""
    starts, rows = np.full(len(distinct), -1), 0
    for seal in seals:
        at, lengths = _index(seal, distinct)
        starts[at[at >= 0]] = (rows + lengths.cumsum() - lengths)[at >= 0]
        rows += int(lengths.sum())
    return starts


def _link(shards: list[Path], output: Path) -> None:
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir(parents=True)
    for shard in shards:
        try:
            (output / shard.name).hardlink_to(shard)
        except OSError:  # the store is on another disk
            shutil.copyfile(shard, output / shard.name)
