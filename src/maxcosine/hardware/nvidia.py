"""Finds whether an NVIDIA card works, and tells its errors apart."""

import re
import shutil
import sys
import warnings

import torch

from maxcosine.config.machine import cores
from maxcosine.errors import InputError

NO_MEMORY = re.compile(
    "out of memory|CUBLAS_STATUS_ALLOC_FAILED|CUBLAS_STATUS_NOT_INITIALIZED|previous error during capture"
)
"""The last is what a capture says when torch frees its cache in the middle, for lack of memory."""


def choose(wanted: str = "auto") -> tuple[str, tuple[str, ...]]:
    """cuda or cpu, for every use of torch, and a warning if there is a card that cannot be used."""
    torch.set_num_threads(min(torch.get_num_threads(), cores()))  # torch knows nothing of quotas
    usable, fault = (False, "") if wanted == "cpu" else probe()
    if usable:
        keep_torch_from_triton()
        return "cuda", ()
    if wanted == "cuda":
        fault = fault or "torch finds no GPU."
        raise InputError(f"train.device is cuda, but {fault} To use the CPU, set it to auto or cpu.")
    return "cpu", (f"the CPU is used, because {fault}",) if fault else ()


def device(wanted: str = "auto") -> str:
    """The device that `choose` gives, once its warning is printed."""
    chosen, said = choose(wanted)
    for warning in said:
        print(f"warning: {warning}", file=sys.stderr)
    return chosen


def probe() -> tuple[bool, str]:
    """Whether torch can compute on a GPU. If there is a card and it cannot, also why, and what to install."""
    with warnings.catch_warnings(record=True) as said:  # torch only warns of a driver that it cannot use
        warnings.simplefilter("always")
        available = torch.cuda.is_available()
    if available:
        try:
            multiply()
        except RuntimeError as error:
            fault = f"torch cannot compute on the GPU ({str(error).splitlines()[0]})."
            if "no kernel image" not in str(error):
                return False, fault
            build = "cu126" if torch.cuda.get_device_capability() < (10, 0) else "cu130"
            return False, f"{fault} This build has no kernels for the card: run {_install(build)}."
        return True, ""
    if said:
        fault = f"torch cannot use the GPU ({str(said[0].message).split('. ')[0]})."
        return False, f"{fault} Update the NVIDIA driver or, if it is for CUDA 12, run {_install('cu126')}."
    if not torch.backends.cuda.is_built() and shutil.which("nvidia-smi"):
        return False, f"this build of torch has no CUDA. For an NVIDIA card, run {_install('cu130')}."
    return False, ""


def _install(build: str) -> str:
    version = torch.__version__.partition("+")[0]
    return f"`pip install torch=={version}+{build} --index-url https://download.pytorch.org/whl/{build}`"


def multiply() -> None:
    ones = torch.ones(8, 8, device="cuda")
    (ones @ ones).sum().item()


def launch_a_kernel() -> None:
    from maxcosine.models.kernels import gpu

    gpu.adam(*torch.ones(7, 4, device="cuda"))


def keep_torch_from_triton() -> None:
    """torch 2.13 sends some batched products to Triton, which the plain path must do without."""
    if native := getattr(torch.backends, "python_native", None):
        native.triton.disable()


def out_of_memory(error: BaseException | None) -> bool:
    """Whether this error, or one that led to it, says that the card is full."""
    if error is None:
        return False
    said = isinstance(error, torch.OutOfMemoryError) or NO_MEMORY.search(str(error))
    return bool(said) or out_of_memory(error.__context__)
