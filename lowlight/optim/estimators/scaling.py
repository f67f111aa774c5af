"""Noticing a GradScaler. Its factor changes from step to step, so an estimator must not remember scaled gradients."""

import gc
from typing import Any

import torch
from torch import Tensor
from torch.amp import GradScaler


def find_scaler(loss: Tensor) -> GradScaler | None:
    """The scaler whose `scale` made `loss`, perhaps before a division for gradient accumulation."""
    node: Any = loss.grad_fn
    for _ in range(3):
        factor = getattr(node, "_saved_other", None) if node is not None and node.name() == "MulBackward0" else None
        if isinstance(factor, Tensor) and (factor.ndim, factor.dtype, factor.requires_grad) == (
            0,
            torch.float32,
            False,
        ):
            for scaler in (item for item in gc.get_objects() if issubclass(type(item), GradScaler)):
                if scaler.is_enabled() and scaler._scale is not None and scaler._scale.data_ptr() == factor.data_ptr():
                    return scaler
        node = node.next_functions[0][0] if node is not None and node.next_functions else None
    return None
