"""A random window of an image, as a thumbnail, and a crop from inside it."""

import random
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from lowlight.data.crops import Square, Symmetries
from lowlight.data.store import StoredPair
from lowlight.photos.pixels import THUMBNAIL_SIDE, overview, to_tensor

CELLS = THUMBNAIL_SIDE**2
_KEPT_SIDE = 3 * THUMBNAIL_SIDE // 2  # of the copies that windows are cut from
_ENLARGED = 0.1  # the share of crops at twice the size, which are as soft and coarse-grained as a large photo's


class Points(NamedTuple):
    """A thumbnail's cells, and then a crop's pixels."""

    x: Tensor  # (1, points), from -1 to 1 across the window
    y: Tensor
    width: Tensor  # of each point, in those units


class View(NamedTuple):
    colours: Tensor  # (images, 3, points)
    points: Points
    places: Tensor  # the crop's, as in `Batch`


@dataclass(frozen=True)
class Viewer:
    size: int
    kept: dict[StoredPair, Tensor]
    symmetries: Symmetries

    def view(self, pair: StoredPair, least: float, rng: random.Random) -> View:
        """Each side of the window is at least the share `least` of the image's. Half of the windows are mirrored."""
        side = (self.size + 1) // 2 if rng.random() < _ENLARGED else self.size
        zoom = min(1, rng.uniform(least, 1 + (1 - least) / 3))
        height, width = (
            min(whole, max(side, round(whole * zoom * rng.uniform(0.9, 1.1)))) for whole in (pair.height, pair.width)
        )
        top, left = rng.randint(0, pair.height - height), rng.randint(0, pair.width - width)
        corner = top + rng.randint(0, height - side), left + rng.randint(0, width - side)
        square = Square(*corner, side, *self.symmetries.allowed(rng.randrange(4), rng.random() < 0.5))
        mirror = rng.choice((1, -1)) if self.symmetries.flip else 1

        crop = to_tensor(square.cut(pair))
        if side != self.size:
            crop = F.interpolate(crop, self.size, mode="bicubic").clamp(0, 1)
        places = torch.from_numpy(
            square.places(top, left, height, width, self.size) * np.array([mirror, 1], np.float32)
        )
        scale = torch.tensor([mirror * width / pair.width, height / pair.height])
        centre = torch.tensor([(2 * left + width) / pair.width - 1, (2 * top + height) / pair.height - 1])
        grid = (_cell_places() * scale + centre).view(1, 1, -1, 2)
        cells = F.grid_sample(self._reduced(pair), grid, padding_mode="border", align_corners=False)

        x, y = torch.cat([_cell_places(), places.view(-1, 2)]).T.contiguous().split(1)
        widths = torch.full_like(x, 2 * side / self.size / width)
        widths[:, :CELLS] = 2 / THUMBNAIL_SIDE
        return View(torch.cat([cells.view(-1, 3, CELLS), crop.flatten(2)], dim=2), Points(x, y, widths), places)

    def _reduced(self, pair: StoredPair) -> Tensor:
        if pair not in self.kept:
            pictures = torch.cat([overview(pixels)[0] for pixels in pair.read()], dim=1)
            self.kept[pair] = F.interpolate(pictures, _KEPT_SIDE, mode="area").contiguous()
        return self.kept[pair]


@cache
def _cell_places() -> Tensor:
    steps = (torch.arange(THUMBNAIL_SIDE) + 0.5) * 2 / THUMBNAIL_SIDE - 1
    return torch.cartesian_prod(steps, steps).flip(1)
