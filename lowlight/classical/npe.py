"""The paper's "NPE", by its citation: the probabilistic method of Fu et al. (2015), usually called PIE."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from lowlight.classical.base import Classical
from lowlight.classical.operators import gradient, gradient_adjoint, soft_threshold, solve_uniform

TINY = 1e-10


@dataclass(frozen=True)
class NPE(Classical):
    """min ||R I - V||^2 + alpha ||DI||^2 + beta ||DR||_1 + prior ||I - mean V||^2 with I >= V, on the HSV value V.

    R and I take turns, each fitting V divided by the other. `penalty` is that of the ADMM split d = DR.
    """

    alpha: float = 1000.0
    beta: float = 0.01
    prior: float = 0.1
    penalty: float = 10.0
    gamma: float = 2.2

    def estimate(self, image: np.ndarray) -> np.ndarray:
        value = image.max(0)
        illumination = np.maximum(gaussian_filter(value, 1.1, radius=2), value)
        reflectance, dual = np.zeros_like(value), np.zeros((2, *value.shape), value.dtype)
        for _ in range(20):
            before = reflectance, illumination
            reflectance, dual = self.reflectance_step(value / (illumination + TINY), reflectance, dual)
            target = np.minimum(value / (reflectance + TINY), 1)  # uncapped, it explodes where R was clipped to 0
            illumination = np.maximum(self.illumination_step(target, value.mean()).clip(0, 1), value)
            changes = zip(before, (reflectance, illumination), strict=True)
            if all(np.linalg.norm(new - old) <= 0.1 * np.linalg.norm(old) for old, new in changes):
                break
        return illumination[None]

    def relight(self, image: np.ndarray, estimate: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        value = image.max(0)
        illumination = np.maximum(estimate, value)
        reflectance, dual = np.zeros_like(value), np.zeros((2, *value.shape), value.dtype)
        for _ in range(5):
            reflectance, dual = self.reflectance_step(value / (illumination[0] + TINY), reflectance, dual)
        colour = (image + TINY) / (value + TINY)  # hue and saturation stay
        return reflectance * colour, illumination, illumination ** (1 / self.gamma)

    def reflectance_step(self, target: np.ndarray, r: np.ndarray, dual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One ADMM step on ||R - target||^2 + beta ||DR||_1."""
        d, weight = soft_threshold(gradient(r) + dual, 1 / (2 * self.penalty)), self.beta * self.penalty
        r = solve_uniform(1, weight, target + weight * gradient_adjoint(d - dual)).clip(0, 1)
        return r, dual + gradient(r) - d

    def illumination_step(self, target: np.ndarray, mean: float) -> np.ndarray:
        """argmin_I ||I - target||^2 + alpha ||DI||^2 + prior ||I - mean||^2."""
        return solve_uniform(1 + self.prior, self.alpha, target + self.prior * mean)
