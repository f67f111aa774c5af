"""Inputs that LOL lacks, made from its references, so that a model learns more than "always brighten"."""

import random
from dataclasses import asdict, dataclass

import numpy as np
import torch
from torch import Tensor

from lowlight.config.checks import require, require_at_least
from lowlight.data.jpeg import through_jpeg


@dataclass(frozen=True)
class Variations:
    """The share of the samples whose input is, in place of the dark image:

    well_lit: the reference itself.
    dimmed: the reference, darkened less than LOL's inputs are.
    backlit: the reference with its darker parts in deep shadow, and the rest brighter.
    compressed: the dark image, saved as a JPEG.

    In the first three the reference also gets other hues and, half of the time, stronger colours.
    """

    well_lit: float = 0
    dimmed: float = 0
    backlit: float = 0
    compressed: float = 0

    def __post_init__(self) -> None:
        shares = asdict(self)
        require_at_least(0, **shares)
        require(sum(shares.values()) <= 1, "the sum of the shares", sum(shares.values()), "at most 1")

    def apply(self, crops: Tensor, thumbnails: Tensor, rng: random.Random) -> tuple[Tensor, ...]:
        """The input, its reference, and both images' thumbnails. Takes pairs as (2, 3, h, w), the reference second."""
        shares = asdict(self)
        (kind,) = rng.choices([*shares, None], [*shares.values(), 1 - sum(shares.values())])
        if kind is None:
            return crops[0], crops[1], *thumbnails
        if kind == "compressed":
            return through_jpeg(crops[0], quality=rng.randint(70, 98)), crops[1], *thumbnails
        order, saturation = rng.sample(range(3), 3), rng.choice([1, rng.uniform(1, 3)])
        high, small = (torch.lerp(x.mean(0), x[order], saturation).clamp(0, 1) for x in (crops[1], thumbnails[1]))
        if kind == "well_lit":
            return high, high, small, small
        if kind == "dimmed":
            shadow = light = rng.uniform(0.08, 0.2) / max(0.2, small.mean().item())
        else:
            shadow, light = rng.uniform(0.1, 0.3), rng.uniform(1, 1.6)
        border = small.mean(0).quantile(rng.uniform(0.4, 0.95))

        def relight(image: Tensor) -> Tensor:
            lit = torch.sigmoid((image.mean(0) - border) / 0.04)
            return (image * (shadow + (light - shadow) * lit)).clamp(max=1)

        noise = np.random.default_rng(rng.getrandbits(64)).normal(0, rng.uniform(0, 1.5), high.shape)
        levels = 255 * relight(high) + high.new_tensor(noise)
        return levels.round().clamp(0, 255) / 255, high, relight(small), small
