"""NIQE (Mittal, Soundararajan and Bovik, 2013): how far an image's local statistics are from pristine photos'.

`niqe_pristine.json` is its authors' model of those, with their notice.
"""

import json
import math
from functools import cache
from pathlib import Path

import numpy as np
from kornia.color import rgb_to_grayscale
from scipy.ndimage import correlate1d, gaussian_filter
from scipy.special import gamma
from torch import Tensor

BLOCK = 96
_SHAPES = np.arange(200, 10001) / 1000  # of a generalised Gaussian
_RATIOS = gamma(2 / _SHAPES) ** 2 / (gamma(1 / _SHAPES) * gamma(3 / _SHAPES))
_HALVING = np.array([-3, -9, 29, 111, 111, 29, -9, -3]) / 256  # a bicubic kernel, widened against aliasing


def niqe(output: Tensor) -> float:
    """On 8-bit gray, as its authors take it. It needs two blocks of 96x96 pixels that are not flat."""
    return niqe_of_gray(
        np.vstack([(255 * rgb_to_grayscale(strip))[0, 0].round().byte() for strip in output.split(BLOCK, 2)])
    )


def niqe_of_gray(gray: np.ndarray) -> float:
    height, width = (side - side % BLOCK for side in gray.shape)
    if height * width < 2 * BLOCK**2:
        return math.nan
    gray = gray[:height, :width]
    half = correlate1d(gray, _HALVING, 0, np.float32, origin=-1)[::2]  # exact: it has few bits
    half = correlate1d(half, _HALVING, 1, float, origin=-1)[:, ::2]
    with np.errstate(all="ignore"):  # a flat block has no features
        features = np.hstack([_features(gray, BLOCK), _features(half, BLOCK // 2)])
    whole = features[np.isfinite(features).all(1)]
    if len(whole) < 2:
        return math.nan
    mean, covariance = _pristine()
    distance = mean - np.nanmean(features, axis=0)
    return math.sqrt(distance @ np.linalg.pinv((covariance + np.cov(whole.T)) / 2) @ distance)


def _features(gray: np.ndarray, block: int) -> np.ndarray:
    """18 numbers for each block: fits to its normalised pixels, and to their products with four neighbours."""
    rows = []
    for top in range(0, len(gray), block):
        start = max(0, top - 3)
        strip = gray[start : top + block + 3].astype(float)
        mean, square = (gaussian_filter(x, 7 / 6, mode="nearest", radius=3) for x in (strip, strip**2))
        normalised = ((strip - mean).round(10) / (np.sqrt(abs(square - mean**2)) + 1))[top - start :][:block]
        blocks = normalised.reshape(block, -1, block).swapaxes(0, 1)
        shape, left, right = _fit(blocks)
        columns = [shape, (left + right) / 2]
        for shift in ((0, 1), (1, 0), (1, 1), (1, -1)):
            shape, left, right = _fit(blocks * np.roll(blocks, shift, (1, 2)))
            columns += [shape, (right - left) * gamma(2 / shape) / gamma(1 / shape), left, right]
        rows.append(np.stack(columns, 1))
    return np.vstack(rows)


def _fit(blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The shape and the two scales of an asymmetric generalised Gaussian, from each block's moments."""
    values = blocks.reshape(len(blocks), -1)
    left, right = (np.sqrt((values**2 * side).sum(1) / side.sum(1)) for side in (values < 0, values > 0))
    skew = left / right
    ratio = abs(values).mean(1) ** 2 / (values**2).mean(1) * (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2
    shape = _SHAPES[abs(_RATIOS - ratio[:, None]).argmin(1)]
    spread = np.sqrt(gamma(1 / shape) / gamma(3 / shape))
    return shape, left * spread, right * spread


@cache
def _pristine() -> tuple[np.ndarray, np.ndarray]:
    model = json.loads(Path(__file__).with_name("niqe_pristine.json").read_bytes())
    return np.array(model["mean"]), np.array(model["covariance"])
