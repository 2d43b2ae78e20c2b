"""MaxCosine-LSTM as it is usually written: one model, on `nn.LSTM`."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from maxcosine.benchmark.workload import CLASSES
from maxcosine.training.batches import PairTensors, Steps

DROPOUT = 0.3


class Peer(nn.Module):
    def __init__(self, pairs: PairTensors, hidden: int, bi_way: bool) -> None:
        super().__init__()
        self.pairs, self.table = pairs, pairs.table.float()
        self.readers = nn.ModuleList(nn.LSTM(2 * self.table.shape[1], hidden) for _ in range(1 + bi_way))
        self.dropout = nn.Dropout(DROPOUT)
        self.decide = nn.Linear(len(self.readers) * hidden, CLASSES)
        self.to(self.table.device)

    def forward(self, pairs: Tensor, steps: Steps) -> Tensor:
        """Logits for `pairs` (1, batch)."""
        (premise, hypothesis), states = self.pairs.sides(pairs, steps), []
        for reader, side in zip(self.readers, (hypothesis, premise), strict=False):
            rows = torch.stack([side.words[0], side.matched[0]], -1)
            outputs, _ = reader(self.dropout(nn.functional.embedding(rows, self.table).flatten(2)))
            last = (side.lengths[..., None] - 1).expand(1, -1, outputs.shape[-1])
            states.append(outputs.gather(0, last)[0])
        return self.decide(self.dropout(torch.cat(states, -1)))

    def trainer(self, half: bool) -> Callable[[Tensor, Steps], None]:
        """One training step. With `half`, it runs in float16 and can be captured in a CUDA graph."""
        optimiser = torch.optim.Adam(self.parameters(), fused=True, capturable=half)

        def step(pairs: Tensor, steps: Steps) -> None:
            with torch.autocast("cuda", torch.float16, enabled=half, cache_enabled=False):
                loss = nn.functional.cross_entropy(self(pairs, steps), self.pairs.gold[pairs[0]])
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()

        return step
