"""The difference operator D, and the two linear systems that the methods solve with it.

Differences are 0 in the last row and column, so nothing leaks from one border of an image to the opposite one.
"""

import numpy as np
from scipy import fft, sparse
from scipy.sparse.linalg import splu


def gradient(x: np.ndarray) -> np.ndarray:
    """D: (..., h, w) -> (2, ..., h, w), across and then down."""
    d = np.zeros((2, *x.shape), x.dtype)
    np.subtract(x[..., 1:], x[..., :-1], out=d[0, ..., :-1])
    np.subtract(x[..., 1:, :], x[..., :-1, :], out=d[1, ..., :-1, :])
    return d


def gradient_adjoint(d: np.ndarray) -> np.ndarray:
    """D'."""
    x = np.zeros_like(d[0])
    x[..., 1:] += d[0, ..., :-1]
    x[..., :-1] -= d[0, ..., :-1]
    x[..., 1:, :] += d[1, ..., :-1, :]
    x[..., :-1, :] -= d[1, ..., :-1, :]
    return x


def soft_threshold(x: np.ndarray, threshold: float | np.ndarray) -> np.ndarray:
    return x - np.clip(x, -threshold, threshold)


def solve_uniform(a: float, b: float, rhs: np.ndarray) -> np.ndarray:
    """x with (a I + b D'D) x = rhs. The cosine transform makes D'D diagonal."""
    down, across = (4 * np.sin(np.pi * np.arange(n, dtype=rhs.dtype) / (2 * n)) ** 2 for n in rhs.shape[-2:])
    spectrum = fft.dctn(rhs, axes=(-2, -1)) / (a + b * down[:, None] + b * across)
    return fft.idctn(spectrum, axes=(-2, -1))


def solve_weighted(weights: np.ndarray, rhs: np.ndarray) -> np.ndarray:
    """x with (I + D' diag(weights) D) x = rhs, for one (h, w) channel and (2, h, w) weights.

    Weights span seven orders of magnitude, which stalls iterative solvers, so the matrix is factored.
    """
    index = np.arange(rhs.size).reshape(rhs.shape)
    first = np.concatenate([index[:, :-1].ravel(), index[:-1].ravel()])
    second = np.concatenate([index[:, 1:].ravel(), index[1:].ravel()])
    strength = np.concatenate([weights[0, :, :-1].ravel(), weights[1, :-1].ravel()], dtype=float)
    links = sparse.coo_array((strength, (first, second)), shape=(rhs.size, rhs.size))
    links = links + links.T
    matrix = (sparse.diags_array(1 + links.sum(0)) - links).tocsc()
    factors = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, panel_size=4, options={"SymmetricMode": True})
    return factors.solve(rhs.ravel().astype(float)).reshape(rhs.shape).astype(rhs.dtype)
