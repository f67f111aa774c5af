"""Batches of random crops."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from lowlight.data.store import StoredPair
from lowlight.data.variations import Variations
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
    _thumbnails: dict[int, Tensor] = field(default_factory=dict, init=False)

    def batch(self, indices: Sequence[int], step: int, device: torch.device | str = "cpu") -> tuple[Tensor, Tensor]:
        """The dark crops and their references, each (n, 3, size, size) in [0, 1]."""
        low, high = np.stack([self._crop(index, step) for index in indices], axis=1)
        return to_tensor(low, device), to_tensor(high, device)

    def batch_in_context(
        self, indices: Sequence[int], step: int, device: torch.device | str = "cpu"
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The same under the `variations`, and a thumbnail of each input's whole picture."""
        low, high = self.batch(indices, step)
        varied = [
            self.variations.apply(crops, self._thumbnail(index), self._rng("variation", index, step))
            for crops, index in zip(torch.stack([low, high], dim=1), indices, strict=True)
        ]
        low, high, thumbnails = (torch.stack(images).to(device) for images in zip(*varied, strict=True))
        return low, high, thumbnails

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
