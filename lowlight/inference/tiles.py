"""The one path from pixels to enhanced pixels, for validation, tests and users alike. Memory is bounded by tiles."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from lowlight.inference.methods import Method
from lowlight.photos.pixels import overview, to_pixels, to_tensor

# Multiples of 24, so that every tile lies on the grids of Enhance-Net's halvings (8) and of LR3M's patches (6).
TILE, MARGIN = 384, 48
UNTILED_PIXELS = 624**2  # up to this, one piece takes little memory and saves the margins


@torch.no_grad()
def enhance_layers(
    method: Method, pixels: np.ndarray, layers: Sequence[str], brightness: float = 1.0, tile: int | None = None
) -> dict[str, np.ndarray]:
    """The named `Layers` of (h, w, 3) pixels, each with their size and type."""
    height, width = pixels.shape[:2]
    tile = tile or (max(height, width) if height * width <= UNTILED_PIXELS else TILE)
    reduced, factor = overview(pixels)
    survey = method.survey(reduced)
    results = {name: np.empty(pixels.shape, pixels.dtype) for name in layers}
    corners = list(itertools.product(range(0, height, tile), range(0, width, tile)))
    for top, left in tqdm(corners, unit="tile", leave=False, delay=2, disable=len(corners) == 1 or None):
        rows = slice(max(0, top - MARGIN), min(height, top + tile + MARGIN))
        columns = slice(max(0, left - MARGIN), min(width, left + tile + MARGIN))
        part = None if survey is None else _enlarge(_enlarge(survey, 2, rows, factor), 3, columns, factor)
        output = method(to_tensor(pixels[rows, columns]), part)
        output = output._replace(enhanced=brightness * output.enhanced)
        for name, result in results.items():
            inside = getattr(output, name)[..., top - rows.start :, left - columns.start :][..., :tile, :tile]
            result[top : top + tile, left : left + tile] = to_pixels(inside, pixels.dtype)
    return results


def enhance_pixels(method: Method, pixels: np.ndarray) -> np.ndarray:
    return enhance_layers(method, pixels, ["enhanced"])["enhanced"]


def _enlarge(survey: Tensor, dim: int, span: slice, factor: int) -> Tensor:
    """Linear interpolation along one dimension, at the full-size positions in `span`."""
    if survey.shape[dim] == 1:
        return survey
    positions = ((torch.arange(span.start, span.stop).double() + 0.5) / factor - 0.5).clamp(0, survey.shape[dim] - 1)
    before, after = (survey.index_select(dim, index.long()) for index in (positions.floor(), positions.ceil()))
    return before.lerp(after, positions.frac().float().view(-1, *[1] * (3 - dim)))
