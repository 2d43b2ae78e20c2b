"""MaxCosine-plus: words are aligned by max cosine as in the paper, but compared in their context."""

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, embedding

from maxcosine.models.batch import Batch, Side
from maxcosine.models.layers import BiLSTM, Linear, Model, Size
from maxcosine.models.sequences import pool, take


class Plus(Model):
    """Both directions share every layer. Each option switches off one part, for the ablation."""

    alignment: str | None = "static"

    def __init__(
        self,
        size: Size,
        context: bool = True,
        words: bool = True,
        rich: bool = True,
        lexical: bool = True,
        compose: bool = True,
    ) -> None:
        super().__init__()
        half = (size.hidden + 1) // 2
        k = 2 * half
        self.rich = rich
        self.context = BiLSTM(size, size.width, half) if context else None
        self.words = Linear(size, size.width, k) if words else None
        self.compare = Linear(size, (context + words) * (4 if rich else 2) * k, k)
        self.lexical = Linear(size, 3, k, bias=False) if lexical else None
        self.compose = BiLSTM(size, k, half) if compose else None
        self.mix = Linear(size, 4 * k, k)
        self.decide = Linear(size, k, size.classes)

    def forward(self, batch: Batch) -> Tensor:
        premise, hypothesis = batch.premise, batch.hypothesis
        x, y = self._encode(batch, premise), self._encode(batch, hypothesis)
        pooled = [
            self._read(batch, premise, hypothesis, x, take(y, premise.positions)),
            self._read(batch, hypothesis, premise, y, take(x, hypothesis.positions)),
        ]
        return self.decide(self.mix(batch.drop(torch.cat(pooled, -1))).relu())

    def _encode(self, batch: Batch, side: Side) -> Tensor:
        """Each word's BiLSTM state beside a projection of the word itself: (members, time, batch, 2k)."""
        parts = [self.context.read(batch, side)] if self.context else []
        if self.words:
            parts.append(self.words.read(batch, side.words).relu())
        return torch.cat(parts, -1)

    def _read(self, batch: Batch, side: Side, other: Side, a: Tensor, b: Tensor) -> Tensor:
        """Each word a is compared with its match b, then composed and pooled: (members, batch, 2k)."""
        return self._compose(self._compare(a, b, _cues(batch, side, other)), side)

    def _compare(self, a: Tensor, b: Tensor, cues: Tensor) -> Tensor:
        """[a; b; |a − b|; a ⊙ b] and the match's three cues, projected to k."""
        compared = self.compare(torch.cat([a, b, (a - b).abs(), a * b] if self.rich else [a, b], -1))
        return (compared + self.lexical(cues) if self.lexical else compared).relu()

    def _compose(self, compared: Tensor, side: Side) -> Tensor:
        return pool(self.compose(compared, side) if self.compose else compared, side)


def _cues(batch: Batch, side: Side, other: Side) -> Tensor:
    """The match's cosine, whether it is the same word, and whether it matches back: (..., 3)."""
    cosine = cosine_similarity(embedding(side.words, batch.table), embedding(side.matched, batch.table), -1)
    same = batch.same_word(side.words, side.matched)
    mutual = batch.same_word(side.words, other.matched.gather(1, side.positions))
    return torch.stack([cosine, same.to(cosine.dtype), mutual.to(cosine.dtype)], -1)
