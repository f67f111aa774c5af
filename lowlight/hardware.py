"""Choices that depend on the machine: the device, the precision, and the C allocator's habits."""

import ctypes
import os
import platform
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from lowlight.errors import LowlightError, first_line

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4


def uses_cuda(accelerator: str) -> bool:
    """For "auto", whether there is a GPU. One that is there but does not work is an error, and no reason for a CPU."""
    if accelerator == "cpu" or (accelerator == "auto" and not _has_gpu()):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.cuda.init()
    except (RuntimeError, AssertionError) as error:
        raise unusable_gpu(error) from error
    return True


def unusable_gpu(cause: BaseException) -> LowlightError:
    return LowlightError(
        f"torch cannot use a GPU: {first_line(cause)}\n"
        "To do without, add trainer.accelerator=cpu or set CUDA_VISIBLE_DEVICES=''"
    )


def _has_gpu() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles"):
        return False
    with warnings.catch_warnings(record=True, action="always") as complaints:  # as of a driver that is too old
        counted = torch.cuda.is_available() or torch.cuda.device_count() > 0
    nodes = (node for node in Path("/dev").glob("nvidia[0-9]*") if os.access(node, os.R_OK | os.W_OK))
    return counted or any("CUDA initialization" in str(found.message) for found in complaints) or any(nodes)


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def describe_machine(device: torch.device, bfloat16: bool, ranks: int = 1) -> dict[str, Any]:
    cuda = device.type == "cuda"
    return {
        "device": torch.cuda.get_device_name(device) if cuda else torch.cpu.get_capabilities().get("cpu_name"),
        "ranks": ranks,
        "threads": torch.get_num_threads(),
        "precision": "bfloat16" if bfloat16 else "float32",
        "python": platform.python_version(),
        **{package: version(package) for package in ("lowlight", "torch", "lightning", "kornia", "piq")},
    }


def has_bfloat16_units(device: torch.device) -> bool:
    """Without such units bfloat16 is emulated, and slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("amx_bf16") or capabilities.get("avx512_bf16"))


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    choices = {"auto": has_bfloat16_units(device), "float32": False, "bfloat16": True}
    if precision not in choices:
        raise LowlightError(f"precision must be auto, float32 or bfloat16, not {precision!r}")
    return choices[precision]


def prepare(device: torch.device) -> None:
    """Process-wide settings for training on this device."""
    keep_freed_memory()
    if device.type == "cuda":
        torch.backends.cudnn.benchmark = True  # crops have one size, so trying algorithms repays itself


def keep_freed_memory() -> None:
    """Make glibc reuse large buffers. By default it returns them to the system, and each step faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)


def return_freed_memory() -> None:
    """Undoes `keep_freed_memory`. The thresholds are the highest that glibc would reach by itself."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 2**16)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**25)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**26)
        libc.malloc_trim(0)
