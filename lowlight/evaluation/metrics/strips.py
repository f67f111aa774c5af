"""Means over an image of any size, in bounded memory."""

from collections.abc import Callable

from torch import Tensor

STRIP_PIXELS = 500_000


def mean_by_strips(mean: Callable[..., Tensor | float], *images: Tensor, window: int = 1) -> float:
    """`mean` gives its value over the places of a strip where a square `window` fits. Each place counts once."""
    places, rows = images[0].shape[2] - window + 1, max(1, STRIP_PIXELS // images[0].shape[3])
    total = 0.0
    for top in range(0, places, rows):
        total += min(rows, places - top) * float(mean(*(x[:, :, top : top + rows + window - 1] for x in images)))
    return total / places
