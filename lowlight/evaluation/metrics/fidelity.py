"""PSNR and SSIM."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import piq
from kornia.color import rgb_to_grayscale
from torch import Tensor

from lowlight.evaluation.metrics.strips import mean_by_strips

_LEAST_ERROR = 1e-8  # so identical images get 80 dB


@dataclass(frozen=True)
class PSNR:
    """With `gt_mean`, the output is first given the reference's mean gray level."""

    gt_mean: bool = False

    def __call__(self, output: Tensor, reference: Tensor) -> float:
        scaled = _scaling(output, reference, self.gt_mean)
        # The PSNRs of kornia and piq take a whole image and return decibels, so they cannot go by strips. On 24
        # megapixels, kornia's needs 1.7 GB more for these same values, where the strips need 0.05 GB. In float32 it
        # needs 0.3 GB and is 2e-6 dB off. piq's adds 1e-8 to every error, which lowers 40 dB by 4e-4.
        error = mean_by_strips(lambda x, y: (scaled(x).double() - y).square().mean(), output, reference)
        return -10 * math.log10(max(error, _LEAST_ERROR))


@dataclass(frozen=True)
class SSIM:
    """The mean over the RGB channels or, with `luma`, on BT.601 luma from 16 to 235."""

    gt_mean: bool = False
    luma: bool = False

    def __call__(self, output: Tensor, reference: Tensor) -> float:
        scaled = _scaling(output, reference, self.gt_mean)

        def mean(x: Tensor, y: Tensor) -> float:
            pair = [(16 + 219 * rgb_to_grayscale(image)) / 255 if self.luma else image for image in (scaled(x), y)]
            # It is faster on planes. By default it pools, which hides noise.
            return float(piq.ssim(pair[0].contiguous(), pair[1].contiguous(), downsample=False))

        return mean_by_strips(mean, output, reference, window=11)


def _scaling(output: Tensor, reference: Tensor, wanted: bool) -> Callable[[Tensor], Tensor]:
    """By the ratio of the mean BT.601 grays, and clipped."""
    if not wanted:
        return lambda strip: strip
    found, target = (mean_by_strips(lambda x: rgb_to_grayscale(x).double().mean(), x) for x in (output, reference))
    return lambda strip: (strip * (target / found if found else 1)).clamp(0, 1)
