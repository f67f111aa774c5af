"""A light meter: a fixed curve that gives every dark image about the same level."""

from torch import Tensor

LEVEL = 0.5
DARKEST = 2 / 255  # a lower mean is mostly noise, and gets no more gain


def log_gain(overview: Tensor) -> Tensor:
    """(n, 1, 1, 1): the logarithm of g = LEVEL / the image's mean. Nothing is darkened."""
    return (LEVEL / overview.mean((1, 2, 3), keepdim=True).clamp(DARKEST, LEVEL)).log()
