"""A corpus on the device, and which of its pairs each member sees at each step."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from maxcosine.corpus.tokenised import Corpus, identities
from maxcosine.models.batch import Batch, Side
from maxcosine.models.noise import draw
from maxcosine.vectors.space import Space
from maxcosine.vectors.states import States

BATCHES_PER_BUCKET = 4
"""At least this many, so that even a small corpus gives new batches each epoch."""
LONG_PAIR = 192
"""A batch that is padded to more tokens a pair than this is computed in parts. None of SNLI's is."""
Steps = tuple[int, int]
"""A batch's shape: the padded length of its premises, 0 if they are not read, and of its hypotheses."""


@dataclass(frozen=True)
class PairTensors:
    """The arrays of a `Corpus` and a `Space`, from which batches are made."""

    table: Tensor
    identities: Tensor
    tokens: Tensor
    matches: Tensor
    offsets: Tensor
    gold: Tensor
    soft: Tensor | None = None
    """(pairs, labels) float32, if any train pair is taught."""

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        space: Space,
        device: torch.device | str = "cpu",
        dtype: torch.dtype = torch.float32,
    ) -> "PairTensors":
        rows, words = space.rows(corpus), identities(corpus.words)
        if space.context:
            words, by_word = np.zeros(len(space.table), np.int64), words
            words[rows] = by_word[corpus.tokens]
        arrays = words, rows, space.matches, corpus.offsets, corpus.gold
        parts: list[Any] = [torch.tensor(array, dtype=torch.int64, device=device) for array in arrays]
        parts.append(None if corpus.soft is None else torch.tensor(corpus.soft, device=device))
        if isinstance(space.table, np.ndarray):
            return cls(torch.as_tensor(space.table, dtype=dtype, device=device), *parts)
        empty = torch.empty(0, space.table.shape[1], dtype=dtype, device=device)
        return PairsInContext(empty, *parts, states=_nearest(space.table, empty.device))

    @property
    def on_device(self) -> bool:
        """Whether a batch is made without the host's help, as a CUDA graph needs."""
        return True

    def vectors(self, rows: Tensor) -> Tensor:
        return self.table.index_select(0, rows)

    def lengths(self, which: range, premise: bool = True) -> Tensor:
        """(pairs, 2). Premises count as empty for a model that does not read them."""
        lengths = self.offsets[2 * which.start : 2 * which.stop + 1].diff().view(-1, 2)
        if not premise:
            lengths[:, 0] = 0
        return lengths

    def only(self, which: Sequence[int]) -> "PairTensors":
        """These pairs alone, numbered from 0, with a table of just their words."""
        pairs = torch.tensor(which, device=self.gold.device)
        sentences = torch.stack([2 * pairs, 2 * pairs + 1], 1).flatten()
        starts, lengths = self.offsets[sentences], self.offsets[sentences + 1] - self.offsets[sentences]
        offsets = pad(lengths.cumsum(0), (1, 0))
        shifts = (starts - offsets[:-1]).repeat_interleave(lengths)
        at = shifts + torch.arange(len(shifts), device=shifts.device)
        rows, tokens = self.tokens[at].unique(return_inverse=True)
        soft = None if self.soft is None else self.soft[pairs]
        table, words = self.vectors(rows), self.identities[rows]
        return PairTensors(table, words, tokens, self.matches[at], offsets, self.gold[pairs], soft)

    def batch(self, pairs: Tensor, steps: Steps) -> Batch:
        """The batch of `pairs` (members, batch), which are pair numbers. It may have a table of its own."""
        premise, hypothesis = self.sides(pairs, steps)
        # A stack's own table would be about as large as a static one. Vectors in context have none to share.
        if self.table.is_cuda and len(self.table):
            return Batch(self.table, self.identities, premise, hypothesis)
        others = premise.words if steps[0] else hypothesis.matched
        # A CUDA graph cannot wait to count the distinct rows. So repeats stay, and a word takes the first.
        rows = torch.cat([hypothesis.words.flatten(), others.flatten()]).sort().values

        def renumbered(side: Side) -> Side:
            words, matched = torch.searchsorted(rows, torch.stack([side.words, side.matched]))
            return replace(side, words=words, matched=matched)

        return Batch(self.vectors(rows), self.identities[rows], renumbered(premise), renumbered(hypothesis))

    def sides(self, pairs: Tensor, steps: Steps) -> tuple[Side, Side]:
        """The premises and the hypotheses of `pairs`, as rows of the whole table."""
        return self._side(2 * pairs, steps[0]), self._side(2 * pairs + 1, steps[1])

    def _side(self, sentences: Tensor, steps: int) -> Side:
        starts = self.offsets[sentences]
        lengths = self.offsets[sentences + 1] - starts
        time = torch.arange(steps, device=sentences.device)[:, None]
        at = starts[:, None] + torch.minimum(time, lengths[:, None] - 1)
        positions = self.matches[at]
        matched = self.tokens[self.offsets[sentences ^ 1][:, None] + positions]
        return Side(self.tokens[at], matched, positions, lengths, time < lengths[:, None])


@dataclass(frozen=True, kw_only=True)
class PairsInContext(PairTensors):
    """Each word of each distinct sentence has a row in `states`. `table` is empty, and gives the type."""

    states: States | Tensor
    """In half precision: on a card that has room for them, and otherwise on disk."""

    @property
    def on_device(self) -> bool:
        return isinstance(self.states, Tensor)

    def vectors(self, rows: Tensor) -> Tensor:
        if isinstance(self.states, Tensor):
            return self.states.index_select(0, rows).to(self.table)
        return torch.from_numpy(self.states[rows.cpu().numpy()]).to(self.table)


def _nearest(states: States, device: torch.device) -> States | Tensor:
    """A card takes the states, one shard at a time, if they leave half of its free memory for training."""
    if device.type != "cuda" or 2 * math.prod(states.shape) > torch.cuda.mem_get_info(device)[0] / 2:
        return states
    table = torch.empty(states.shape, dtype=torch.float16, device=device)
    for part, shard in zip(table.split(list(map(len, states.shards))), states.shards, strict=True):
        part.copy_(torch.tensor(shard))
    return table


def length_buckets(lengths: np.ndarray, batch_size: int) -> np.ndarray:
    """A bucket number for each pair of `lengths` (pairs, 2). Neighbouring buckets have similar shapes."""
    premise, hypothesis = lengths.T
    smallest = BATCHES_PER_BUCKET * batch_size
    # When both lengths matter, leave each band of hypothesis lengths room for several of premises.
    bands = _bands(hypothesis, smallest * (3 if premise.any() else 1))
    buckets, used = np.zeros(len(lengths), np.int64), 0
    for band in range(bands.max() + 1):
        inside = bands == band
        within = _bands(premise[inside], smallest)
        # Up one band and down the next, so that a batch across the border joins like lengths.
        buckets[inside] = used + (within.max() - within if band % 2 else within)
        used += within.max() + 1
    return buckets


def _bands(lengths: np.ndarray, smallest: int) -> np.ndarray:
    """Merge neighbouring lengths, from the longest down, until each band holds `smallest` pairs."""
    counts = np.bincount(lengths)
    band_of, band, held = np.zeros(len(counts), np.int64), 0, 0
    for length in np.flatnonzero(counts)[::-1]:
        if held >= smallest:
            band, held = band + 1, 0
        band_of[length], held = band, held + counts[length]
    return band_of[lengths]


def epoch_batches(
    lengths: Tensor, buckets: Tensor, keys: Tensor, epoch: int, batch_size: int
) -> Iterator[tuple[Tensor, Steps]]:
    """One epoch, as pair numbers (members, batch) and the shape that holds them.

    Each member shuffles inside the buckets by its own key. The order of the steps depends on the epoch
    alone, so the members' batches have like shapes without depending on one another.
    """
    count, device = len(buckets), buckets.device
    shuffle = draw(draw(keys, epoch)[:, None], torch.arange(count, device=device))
    order = ((buckets << 44) + (shuffle >> 20)).argsort(stable=True)
    if count > batch_size and (short := -count % batch_size):
        order = torch.cat([order, order[:, -batch_size:][:, :short]], 1)  # top up from the batch before
    batches = order.view(len(keys), -1, min(batch_size, count)).transpose(0, 1).contiguous()
    shapes = lengths[batches].amax((1, 2)).tolist()
    for step in draw(torch.tensor(epoch), torch.arange(len(shapes))).argsort().tolist():
        yield batches[step], tuple(shapes[step])


def in_parts(pairs: Tensor, lengths: Tensor) -> Iterator[tuple[Tensor, Steps]]:
    """A batch `pairs` (members, batch) cut into parts of like lengths, none larger than an ordinary batch."""
    pairs = pairs.gather(1, lengths[pairs].sum(-1).argsort(stable=True))
    longest = lengths[pairs].amax(0).cpu()
    for part in similar_lengths(torch.arange(len(longest)), longest, len(longest) * LONG_PAIR):
        premise, hypothesis = longest[part].amax(0).tolist()
        yield pairs[:, part], (premise, hypothesis)


def similar_lengths(group: Tensor, lengths: Tensor, tokens: int) -> list[Tensor]:
    """Cut `group` where that saves the most padding, until each part fits in `tokens`."""
    own = lengths[group]
    if len(group) == 1 or len(group) * own.amax(0).sum() <= tokens:
        return [group]
    cuts = []
    for side in (0, 1):
        order = own[:, side].argsort(stable=True)
        sizes = torch.arange(1, len(group))
        front = own[order].cummax(0).values.sum(1)[:-1] * sizes
        back = (own[order.flip(0)].cummax(0).values.sum(1)[:-1] * sizes).flip(0)
        # Among equal savings, cut in the middle.
        cost = (front + back) * len(group) + (sizes - len(group) // 2).abs()
        cuts.append((int(cost.min()), int(cost.argmin()) + 1, side, order))
    _, size, _, order = min(cuts)
    parts = group[order[:size]], group[order[size:]]
    return [piece for part in parts for piece in similar_lengths(part, lengths, tokens)]
