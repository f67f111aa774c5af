"""The operator D."""

import torch
import torch.nn.functional as F
from torch import Tensor


def differences(image: Tensor) -> Tensor:
    """Forward differences of (n, c, h, w) as (n, 2c, h, w): across, then down; 0 in the last column and row."""
    return torch.cat([F.pad(image.diff(dim=3), (0, 1)), F.pad(image.diff(dim=2), (0, 0, 0, 1))], dim=1)
