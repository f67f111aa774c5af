"""Padding that torch.compile can differentiate. Its own backward pass for replication fails on channels_last."""

import torch
import torch.nn.functional as F
from torch import Tensor


def to_multiple(x: Tensor, cell: int) -> Tensor:
    """(n, c, h, w), with its last row and column repeated until `cell` divides both sides."""
    below, right = -x.shape[2] % cell, -x.shape[3] % cell
    if not torch.compiler.is_exporting() and below == right == 0:
        return x
    if torch.compiler.is_exporting() or not torch.compiler.is_compiling():
        return F.pad(x, (0, right, 0, below), mode="replicate")
    x = torch.cat([x, *[x[..., -1:]] * right], dim=3)
    return torch.cat([x, *[x[:, :, -1:]] * below], dim=2)
