"""The device that trains, at which precision, and how its cores and its time are shared out."""

import platform
import re
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import torch

from maxcosine.hardware import nvidia
from maxcosine.models import kernels

BFLOAT16_INSTRUCTIONS = ("avx512_bf16", "amx_bf16", "bf16")
Job = Iterator[None]
"""Work that yields wherever it may be paused or abandoned."""


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    name: str
    path: str
    """How training runs there, in words."""
    graphs: bool = False
    """Whether steps are replayed as CUDA graphs."""
    warnings: tuple[str, ...] = ()
    """Why it is slower than the user may expect."""

    @classmethod
    def choose(cls, wanted: str = "auto", precision: str = "float32") -> "Hardware":
        """The hardware for `train.device`. `precision` is for a CPU: a card takes the fastest that it has."""
        device, warnings = nvidia.choose(wanted)
        chosen = cls._card() if device == "cuda" else cls._cpu(precision)
        return replace(chosen, warnings=(*chosen.warnings, *warnings))

    @classmethod
    def _cpu(cls, precision: str) -> "Hardware":
        native = any(map(torch.cpu.get_capabilities().get, BFLOAT16_INSTRUCTIONS))
        if precision == "auto":
            precision = "bfloat16" if native else "float32"
        cpu = cls(torch.device("cpu"), getattr(torch, precision), _processor(), precision)
        if precision == "bfloat16" and not native:
            cpu = cpu.warned(
                "this CPU has no bfloat16 instructions, so train.precision: bfloat16 is many times slower "
                "than float32."
            )
        if kernels.cpu.library(cpu.dtype):
            return replace(cpu, path=f"{precision} with fused kernels")
        return replace(cpu, path=f"plain {precision}, since there is no C compiler with OpenMP")

    @classmethod
    def _card(cls) -> "Hardware":
        device, name = torch.device("cuda"), torch.cuda.get_device_name()
        plain = cls(
            device, torch.float32, name, "plain float32, since this card has no bfloat16", graphs=True
        )
        if not torch.cuda.is_bf16_supported(including_emulation=False):
            return plain
        try:
            nvidia.launch_a_kernel()
        except Exception as error:  # Triton is missing, or lacks the C compiler that builds its launcher
            return replace(plain, path=f"plain float32, since Triton does not run: {error}")
        return replace(plain, dtype=torch.bfloat16, path="bfloat16 with fused kernels")

    @property
    def gpu(self) -> bool:
        return self.device.type == "cuda"

    def warned(self, warning: str) -> "Hardware":
        return replace(self, warnings=(*self.warnings, warning))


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


def run_jobs(jobs: Iterable[Job], workers: int, threads: int) -> None:
    """Run every job to its end. An error or a signal stops the others at their next pause.

    On a CPU each member is a job with a fixed number of threads. Its arithmetic is then the same however many
    cores there are, and no core waits at the end of every small product. Jobs take turns, so three members
    keep two cores busy to the end.
    """
    waiting, before = iter(jobs), torch.get_num_threads()
    pool = ThreadPoolExecutor(workers, initializer=_prepare_thread, initargs=(threads,))
    running: dict[Future[bool], Job] = {}
    try:
        while True:
            for job in islice(waiting, 2 * workers - 1 - len(running)):
                running[pool.submit(_advance, job)] = job
            if not running:
                return
            for turn in wait(running, return_when=FIRST_COMPLETED).done:
                job = running.pop(turn)
                if turn.result():
                    running[pool.submit(_advance, job)] = job
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)


def _prepare_thread(threads: int) -> None:
    torch.get_num_threads()  # torch sets a thread's count at first use, which would undo the next line
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # gradients fade over long sentences, and denormal arithmetic is slow


def _advance(job: Job) -> bool:
    return next(job, False) is None


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.machine()} CPU"
