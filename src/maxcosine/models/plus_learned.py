"""MaxCosine-plus with a learned match: still one match per word, but by the cosine of words in context."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize

from maxcosine.models.batch import Batch, Side
from maxcosine.models.layers import Size
from maxcosine.models.plus import Plus


class Matches(NamedTuple):
    """One side's alignment. Both parts are (members, time, batch), and mean nothing past a sentence's end."""

    positions: Tensor
    """Where each word's match stands in the other sentence."""
    cosines: Tensor
    """The weighted mean of the learned and the static cosine, which is highest at that match."""


class PlusLearned(Plus):
    """The layers of `Plus`, and two learned scales that weigh the learned cosine against the static one."""

    alignment = "learned"

    def __init__(self, size: Size, **parts: bool) -> None:
        super().__init__(size, **parts)
        self.log_scales = nn.Parameter(torch.tensor([10.0, 5.0]).log().repeat(size.members, 1))

    def forward(self, batch: Batch) -> Tensor:
        premise, hypothesis = batch.premise, batch.hypothesis
        x, y, cues = self._relate(batch)
        pooled = [
            self._read_matches(premise, hypothesis, x, y, cues),
            self._read_matches(hypothesis, premise, y, x, cues.transpose(2, 3)),
        ]
        return self.decide(self.mix(batch.drop(torch.cat(pooled, -1))).relu())

    def align(self, batch: Batch) -> tuple[Matches, Matches]:
        """The matches that `forward` decides from, of the premise's words and of the hypothesis's."""
        cues, total = self._relate(batch)[2], self.log_scales.exp().sum(1)[:, None, None]
        premise = self._scores(cues, batch.hypothesis).max(-1)
        hypothesis = self._scores(cues.transpose(2, 3), batch.premise).max(-1)
        return (
            Matches(premise.indices.mT, premise.values.mT / total),
            Matches(hypothesis.indices.mT, hypothesis.values.mT / total),
        )

    def _relate(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Both sentences' states, (members, batch, time, 2k), and the cues (members, batch, n, m, 3).

        The cues of two words are their states' cosine, their vectors' cosine, and whether they are the same.
        """
        x, y = (
            self._encode(batch, s).transpose(1, 2).contiguous() for s in (batch.premise, batch.hypothesis)
        )
        p, h = batch.premise.words.mT, batch.hypothesis.words.mT
        static = _cosines(embedding(p, batch.table), embedding(h, batch.table))
        same = batch.same_word(p[..., None], h[..., None, :]).to(x.dtype)
        return x, y, torch.stack([_cosines(x, y), static, same], -1)

    def _scores(self, cues: Tensor, other: Side) -> Tensor:
        """s = α cos(states) + β cos(vectors), with the other's padding ruled out: (members, batch, n, m)."""
        alpha, beta = self.log_scales.exp()[:, :, None, None, None].unbind(1)
        scores = alpha * cues[..., 0] + beta * cues[..., 1]
        return scores.masked_fill(~other.real.mT[:, :, None], -torch.inf)

    def _read_matches(self, side: Side, other: Side, a: Tensor, candidates: Tensor, cues: Tensor) -> Tensor:
        """Each word a is compared with its one best b, then composed and pooled: (members, batch, 2k)."""
        choice = _choose(self._scores(cues, other))
        compared = self._compare(a, choice @ candidates, (choice[..., None] * cues).sum(3))
        return self._compose(compared.transpose(1, 2).contiguous(), side)


def _cosines(x: Tensor, y: Tensor) -> Tensor:
    """Of every row of x with every row of y. A zero vector has cosine 0."""
    return normalize(x, dim=-1) @ normalize(y, dim=-1).mT


def _choose(scores: Tensor) -> Tensor:
    """1 at each row's best score and 0 elsewhere, with the gradient of the row's softmax."""
    hard = torch.arange(scores.shape[-1], device=scores.device) == scores.argmax(-1, keepdim=True)
    if not scores.requires_grad:
        return hard.to(scores.dtype)
    soft = scores.softmax(-1)
    return hard + (soft - soft.detach())
