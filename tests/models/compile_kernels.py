"""Compiles the named kernels, without a GPU, for the arguments of a bfloat16 step at the paper's size."""

import sys

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams
from maxcosine.models import kernels
from maxcosine.models.kernels import gpu
from maxcosine.training.batches import PairTensors
from maxcosine.training.step import Stack

POINTERS = {torch.bfloat16: "*bf16", torch.float32: "*fp32", torch.int32: "*i32", torch.int64: "*i64"}


class Compiled:
    """Stands in for a kernel, and compiles it where it would be launched."""

    def __init__(self, kernel):
        self.kernel = kernel

    def __getitem__(self, grid):
        return self.launch

    def launch(self, *arguments, num_warps=4, **constants):
        kinds = [
            POINTERS[a.dtype] if torch.is_tensor(a) else "i32" if a < 2**31 else "i64" for a in arguments
        ]
        signature = dict(zip(self.kernel.arg_names, kinds + ["constexpr"] * len(constants), strict=True))
        for card in (80, 90):
            source = ASTSource(self.kernel, signature, constants)
            result = triton.compile(source, GPUTarget("cuda", card, 32), {"num_warps": num_warps})
            assert result.asm["cubin"]
            print(self.kernel.__name__, f"sm_{card}")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        setattr(gpu, name, Compiled(getattr(gpu, name)))
    kernels.fastest = lambda like: gpu
    zeros = torch.zeros(8, dtype=torch.int64)
    pairs = PairTensors(
        torch.ones(1, 300, dtype=torch.bfloat16), zeros[:1], zeros, zeros, torch.arange(0, 9, 2), zeros[:2]
    )
    stack = Stack("base", [Member(0.3, 1)], TrainParams(), pairs, 2, 3)
    stack.update(*next(stack.batches(1)))
