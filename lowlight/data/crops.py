"""Batches of random crops."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from lowlight.data.batch import Batch
from lowlight.data.store import StoredPair
from lowlight.data.variations import Variations
from lowlight.photos.photo import to_16_bits
from lowlight.photos.pixels import overview, thumbnail, to_tensor


@dataclass(frozen=True)
class Crops:
    """A square from the same place in both pictures of a pair, under one of the square's eight symmetries.

    The crop is a function of (seed, step // hold, pair). So both gradients of a difference see the same pixels, every
    rank agrees on them, and a resumed run draws what the unbroken one would have.
    """

    pairs: Sequence[StoredPair]
    size: int
    seed: int
    hold: int = 1
    variations: Variations = field(default_factory=Variations)
    overviews: bool = False  # whether batches need a thumbnail of each whole picture
    _thumbnails: dict[int, Tensor] = field(default_factory=dict, init=False)

    def batch(self, indices: Sequence[int], step: int, device: torch.device | str = "cpu") -> Batch:
        """The dark crops and their references, under the `variations`."""
        cut = [self._crop(index, step) for index in indices]
        sides = np.stack(cut if len({crop.dtype for crop in cut}) == 1 else list(map(to_16_bits, cut)), axis=1)
        if not self.overviews and self.variations == Variations():
            return Batch(*(to_tensor(side, device) for side in sides))
        crops = torch.stack([to_tensor(side) for side in sides], dim=1)
        if len(sides) == 1:
            return Batch(crops[:, 0].to(device), None, torch.cat([self._thumbnail(i) for i in indices]).to(device))
        varied = [
            self.variations.apply(pair, self._thumbnail(index), self._rng("variation", index, step))
            for pair, index in zip(crops, indices, strict=True)
        ]
        return Batch(*(torch.stack(images).to(device) for images in zip(*varied, strict=True)))

    def _thumbnail(self, index: int) -> Tensor:
        if index not in self._thumbnails:
            self._thumbnails[index] = torch.cat([thumbnail(overview(pixels)[0]) for pixels in self.pairs[index].read()])
        return self._thumbnails[index]

    def _rng(self, purpose: str, index: int, step: int) -> random.Random:
        return random.Random(f"{purpose}/{self.seed}/{step // self.hold}/{index}")

    def _crop(self, index: int, step: int) -> np.ndarray:
        pair, rng = self.pairs[index], self._rng("crop", index, step)
        top, left = rng.randint(0, pair.height - self.size), rng.randint(0, pair.width - self.size)
        crop = np.rot90(pair.read(top, self.size)[:, :, left : left + self.size], rng.randrange(4), axes=(1, 2))
        return crop[:, ::-1] if rng.randrange(2) else crop
