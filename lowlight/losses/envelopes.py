"""Moreau envelopes, min_z g(z) + ||u - z||^2 / (2 smoothing): how a non-smooth term of an output enters a loss."""

import torch
from torch import Tensor

from lowlight.optim.prox import Penalty


def envelope(penalty: Penalty, u: Tensor, smoothing: float) -> Tensor:
    """The minimiser z = prox(u) is held constant, which gives the exact gradient (u - z) / smoothing."""
    z = penalty.prox(u.detach(), smoothing)
    return penalty.value(z) + (u - z).square().sum() / (2 * smoothing)


def nuclear_envelope(u: Tensor, smoothing: float) -> Tensor:
    """`envelope(Nuclear(), u, smoothing)` for wide matrices, from the eigenvectors of u u' instead of two SVDs."""
    with torch.no_grad():
        wide = u.double()  # squaring u squares its condition number
        squares, vectors = torch.linalg.eigh((wide @ wide.mT).nan_to_num(0, 0, 0))  # a NaN still shows in u - z
        singular = squares.clamp_min(0).sqrt()
        removed = (smoothing / singular).clamp_max(1)
        residual = ((vectors * removed.unsqueeze(-2)) @ vectors.mT).to(u.dtype) @ u
        z, nuclear_norm = u - residual, (singular - smoothing).clamp_min(0).sum().to(u.dtype)
    return nuclear_norm + (u - z).square().sum() / (2 * smoothing)
