"""What a method costs."""

from typing import Any

import torch
import torch.nn.attention
from torch.utils.flop_counter import FlopCounterMode

from lowlight.inference.methods import Learned, Method

SIZE = (400, 600)  # LOL's


@torch.no_grad()
def cost(method: Method | None) -> dict[str, Any]:
    """Multiply-adds are those of the convolutions, matrix products and attention that one image runs."""
    if not isinstance(method, Learned):
        return {"parameters": 0, "gmacs": 0.0 if method is None else None, "gmacs_at": None}
    # The counter sees into attention only where it runs as plain products.
    with FlopCounterMode(display=False) as counter, torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        method(torch.full((1, 3, *SIZE), 0.1))
    parameters = sum(param.numel() for param in method.network.model.parameters())
    return {"parameters": parameters, "gmacs": counter.get_total_flops() / 2e9, "gmacs_at": list(SIZE)}
