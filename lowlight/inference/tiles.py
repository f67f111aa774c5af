"""The one path from pixels to enhanced pixels, for validation, tests and users alike. Memory is bounded by tiles."""

import itertools
import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from lowlight.errors import LowlightError
from lowlight.inference.methods import Learned, Method, guard_memory
from lowlight.inference.picture import Picture
from lowlight.inference.sequences import with_reading
from lowlight.models.contract import with_maps
from lowlight.models.retinex import exposed
from lowlight.photos.pixels import to_pixels

TILE = 384  # unless the model names its own, and rounded up to the method's grid
UNTILED_PIXELS = 624**2  # up to this, one piece takes little memory and saves the margins


@torch.no_grad()
def enhance_layers(
    method: Method,
    pixels: np.ndarray | Picture,
    layers: Sequence[str],
    brightness: float = 1.0,
    tile: int | None = None,
    exposure: float = 0.0,
    reading: Tensor | None = None,
    strength: float = 1.0,
) -> dict[str, np.ndarray]:
    """The named `Layers` of (h, w, 3) pixels, each with their size and type. A `reading` replaces the image's own."""
    picture = pixels if isinstance(pixels, Picture) else Picture(pixels)
    height, width = picture.pixels.shape[:2]
    reach, cell = method.grid or (0, 1)
    margin = math.ceil(reach / cell) * cell
    declared = method.network.tile_side if isinstance(method, Learned) else None
    usual = max(declared or TILE, 2 * margin)
    if method.grid is None or (tile is None and height * width <= max(UNTILED_PIXELS, usual**2)):
        tile = max(height, width)
    tile = tile or math.ceil(usual / cell) * cell
    with guard_memory(method, height, width):
        survey, factor = with_reading(method, picture, reading), picture.overview()[1]
        results = {name: np.empty(picture.pixels.shape, picture.pixels.dtype) for name in layers}
        corners = list(itertools.product(range(0, height, tile), range(0, width, tile)))
        for top, left in tqdm(corners, unit="tile", leave=False, delay=2, disable=len(corners) == 1 or None):
            rows = slice(max(0, top - margin), min(height, top + tile + margin))
            columns = slice(max(0, left - margin), min(width, left + tile + margin))
            part = with_maps(survey, partial(_cut, rows=rows, columns=columns, factor=factor))
            output, own = method(picture.image((rows, columns)), part), np.s_[top : top + tile, left : left + tile]
            for name, result in results.items():
                if name not in output:
                    raise LowlightError(f"the model has no {name} layer")
                inside = output[name][..., top - rows.start :, left - columns.start :][..., :tile, :tile]
                if name == "enhanced":
                    if strength != 1:
                        inside = picture.image(own).to(inside.device).lerp(inside.clamp(0, 1), strength)
                    inside = exposed(inside, exposure)
                    result[own] = picture.stored(inside if brightness == 1 else brightness * inside, own)
                else:
                    result[own] = to_pixels(inside, result.dtype)
    return results


def enhance_pixels(method: Method, pixels: np.ndarray) -> np.ndarray:
    return enhance_layers(method, pixels, ["enhanced"])["enhanced"]


def _cut(survey: Tensor, rows: slice, columns: slice, factor: int) -> Tensor:
    if factor == 1:
        return survey[..., rows, columns]
    # Picking columns is slow, so it comes first, on those few rows of the map that the tile needs.
    first = max(0, rows.start // factor - 1)
    wide = _enlarge(survey[:, :, first : rows.stop // factor + 2], 3, columns, factor)
    return _enlarge(wide, 2, slice(rows.start - first * factor, rows.stop - first * factor), factor)


def _enlarge(survey: Tensor, dim: int, span: slice, factor: int) -> Tensor:
    """Linear interpolation along one dimension, at the full-size positions in `span`."""
    positions = ((torch.arange(span.start, span.stop).double() + 0.5) / factor - 0.5).clamp(0, survey.shape[dim] - 1)
    positions = positions.float().to(survey.device)
    before, after = (survey.index_select(dim, index.long()) for index in (positions.floor(), positions.ceil()))
    return before.lerp(after, positions.frac().view(-1, *[1] * (3 - dim)))
