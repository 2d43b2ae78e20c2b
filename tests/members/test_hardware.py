"""Choosing the device, with a card's answers simulated."""

import warnings
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from maxcosine.errors import InputError
from maxcosine.hardware import nvidia
from maxcosine.hardware.device import Hardware
from maxcosine.members.record import Record

TRAIN = {"hidden": 4, "epochs": 1, "batch_size": 48}
NO_KERNELS = "CUDA error: no kernel image is available for execution on the device\nFor debugging consider..."
OLD_DRIVER = (
    "CUDA initialization: The NVIDIA driver on your system is too old (found version 12040). Please..."
)


@pytest.fixture
def a_card(monkeypatch):
    """A card on which everything works, until a test says otherwise."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "a card")
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: True)
    monkeypatch.setattr(nvidia, "multiply", Mock())
    monkeypatch.setattr(nvidia, "launch_a_kernel", Mock())


@pytest.mark.parametrize(
    ("bfloat16", "triton", "dtype", "said"),
    [
        (True, True, torch.bfloat16, "fused kernels"),
        (False, True, torch.float32, "no bfloat16"),
        (True, False, torch.float32, "Triton does not run: no compiler"),
    ],
)
def test_a_card_is_taken_by_default_and_says_which_path_it_runs(
    a_card, monkeypatch, bfloat16, triton, dtype, said
):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: bfloat16)
    nvidia.launch_a_kernel.side_effect = None if triton else RuntimeError("no compiler")
    hardware = Hardware.choose()
    assert hardware.gpu and hardware.graphs and hardware.dtype == dtype and said in hardware.path
    assert not Hardware.choose("cpu").gpu


def test_without_a_working_triton_torch_sends_nothing_there_either(a_card):
    native = pytest.importorskip("torch.backends.python_native")
    native.triton.enable()
    nvidia.launch_a_kernel.side_effect = RuntimeError("no compiler")
    Hardware.choose()
    assert not native.triton.enabled


@pytest.mark.parametrize(("capability", "build"), [((7, 0), "cu126"), ((6, 1), "cu126"), ((12, 0), "cu130")])
def test_a_card_that_torch_has_no_kernels_for_names_the_build_to_install(
    a_card, monkeypatch, capability, build
):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    nvidia.multiply.side_effect = torch.AcceleratorError(NO_KERNELS)
    hardware = Hardware.choose()
    assert not hardware.gpu and f"download.pytorch.org/whl/{build}" in hardware.warnings[0]
    with pytest.raises(InputError, match=f"train.device is cuda.*whl/{build}"):
        Hardware.choose("cuda")


def test_with_an_old_driver_training_says_why_it_takes_the_cpu_and_how_many_cores(
    monkeypatch, run_grid, capsys
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn(OLD_DRIVER, stacklevel=1) or False)
    monkeypatch.setattr("os.cpu_count", lambda: 16)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    run_grid("base", {"train": TRAIN})
    said = capsys.readouterr().err
    assert "WARNING: the CPU is used" in said and "too old (found version 12040)" in said and "cu126" in said
    assert "with up to 1 of its 16 cores as OMP_NUM_THREADS says" in said


@pytest.mark.parametrize("driver", [None, "/usr/bin/nvidia-smi"])
def test_a_cpu_build_of_torch_is_named_only_where_there_is_a_driver(monkeypatch, driver):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    monkeypatch.setattr("shutil.which", lambda name: driver)
    assert ["has no CUDA" in warning for warning in Hardware.choose().warnings] == [True] * bool(driver)
    with pytest.raises(InputError, match=r"train\.device"):
        Hardware.choose("cuda")


@pytest.mark.parametrize("instructions", [True, False])
def test_a_cpu_trains_in_bfloat16_and_scores_in_float32(
    monkeypatch, run_grid, scored_dev, capsys, instructions
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True, "amx_bf16": instructions})
    (mixed,), (full,) = (
        run_grid("biWay", {"train": TRAIN | {"device": "cpu", "precision": p}})
        for p in ("bfloat16", "float32")
    )
    assert capsys.readouterr().err.count("no bfloat16 instructions") == (not instructions)
    scored = {folder: scored_dev(folder, "cpu") for folder in (mixed, full)}
    np.testing.assert_array_equal(scored[full], Record.probabilities(full)["dev"])
    assert 0 < np.abs(scored[mixed] - Record.probabilities(mixed)["dev"]).max() < 0.02
    assert 0 < np.abs(scored[mixed] - scored[full]).max() < 0.02


@pytest.mark.parametrize(("instructions", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_auto_precision_follows_the_instructions_in_silence(monkeypatch, instructions, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True, "avx512_bf16": instructions})
    hardware = Hardware.choose("cpu", "auto")
    assert (hardware.dtype, hardware.warnings) == (dtype, ())


def during(first, then):
    then.__context__ = first
    return then


@pytest.mark.parametrize(
    "error",
    [
        torch.AcceleratorError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        torch.AcceleratorError("CUDA error: operation failed due to a previous error during capture"),
        during(torch.OutOfMemoryError(), RuntimeError("Invalid capture.")),
    ],
)
def test_every_way_of_saying_that_memory_ran_out_is_taken_as_that(monkeypatch, run_grid, error):
    monkeypatch.setattr("maxcosine.members.fitting.train_epoch", Mock(side_effect=error))
    with pytest.raises(InputError, match="does not fit"):
        run_grid("base", {"train": TRAIN | {"device": "cpu"}})


def test_another_error_is_not_taken_for_a_lack_of_memory(monkeypatch, run_grid):
    monkeypatch.setattr("maxcosine.members.fitting.train_epoch", Mock(side_effect=RuntimeError("illegal")))
    with pytest.raises(RuntimeError, match="illegal"):
        run_grid("base", {"train": TRAIN | {"device": "cpu"}})


def test_encoding_and_teaching_get_the_device_that_training_does(a_card, capsys):
    assert (nvidia.device(), nvidia.device("cpu")) == ("cuda", "cpu")
    nvidia.multiply.side_effect = RuntimeError("busy")
    assert nvidia.device() == "cpu" and "warning: the CPU is used" in capsys.readouterr().err
    with pytest.raises(InputError, match="busy"):
        nvidia.device("cuda")
