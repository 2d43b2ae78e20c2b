"""The three models of Rocktäschel et al. (2016), in which the hypothesis is read after the premise."""

import torch
from torch import Tensor, nn

from maxcosine.models.batch import Batch
from maxcosine.models.layers import LSTM, Linear, Model, Size, attention
from maxcosine.models.sequences import final


class Sequential(Model):
    """h* = tanh(h_N Wx). The attention models add a summary of the premise inside that tanh."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        k = size.hidden
        self.project = Linear(size, size.width, k)
        self.premise, self.hypothesis = LSTM(size, k, k), LSTM(size, k, k)
        self.delimiter = nn.Parameter(torch.zeros(size.members, 1, 1, k))
        self.w_x = Linear(size, k, k)
        self.decide = Linear(size, k, size.classes)

    def adjust_start(self) -> None:
        """The LSTMs start alike, with units that range from holding one word to holding a whole premise."""
        forget = self.premise.input.get_parameter("bias").chunk(4, -1)[1]
        forget[:] = torch.linspace(-2, 4, forget.shape[-1])
        self.hypothesis.load_state_dict(self.premise.state_dict())

    def forward(self, batch: Batch) -> Tensor:
        premise, hypothesis = self._encode(batch)
        combined = self._combine(batch, premise, hypothesis, final(hypothesis, batch.hypothesis.lengths))
        return self.decide(batch.drop(combined.tanh()))

    def _encode(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Y and h_1..h_N, (members, time, batch, hidden). The second LSTM starts from the first's cell."""
        premise, cells = self.premise(self.premise.input(self.project.read(batch, batch.premise.words)))
        words = self.project.read(batch, batch.hypothesis.words)
        delimited = torch.cat([self.delimiter.expand_as(words[:, :1]), words], 1)
        hypothesis, _ = self.hypothesis(self.hypothesis.input(delimited), final(cells, batch.premise.lengths))
        return premise, hypothesis[:, 1:]

    def _combine(self, batch: Batch, premise: Tensor, hypothesis: Tensor, last: Tensor) -> Tensor:
        return self.w_x(last)


class Attention(Sequential):
    def __init__(self, size: Size) -> None:
        super().__init__(size)
        k = size.hidden
        self.w_y, self.w_h, self.w_p = (Linear(size, k, k, bias=False) for _ in range(3))
        self.w = Linear(size, k, 1, bias=False)

    def adjust_start(self) -> None:
        """Attention starts on the premise's states that are nearest to the query.

        From small random weights it overfits before it learns to align words. Each unit of M is made
        tanh(d ± 1), with d a projection of Y - h, and w takes the same sign. Their sum peaks at Y = h.
        M has no bias, so the ± 1 comes from the first unit of Y, whose open gates hold it near 1.
        """
        super().adjust_start()
        signs = self.w.weight.sign()
        self.premise.input.get_parameter("bias").unflatten(-1, (4, -1))[..., 0] = 4
        self.w_y.weight.mul_(12)
        self.w_h.weight[:] = -self.w_y.weight
        self.w_y.weight[:, 0], self.w_h.weight[:, 0] = signs[..., 0], 0
        self.w.weight[:] = signs * 6 / signs.shape[1] ** 0.5

    def _combine(self, batch: Batch, premise: Tensor, hypothesis: Tensor, last: Tensor) -> Tensor:
        """h* = tanh(r Wp + h_N Wx), before its tanh."""
        return self.w_p(self._summary(batch, premise, hypothesis, last)) + self.w_x(last)

    def _summary(self, batch: Batch, premise: Tensor, hypothesis: Tensor, last: Tensor) -> Tensor:
        """M = tanh(Y Wy + h_N Wh), α = softmax(M w), r = Σ α Y: (members, batch, hidden)."""
        return attention(self.w, self.w_y(premise), self.w_h(last), premise, batch.premise.real)


class WordByWord(Attention):
    def __init__(self, size: Size) -> None:
        super().__init__(size)
        self.w_r, self.w_t = (Linear(size, size.hidden, size.hidden, bias=False) for _ in range(2))

    def _summary(self, batch: Batch, premise: Tensor, hypothesis: Tensor, last: Tensor) -> Tensor:
        """r_t = Σ α_t Y + tanh(r_{t-1} Wt), with the query h_t Wh + r_{t-1} Wr. Gives r_N."""
        keys, r, summaries = self.w_y(premise), torch.zeros_like(last), []
        for query in self.w_h(hypothesis).unbind(1):
            attended = attention(self.w, keys, query + self.w_r(r), premise, batch.premise.real)
            r = attended + self.w_t(r).tanh()
            summaries.append(r)
        return final(torch.stack(summaries, 1), batch.hypothesis.lengths)
