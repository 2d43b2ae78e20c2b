"""The device that trains, at which precision, and how its time is counted."""

import platform
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from maxcosine.errors import InputError


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    name: str
    path: str
    """How training runs there, in words."""

    @classmethod
    def choose(cls, wanted: str = "auto") -> "Hardware":
        if wanted == "cuda" and not torch.cuda.is_available():
            raise InputError("train.device is cuda, but torch finds no GPU. Set it to auto or cpu.")
        if wanted == "cpu" or not torch.cuda.is_available():
            return cls(torch.device("cpu"), torch.float32, _processor(), "float32")
        device, name = torch.device("cuda"), torch.cuda.get_device_name()
        if not torch.cuda.is_bf16_supported(including_emulation=False):
            return cls(device, torch.float32, name, "plain float32, since this card has no bfloat16")
        try:
            _launch_a_kernel(device)
        except Exception as error:  # Triton is missing, or lacks the C compiler that builds its launcher
            return cls(device, torch.float32, name, f"plain float32, since Triton does not run: {error}")
        return cls(device, torch.bfloat16, name, "bfloat16 with fused kernels")

    @property
    def gpu(self) -> bool:
        return self.device.type == "cuda"


class Stopwatch:
    """Adds up wall time on a GPU, and on a CPU this thread's time, which other jobs do not inflate."""

    def __init__(self, device: torch.device) -> None:
        self.seconds = 0.0
        self._gpu = device.type == "cuda"

    @contextmanager
    def running(self) -> Iterator[None]:
        clock = time.perf_counter if self._gpu else time.thread_time
        start = clock()
        yield
        if self._gpu:
            torch.cuda.synchronize()
        self.seconds += clock() - start


def _launch_a_kernel(device: torch.device) -> None:
    from maxcosine.models import kernels

    kernels.adam(*torch.ones(7, 4, device=device))


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.machine()} CPU"
