"""Whether to compute in bfloat16."""

import torch

from lowlight.errors import LowlightError


def has_bfloat16_units(device: torch.device) -> bool:
    """Without such units bfloat16 is emulated, and slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # The public `torch.cpu.get_capabilities` is missing from torch 2.8.
    return device.type == "cpu" and (torch.cpu._is_amx_tile_supported() or torch.cpu._is_avx512_bf16_supported())


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    choices = {"auto": has_bfloat16_units(device), "float32": False, "bfloat16": True}
    if precision not in choices:
        raise LowlightError(f"precision must be auto, float32 or bfloat16, not {precision!r}")
    return choices[precision]
