"""Moving between pixels and tensors."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

OVERVIEW_PIXELS, THUMBNAIL_SIDE = 400_000, 64

_Values = TypeVar("_Values", Tensor, np.ndarray)


def to_tensor(pixels: np.ndarray, device: torch.device | str = "cpu") -> Tensor:
    """(h, w, c) or (n, h, w, c) pixels of 8 or 16 bits as (n, c, h, w) floats in [0, 1]."""
    batch = torch.tensor(np.ascontiguousarray(pixels), device=device).reshape(-1, *pixels.shape[-3:])
    return batch.permute(0, 3, 1, 2).float().div_(np.iinfo(pixels.dtype).max)


def to_pixels(image: Tensor, dtype: np.dtype | type[np.uint8] = np.uint8) -> np.ndarray:
    """A (1, c, h, w) image as (h, w, c) pixels, clipped and rounded."""
    levels = image[0].nan_to_num(0).clamp_(0, 1).mul_(np.iinfo(dtype).max).round_()
    return np.stack(list(levels.cpu().numpy().astype(dtype)), axis=2)


def raised(values: _Values, gain: _Values | float) -> _Values:
    """Values in [0, 1] times `gain` where they are dark, with white kept in place."""
    return gain * values / (1 + (gain - 1) * values)


def overview(pixels: np.ndarray, convert: Callable[[np.ndarray], Tensor] = to_tensor) -> tuple[Tensor, int]:
    """(h, w, c) pixels as an image of at most `OVERVIEW_PIXELS`, and the side of the squares that were averaged."""
    factor = math.ceil(math.sqrt(pixels.shape[0] * pixels.shape[1] / OVERVIEW_PIXELS))
    if factor == 1:
        return convert(pixels), factor
    strips = (convert(pixels[top : top + 16 * factor]) for top in range(0, len(pixels), 16 * factor))
    return torch.cat([F.avg_pool2d(strip, factor, ceil_mode=True) for strip in strips], dim=2), factor


def thumbnail(image: Tensor) -> Tensor:
    """Exact means over a square grid of cells, for (n, c, h, w) of any size. Unlike adaptive pooling, it exports."""

    def shares(size: int) -> Tensor:
        cells = torch.arange(THUMBNAIL_SIDE + 1, device=image.device, dtype=image.dtype)[:, None] * size
        covered = (cells / THUMBNAIL_SIDE - torch.arange(size, device=image.device)).clamp(0, 1).diff(dim=0)
        return covered / covered.sum(1, keepdim=True)

    return shares(image.shape[2]) @ image @ shares(image.shape[3]).T
