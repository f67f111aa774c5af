"""Moreau envelopes, min_z g(z) + ||u - z||^2 / (2 smoothing): how a non-smooth term of an output enters a loss."""

import torch
from torch import Tensor

from lowlight.optim.prox import Penalty


def envelope(penalty: Penalty, u: Tensor, smoothing: float) -> Tensor:
    """The minimiser z = prox(u) is held constant, which gives the exact gradient (u - z) / smoothing."""
    z = penalty.prox(u.detach(), smoothing)
    return penalty.value(z) + (u - z).square().sum() / (2 * smoothing)


def nuclear_envelope(u: Tensor, smoothing: float) -> Tensor:
    """`envelope(Nuclear(), u, smoothing)` for wide matrices, from u u' instead of two SVDs."""
    with torch.no_grad():
        wide = u.double() / smoothing  # squaring u squares its condition number
        gram = (wide @ wide.mT).nan_to_num(0, 0, 0)  # a NaN still shows in u - z
        removed, excess = (by_eigenvectors if u.is_cpu else by_products)(gram)
        z, nuclear_norm = u - removed.to(u.dtype) @ u, (smoothing * excess).to(u.dtype)
    return nuclear_norm + (u - z).square().sum() / (2 * smoothing)


def by_eigenvectors(gram: Tensor) -> tuple[Tensor, Tensor]:
    """For M, each matrix with its eigenvalues raised to at least 1: M^(-1/2), and the total trace of M^(1/2) - I."""
    squares, vectors = torch.linalg.eigh(gram + _identity(gram))  # solvers have failed on singular matrices
    roots = (squares - 1).clamp_min(1).sqrt()
    return (vectors / roots.unsqueeze(-2)) @ vectors.mT, (roots - 1).sum()


def by_products(gram: Tensor) -> tuple[Tensor, Tensor]:
    """The same by Newton-Schulz iterations (Higham, 2008). Unlike `eigh`, they never wait for a GPU."""
    shape, gram = gram.shape, gram.reshape(-1, *gram.shape[-2:])
    identity = _identity(gram)
    over = gram - identity
    sign = over / (1 + torch.linalg.matrix_norm(over, keepdim=True))
    for linear, cubic in _coefficients(1e-9):
        sign = torch.baddbmm(sign, sign.bmm(sign), sign, beta=linear, alpha=cubic)
    raised = identity + (over + sign.bmm(over)) / 2
    size = torch.linalg.matrix_norm(raised, keepdim=True)
    root, inverse_root = raised / size, identity
    for linear, cubic in _coefficients(1e-4):
        turn = torch.baddbmm(identity, inverse_root, root, beta=linear, alpha=cubic)
        root, inverse_root = root.bmm(turn), turn.bmm(inverse_root)
    return (inverse_root / size.sqrt()).view(shape), (root * size.sqrt() - identity).diagonal(0, 1, 2).sum()


def _coefficients(least: float) -> list[tuple[float, float]]:
    """Those of the fewest maps x -> a x + b x^3 that take all of [least, 1] to 1 (Chen and Chow, 2014)."""
    maps = []
    while least < 1 - 1e-9:
        scale = (3 / (1 + least + least**2)) ** 0.5
        maps.append((1.5 * scale, -0.5 * scale**3))
        least = 1.5 * scale * least - 0.5 * (scale * least) ** 3
    return maps


def _identity(like: Tensor) -> Tensor:
    return torch.eye(like.shape[-1], dtype=like.dtype, device=like.device).expand(like.shape)
