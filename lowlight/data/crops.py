"""Batches of random crops."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lowlight.data.images import to_tensor
from lowlight.data.store import StoredPair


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

    def batch(self, indices: Sequence[int], step: int, device: torch.device | str = "cpu") -> tuple[Tensor, Tensor]:
        """The dark crops and their references, each (n, 3, size, size) in [0, 1]."""
        low, high = np.stack([self._crop(index, step) for index in indices], axis=1)
        return to_tensor(low, device), to_tensor(high, device)

    def _crop(self, index: int, step: int) -> np.ndarray:
        pair, rng = self.pairs[index], random.Random(f"crop/{self.seed}/{step // self.hold}/{index}")
        top, left = rng.randint(0, pair.height - self.size), rng.randint(0, pair.width - self.size)
        crop = np.rot90(pair.read(top, self.size)[:, :, left : left + self.size], rng.randrange(4), axes=(1, 2))
        return crop[:, ::-1] if rng.randrange(2) else crop
