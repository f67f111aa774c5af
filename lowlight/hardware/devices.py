"""Choosing a device, checking that it works, and describing it."""

import os
import platform
import re
import shutil
import subprocess
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

import archspec.cpu
import torch

from lowlight import __version__
from lowlight.errors import LowlightError, first_line
from lowlight.hardware.memory import keep_freed_memory

_REINSTALL = "pip install uv && uv pip install --reinstall torch torchvision --torch-backend"


def choose_device(name: str = "auto") -> torch.device:
    """Every command's choice: "auto" is a CUDA GPU if the machine has one, or else the CPU.

    A GPU that is there but does not work is an error, since a silent change to the CPU could cost days.
    """
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise LowlightError(f"device must be auto, cpu, cuda, cuda:N or mps, not {name!r}")
    if name == "mps" and not torch.backends.mps.is_available():
        raise LowlightError("device is mps, but torch finds no Apple GPU")
    if not uses_cuda(name):
        return torch.device("cpu" if name == "auto" else name)
    device = torch.device("cuda" if name == "auto" else name)
    if (device.index or 0) >= (count := torch.cuda.device_count()):
        raise LowlightError(f"device is {name}, but torch finds {count} CUDA devices, counted from 0")
    try:
        torch.ones(1, device=device).add(1).item()  # a build may have no kernels for this GPU
    except RuntimeError as error:
        raise _unusable_gpu(error) from error
    return device


def uses_cuda(name: str) -> bool:
    """Whether `choose_device` would take a CUDA GPU. This occupies none, so a launcher may ask."""
    if name in ("cpu", "mps") or (name == "auto" and not _has_gpu()):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.cuda.init()
    except (RuntimeError, AssertionError) as error:
        raise _unusable_gpu(error) from error
    return True


def _has_gpu() -> bool:
    """Whether the machine has an NVIDIA GPU for this process, even one that torch cannot see."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles"):
        return False
    with warnings.catch_warnings(record=True, action="always") as complaints:  # as of a driver that is too old
        counted = torch.cuda.is_available() or torch.cuda.device_count() > 0
    if counted or any("CUDA initialization" in str(found.message) for found in complaints):
        return True
    if torch.version.cuda is None and shutil.which("nvidia-smi"):  # Windows has no device files
        return subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False).stdout.startswith(b"GPU")
    return any(os.access(node, os.R_OK | os.W_OK) for node in Path("/dev").glob("nvidia[0-9]*"))


def _unusable_gpu(error: BaseException) -> LowlightError:
    cause, build = first_line(error), f"torch {torch.__version__}"
    if torch.version.cuda is None:
        cause += f"\n{build} is a build for CPUs. To get one for your GPU, run: {_REINSTALL} auto"
    elif "no kernel image" in cause:
        backend = "cu126" if torch.cuda.get_device_capability() < (7, 5) else "auto"  # CUDA 13 starts with Turing
        cause += f"\n{build} has no code for the {torch.cuda.get_device_name()}. Run: {_REINSTALL} {backend}"
    elif "too old" in cause or "insufficient" in cause:
        cause += f"\n{build} needs a driver for CUDA {torch.version.cuda}. Update the driver, or run: {_REINSTALL} auto"
    return LowlightError(f"torch cannot use a GPU: {cause}\nTo work on the CPU, add --device cpu")


def to_device(tensor: torch.Tensor, device: torch.device | str) -> torch.Tensor:
    """A tensor of the host's, on the device. A plain copy would wait for all the work that a GPU has queued."""
    pins = torch.device(device).type == "cuda" and torch.cuda.is_initialized() and not torch.compiler.is_compiling()
    return (tensor.pin_memory() if pins else tensor).to(device, non_blocking=True)


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    processor = archspec.cpu.brand_string() or f"{platform.machine()} CPU"
    return f"{processor} GPU" if device.type == "mps" else processor


def describe_machine(device: torch.device, bfloat16: bool, ranks: int = 1) -> dict[str, Any]:
    return {
        "device": device_name(device),
        "ranks": ranks,
        "threads": torch.get_num_threads(),
        "precision": "bfloat16" if bfloat16 else "float32",
        "python": platform.python_version(),
        "lowlight": __version__,
        **{package: version(package) for package in ("torch", "lightning", "kornia", "piq")},
    }


def prepare(device: torch.device, deterministic: bool = False) -> None:
    """Process-wide settings for training on this device. On a CPU, our own operations are deterministic anyway."""
    keep_freed_memory()
    if device.type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # without which cuBLAS cannot be deterministic
        torch.backends.cudnn.benchmark = not deterministic  # crops have one size, so trying algorithms repays itself
    if deterministic != torch.are_deterministic_algorithms_enabled():
        torch.use_deterministic_algorithms(deterministic)
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
