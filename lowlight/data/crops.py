"""Batches of random crops."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from lowlight.data.batch import Batch
from lowlight.data.store import StoredPair
from lowlight.data.variations import Variations
from lowlight.errors import LowlightError
from lowlight.photos.photo import to_16_bits
from lowlight.photos.pixels import overview, thumbnail, to_tensor


class Symmetries(NamedTuple):
    """Which of a square's eight a crop may take: mirror images, quarter turns, or all that these make together."""

    flip: bool | Literal["horizontal"] = True
    rotate: bool = True

    def allowed(self, turns: int, mirrored: bool) -> tuple[int, bool]:
        """Makes a uniform draw from all eight a uniform draw from these. See `Square.turn`."""
        if self.rotate:
            return turns, mirrored and bool(self.flip)
        if self.flip == "horizontal":
            return (2, True) if mirrored else (0, False)
        return (turns // 2 * 2, mirrored) if self.flip else (0, False)


@dataclass(frozen=True)
class Crops:
    """A square from the same place in both images of a pair, under one of the `symmetries`.

    The crop is a function of (seed, step // hold, pair). So both gradients of a difference see the same pixels, every
    rank agrees on them, and a resumed run draws what the unbroken one would have.
    """

    pairs: Sequence[StoredPair]
    size: int
    seed: int
    hold: int = 1
    variations: Variations = field(default_factory=Variations)
    overviews: bool = False  # whether batches need a thumbnail of each whole image
    symmetries: Symmetries = field(default_factory=Symmetries)
    _thumbnails: dict[StoredPair, Tensor] = field(default_factory=dict, init=False)

    @property
    def plain(self) -> bool:
        """Whether a batch is the pairs' own pixels, and nothing more."""
        return not self.overviews and self.variations == Variations()

    def batch(self, indices: Sequence[int], step: int) -> Batch:
        """The dark crops and their references, under the `variations`."""
        pairs = [self.pairs[index].redrawn(self._key("item", index, step)) for index in indices]
        squares = [(pair, self.square(index, step, pair)) for pair, index in zip(pairs, indices, strict=True)]
        cut = [square.cut(pair) for pair, square in squares]
        sides = np.stack(cut if len({crop.dtype for crop in cut}) == 1 else list(map(to_16_bits, cut)), axis=1)
        if self.plain:
            return Batch(*map(to_tensor, sides))
        crops = torch.stack([to_tensor(side) for side in sides], dim=1)
        places = torch.from_numpy(np.stack([square.places(0, 0, pair.height, pair.width) for pair, square in squares]))
        if len(sides) == 1:
            return Batch(crops[:, 0], None, torch.cat(list(map(self._thumbnail, pairs))), places)
        varied = [
            self.variations.apply(crop, self._thumbnail(pair), random.Random(self._key("variation", index, step)))
            for crop, pair, index in zip(crops, pairs, indices, strict=True)
        ]
        low, high, thumbnails, reference_thumbnails = map(torch.stack, zip(*varied, strict=True))
        return Batch(low, high, thumbnails, places, reference_thumbnails)

    def square(self, index: int, step: int, drawn: StoredPair | None = None) -> "Square":
        pair, rng = drawn or self.pairs[index], random.Random(self._key("crop", index, step))
        if min(pair.height, pair.width) < self.size:
            raise LowlightError(f"item {pair.name} is {pair.width}x{pair.height}, smaller than data.crop ({self.size})")
        top, left = rng.randint(0, pair.height - self.size), rng.randint(0, pair.width - self.size)
        return Square(top, left, self.size, *self.symmetries.allowed(rng.randrange(4), bool(rng.randrange(2))))

    def _thumbnail(self, pair: StoredPair) -> Tensor:
        if pair in self._thumbnails:
            return self._thumbnails[pair]
        made = torch.cat([thumbnail(overview(pixels)[0]) for pixels in pair.read()])
        if pair.draw is None:
            self._thumbnails[pair] = made
        return made

    def _key(self, purpose: str, index: int, step: int) -> str:
        return f"{purpose}/{self.seed}/{step // self.hold}/{index}"


class Square(NamedTuple):
    top: int
    left: int
    side: int
    turns: int
    mirrored: bool

    def cut(self, pair: StoredPair) -> np.ndarray:
        """(images, side, side, 3)"""
        return self.turn(pair.read(self.top, self.side)[:, :, self.left : self.left + self.side])

    def places(self, top: float, left: float, height: float, width: float, size: int | None = None) -> np.ndarray:
        """(size, size, 2): each pixel's (x, y) in a window of the image, whose edges are at -1 and 1."""
        steps = (np.arange(size or self.side, dtype=np.float32) + 0.5) * self.side / (size or self.side)
        grid = np.empty((1, len(steps), len(steps), 2), np.float32)
        grid[..., 0] = 2 * (self.left - left + steps) / width - 1
        grid[..., 1] = 2 * (self.top - top + steps[:, None]) / height - 1
        return self.turn(grid)[0].copy()

    def turn(self, squares: np.ndarray) -> np.ndarray:
        squares = np.rot90(squares, self.turns, axes=(1, 2))
        return squares[:, ::-1] if self.mirrored else squares
