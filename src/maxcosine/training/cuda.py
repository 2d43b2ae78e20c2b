"""Training steps as CUDA graphs."""

from collections.abc import Callable

import torch
from torch import Tensor

from maxcosine.training.batches import Steps


def round_up(length: int) -> int:
    """The next of 1..8, 10, 12, 14, 16, 20, 24, 28, 32, 40...: few shapes, and under 25% of padding."""
    unit = 1 << max(length.bit_length() - 3, 0)
    return -(-length // unit) * unit


class Graphed:
    """Replays a training step as a CUDA graph, so that launching its many small kernels costs nothing.

    There is one graph per batch shape, and all share one pool of memory.
    """

    def __init__(self) -> None:
        self._graphs: dict[Steps, torch.cuda.CUDAGraph] = {}
        self._pool = torch.cuda.graph_pool_handle()
        self._stream = torch.cuda.Stream()
        self._pairs: Tensor | None = None

    def __call__(self, step: Callable[[Tensor, Steps], None], pairs: Tensor, steps: Steps) -> None:
        """`step` is always the same function. Holding it here would keep a finished stack on the card."""
        if self._pairs is None:
            self._pairs = torch.empty_like(pairs)
        self._pairs.copy_(pairs)
        shape = round_up(steps[0]), round_up(steps[1])
        if shape in self._graphs:
            self._graphs[shape].replay()
            return
        # The real step doubles as the warm-up that capture needs. Capture itself computes nothing.
        self._stream.wait_stream(torch.cuda.current_stream())
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(self._stream):  # this also puts the stream back after a failed capture
            step(self._pairs, shape)
            with torch.cuda.graph(graph, pool=self._pool, stream=self._stream):
                step(self._pairs, shape)
        torch.cuda.current_stream().wait_stream(self._stream)
        self._graphs[shape] = graph
