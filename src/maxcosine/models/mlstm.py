"""mLSTM with word embedding (Wang and Jiang 2016): soft attention over raw word vectors."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from maxcosine.models.batch import Batch
from maxcosine.models.layers import Gates, Linear, Model, Size, attention
from maxcosine.models.sequences import final


class MatchLSTM(Model):
    def __init__(self, size: Size) -> None:
        super().__init__()
        width, k = size.width, size.hidden
        self.w_s, self.w_t = Linear(size, width, k, bias=False), Linear(size, width, k, bias=False)
        self.w_m, self.w = Linear(size, k, k, bias=False), Linear(size, k, 1, bias=False)
        # The LSTM's input weights are in two parts, since only the hypothesis's can be applied ahead.
        self.from_attended = Gates(size, width, k, bias=False)
        self.from_word = Gates(size, width, k)
        self.recurrent = Gates(size, k, k, bias=False)
        self.decide = Linear(size, k, size.classes)

    def forward(self, batch: Batch) -> Tensor:
        """e_kj = w · tanh(Ws s_j + Wt t_k + Wm m_{k-1}), a_k = Σ softmax(e_k) s, m_k = LSTM([a_k; t_k])."""
        premise = pad(batch.vectors(batch.premise.words), (0, 0, 0, 0, 1, 0))  # a zero NULL word first
        real = pad(batch.premise.real, (0, 0, 1, 0), value=True)
        hypothesis = batch.vectors(batch.hypothesis.words)
        keys, states = self.w_s(premise), []
        state = torch.zeros_like(keys[:, 0])
        cell = torch.zeros_like(state, dtype=torch.float32)
        for query, gates in zip(
            self.w_t(hypothesis).unbind(1), self.from_word(hypothesis).unbind(1), strict=True
        ):
            attended = attention(self.w, keys, query + self.w_m(state), premise, real)
            gates = gates + self.from_attended(attended) + self.recurrent(state)
            entry, forget, output, candidate = gates.chunk(4, -1)
            cell = forget.sigmoid() * cell + entry.sigmoid() * candidate.tanh()
            state = (output.sigmoid() * cell.tanh()).to(state.dtype)
            states.append(state)
        return self.decide(batch.drop(final(torch.stack(states, 1), batch.hypothesis.lengths)))
