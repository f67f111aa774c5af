"""Choices that depend on the machine: precision, and the C allocator's habits."""

import ctypes
import platform

import torch

from lowlight.errors import LowlightError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4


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
