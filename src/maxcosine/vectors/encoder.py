"""Vectors in context: how the states of a frozen encoder become one vector for each word of a sentence.

On a CPU the encoder runs in ONNX Runtime, and on a GPU in torch. Both go through here.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import safe_open

from maxcosine import storage
from maxcosine.corpus.batching import like_sized
from maxcosine.errors import InputError
from maxcosine.sources.pretrained import Pretrained
from maxcosine.vectors.runtime import Session

FORMAT = 1
"""Raise it when `Reader` gives a word another vector. It is in every key, and in every export."""
ENCODER = "encoder"
"""Its name among the libraries of vectors."""
RECIPE, GRAPH = "encoder.json", "encoder.onnx"
LENGTH = 7.0
"""Of a word's vector from one layer. GloVe's are about as long, and the presets suit GloVe."""
CLITICS = {"n't", "'s", "'m", "'d", "'re", "'ve", "'ll"}
BATCH_PIECES = 1024

Network = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the pieces' ids and their mask, each (batch, time) int64, to states (batch, time, layers, width)."""


@dataclass(frozen=True)
class Encoder:
    """The recipe of a sentence's vectors."""

    origin: Pretrained
    layers: tuple[int, ...]
    """Counted from 1. The vectors of several stand side by side."""
    width: int
    """Of a word's vector."""
    window: int
    """The most pieces that the encoder reads at once."""
    graph: bytes = field(repr=False)
    """The `Network` in ONNX, without its weights."""
    arrays: dict[str, str] = field(repr=False)
    """For each of the graph's weights, the name of its array in model.safetensors."""
    cut_later: bool = False
    """Whether the model was cut off beyond these layers, which a cut right after them would have changed."""
    eight_bits: bool = False
    """Whether the graph takes its products with the weights in eight bits."""

    @property
    def digest(self) -> str:
        """Covers all that makes a vector but the text. A local copy of a model on the hub has the same."""
        marks = ["cut later"] * self.cut_later + ["eight bits"] * self.eight_bits
        return storage.hashed([self.origin.sha256, self.layers, FORMAT, *marks])

    @property
    def layer(self) -> int | str:
        """As `embed.layer` is written."""
        return self.layers[0] if len(self.layers) == 1 else str(list(self.layers))

    def weights(self, file: Path) -> storage.Arrays:
        """Those of the layers in use, by their names in the model's own file."""
        with safe_open(file, "np") as stored:
            return {name: stored.get_tensor(name) for name in set(self.arrays.values())}

    def network(self, weights: storage.Arrays) -> Network:
        """On the CPU."""
        arrays = {name: weights[own].astype(np.float32, copy=False) for name, own in self.arrays.items()}
        session = Session(self.graph, arrays)
        return lambda ids, mask: session.run(None, {"ids": ids, "mask": mask})[0]

    def save(self, folder: Path) -> None:
        with storage.atomic(folder / GRAPH) as partial:
            partial.write_bytes(self.graph)
        content = {name: value for name, value in asdict(self).items() if name != "graph"}
        storage.save_sealed(folder / RECIPE, content, FORMAT, [folder / GRAPH])

    @classmethod
    def load(cls, folder: Path) -> "Encoder":
        content = storage.load_sealed(folder / RECIPE, FORMAT, first_sealed=1).content
        origin, layers = Pretrained(**content.pop("origin")), tuple(content.pop("layers"))
        return cls(origin, layers, graph=(folder / GRAPH).read_bytes(), **content)


class Window(NamedTuple):
    """What the encoder reads at once: a sentence, or a stretch of a long one."""

    sentence: int
    ids: list[int]
    spans: list[tuple[int, int]]
    """Each piece's characters in the sentence. Those that the tokenizer adds, such as [CLS], have none."""


class Reader:
    """Cuts sentences into the encoder's pieces, and gives each word the mean of its pieces' states."""

    def __init__(self, encoder: Encoder, tokenizer: bytes) -> None:
        from tokenizers import Tokenizer

        try:
            self._tokenizer: Any = Tokenizer.from_buffer(tokenizer)
        except Exception as error:  # it raises no narrower class
            raise InputError(f"The tokenizer of {encoder.origin.name} cannot be read: {error}") from None
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()  # with it, tokenizers 0.23.1 and 0.23.2 lose a long text's end
        self._encoder = encoder
        self.long_sentences = 0
        """How many so far were longer than the window, and so were read in stretches that overlap."""

    def vectors(self, sentences: Sequence[Sequence[str]], network: Network) -> np.ndarray:
        """(words, width) float16, for the words of these sentences end to end.

        Only a word that it does not know, such as an invisible one, may have no piece. Its vector is zero.
        """
        texts, spans = zip(*map(self._written, sentences), strict=True)
        starts = np.cumsum([0, *map(len, sentences)])
        windows = [window for number, text in enumerate(texts) for window in self._windows(number, text)]
        sums = np.zeros((starts[-1], self._encoder.width), np.float32)
        sizes = np.array([len(window.ids) for window in windows])
        # Padding moves a state's last digit, which could tip its rounding to eight bits.
        for numbers in like_sized(sizes, BATCH_PIECES, sizes[:, None] if self._encoder.eight_bits else None):
            batch = [windows[number] for number in numbers]
            ids, mask = np.zeros((2, len(batch), len(batch[0].ids)), np.int64)
            for row, window in enumerate(batch):
                ids[row, : len(window.ids)], mask[row, : len(window.ids)] = window.ids, 1
            states = network(ids, mask)
            for window, own in zip(batch, states.reshape(*ids.shape, -1), strict=True):
                words, pieces = spans[window.sentence], np.array(window.spans)
                overlap = (words[:, :1] < pieces[:, 1]) & (pieces[:, 0] < words[:, 1:])
                rows = slice(starts[window.sentence], starts[window.sentence + 1])
                sums[rows] += overlap.astype(np.float32) @ own[: len(pieces)]
        for row, word in enumerate(chain(*sentences)):
            if not sums[row].any() and self.knows(word):
                raise InputError(f"{self._encoder.origin.name} gave no vector for the word {word!r}.")
        by_layer = sums.reshape(len(sums), len(self._encoder.layers), -1)
        lengths = np.sqrt(np.einsum("wld,wld->wl", by_layer, by_layer))[..., None]
        by_layer *= LENGTH / np.where(lengths > 0, lengths, 1)
        return sums.astype(np.float16)

    def _written(self, words: Sequence[str]) -> tuple[str, np.ndarray]:
        """The sentence as an encoder has met text, with "don't" in one word again, and each word's span."""
        if normalizer := self._tokenizer.normalizer:  # SentencePiece's shifts spans if it erases the start
            rest = list(dropwhile(lambda word: not normalizer.normalize_str(word), words))
            words = [""] * (len(words) - len(rest)) + rest
        parts = [word if not at or word.lower() in CLITICS else f" {word}" for at, word in enumerate(words)]
        ends = np.cumsum(list(map(len, parts)))
        return "".join(parts), np.stack([ends - list(map(len, words)), ends], 1)

    def _windows(self, sentence: int, text: str) -> Iterator[Window]:
        """Stretches that overlap by a quarter, each between the pieces that the tokenizer adds."""
        whole, most = self._tokenizer.encode(text), self._encoder.window
        ids, spans = whole.ids, whole.offsets
        self.long_sentences += len(ids) > most
        if own := [at for at, sequence in enumerate(whole.sequence_ids) if sequence is not None]:
            room, overlap = most - len(ids) + len(own), most // 4
            for start in range(0, max(len(own) - overlap, 1), room - overlap):
                kept = [*range(own[0]), *own[start : start + room], *range(own[-1] + 1, len(ids))]
                yield Window(sentence, [ids[at] for at in kept], [spans[at] for at in kept])

    def words(self) -> list[str]:
        """The pieces that are made of letters alone, sorted."""
        return sorted(filter(str.isalpha, self._tokenizer.get_vocab()))

    def knows(self, word: str) -> bool:
        """Whether the word has a piece other than the one for anything unknown."""
        ids = self._tokenizer.encode(word, add_special_tokens=False).ids
        return bool(self._tokenizer.decode(ids, skip_special_tokens=True).strip())
