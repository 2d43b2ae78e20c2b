"""The pointwise steps of training, three times over: in `plain` torch, and fused for a `cpu` and a `gpu`."""

from types import ModuleType

import torch
from torch import Tensor

from maxcosine.models.kernels import cpu, plain


def fastest(like: Tensor) -> ModuleType:
    """The kernels for this device and precision. A GPU without Triton has float32."""
    if like.dtype == torch.bfloat16 and like.is_cuda:
        from maxcosine.models.kernels import gpu

        return gpu
    if like.dtype in (torch.bfloat16, torch.float32) and like.is_cpu and cpu.library(like.dtype):
        return cpu
    return plain
