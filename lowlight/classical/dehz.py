"""DeHz (Dong et al., 2011): an inverted dark image looks hazy, so invert it, dehaze it and invert it again."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter

from lowlight.classical.base import Classical


@dataclass(frozen=True)
class DeHz(Classical):
    omega: float = 0.8
    window: int = 7

    def estimate(self, image: np.ndarray) -> np.ndarray:
        """The airlight: the brightest colour among the haziest 0.2% of the inverted image."""
        hazy = (1 - image).reshape(3, -1)
        dark_channel = self._local_minimum(1 - image).min(0).ravel()
        haziest = hazy[:, np.argsort(-dark_channel, kind="stable")[: max(1, dark_channel.size // 500)]]
        return np.maximum(haziest[:, haziest.mean(0).argmax()], 1e-6).reshape(3, 1, 1)

    def relight(self, image: np.ndarray, estimate: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        hazy, airlight = 1 - image, estimate
        t = np.maximum(1 - self.omega * (self._local_minimum(hazy) / airlight).min(0, keepdims=True), 1e-7)
        t = np.where(t < 0.5, 2 * t**2, t)
        return (1 - airlight - (hazy - airlight) / t).clip(0, 1), t, np.ones_like(t)

    def _local_minimum(self, image: np.ndarray) -> np.ndarray:
        return minimum_filter(image, self.window, mode="nearest", axes=(1, 2))
