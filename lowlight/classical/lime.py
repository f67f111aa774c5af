"""LIME (Guo, Li and Ling, 2017): smooth the brightest channel into an illumination map, and divide by it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter
from skimage.restoration import denoise_nl_means

from lowlight.classical.base import Classical
from lowlight.classical.operators import gradient, gradient_adjoint, soft_threshold, solve_uniform, solve_weighted

EPS = 1e-3


@dataclass(frozen=True)
class LIME(Classical):
    """min_T ||T0 - T||^2 + alpha ||W DT||_1, with the weights W of strategy III.

    Args:
        exact: solve that by ADMM, rather than its quadratic stand-in (the sped-up solver).
        noise: the noise level for the denoising step, on the 0-255 scale. 0 skips it.
    """

    alpha: float = 0.15
    sigma: float = 2.0
    gamma: float = 0.8
    exact: bool = False
    noise: float = 0.0

    def estimate(self, image: np.ndarray) -> np.ndarray:
        rough = image.max(0)
        edges = gradient(rough)
        weights = self.alpha / (np.abs(gaussian_filter(edges, self.sigma, radius=7, axes=(1, 2))) + EPS)
        if self.exact:
            return solve_exactly(rough, weights)[None]
        return solve_weighted(weights / (np.abs(edges) + EPS), rough)[None]

    def relight(self, image: np.ndarray, estimate: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        illumination = estimate.clip(EPS, 1) ** self.gamma
        reflectance = (image / illumination).clip(0, 1)
        if self.noise:  # on the luma alone, and most where it was darkest. Non-local means stands in for BM3D.
            luma, sigma = np.tensordot([0.299, 0.587, 0.114], reflectance, 1), self.noise / 255
            clean = denoise_nl_means(luma, 5, 6, h=0.8 * sigma, sigma=sigma).reshape(luma.shape)
            reflectance = reflectance + (1 - illumination) * (clean - luma)
        return reflectance, illumination, np.ones_like(illumination)


def solve_exactly(rough: np.ndarray, weights: np.ndarray, growth: float = 1.1, iterations: int = 200) -> np.ndarray:
    """argmin_T ||rough - T||^2 + ||weights DT||_1, by ADMM on G = DT with a penalty mu that grows."""
    g, z, mu = np.zeros_like(weights), np.zeros_like(weights), 1.0
    enough = 1e-10 * np.square(rough).sum()
    for _ in range(iterations):
        t = solve_uniform(2, mu, 2 * rough + gradient_adjoint(mu * g - z))
        edges = gradient(t)
        g = soft_threshold(edges + z / mu, weights / mu)
        gap = edges - g
        z += mu * gap
        mu *= growth
        if np.square(gap).sum() <= enough:
            break
    return t
