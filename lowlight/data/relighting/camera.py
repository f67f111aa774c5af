"""A camera with a random tone curve, noise and black level, which is given too little light."""

import random
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from lowlight.data.jpeg import through_jpeg
from lowlight.data.relighting.light import level, log_uniform
from lowlight.data.relighting.views import CELLS


@dataclass(frozen=True)
class ToneCurve:
    """A power of the light, which turns into a straight line below `toe`."""

    gamma: float
    toe: float

    @classmethod
    def draw(cls, rng: random.Random) -> "ToneCurve":
        return cls(rng.uniform(2, 3), log_uniform(rng, 0.0004, 0.05))

    def encode(self, light: Tensor) -> Tensor:
        black, white = self._ends()
        return ((light + self.toe).log_().div_(self.gamma).exp_() - black) / (white - black)

    def decode(self, values: Tensor) -> Tensor:
        black, white = self._ends()
        return ((values * (white - black) + black).log_().mul_(self.gamma).exp_() - self.toe).clamp_(min=0)

    def _ends(self) -> tuple[float, float]:
        return self.toe ** (1 / self.gamma), (1 + self.toe) ** (1 / self.gamma)


def photograph(reference: Tensor, shown: float, lit: Tensor | float, rng: random.Random) -> Tensor:
    """The scene with so little light that its mean level comes out near `shown`. Where `lit` is 1, it keeps it all."""
    curve, mean = ToneCurve.draw(rng), max(level(reference), 0.02)
    dim, bright = curve.decode(torch.tensor([min(shown, mean), mean])).tolist()
    cast = torch.tensor([[rng.gauss(0, 0.03)] for _ in range(3)])
    light = curve.decode(reference) * ((np.log(dim / bright) + cast) * (1 - lit)).exp()
    ratio = log_uniform(rng, 1.2, 12) * (255 * shown) ** 0.4  # of signal to noise, at the mean level
    pixels, read = light[:, CELLS:], rng.uniform(0.1, 0.8)
    pixels += _noise(pixels.shape[1], rng) * (dim * torch.lerp(pixels, pixels.new_tensor(dim), read)).sqrt() / ratio
    black = torch.tensor([[rng.gauss(0, 0.4)] for _ in range(3)]) + rng.choice((0, 0, rng.uniform(-1.5, 2.5)))
    values = curve.encode(light.clamp_(min=0))
    return (values + black / 255 * (1 - values)).clamp_(0, 1)


def flatten(reference: Tensor, rng: random.Random) -> Tensor:
    """The scene as it looks before a photographer has set its exposure, black point, contrast and colour."""
    values = torch.lerp(reference.mean(0), reference, log_uniform(rng, 0.55, 1.05))
    veil = rng.uniform(0, 0.16) * rng.random() ** 0.5
    values = veil + (1 - veil) * values.clamp_(min=1e-5).log_().mul_(log_uniform(rng, 0.8, 1.35)).exp_()
    # A finished photo has its highlights compressed. Here they keep their light.
    knee, headroom = rng.uniform(0.55, 0.9), rng.choice((0.3, 0.6, 1.6)) * rng.random()
    values = values * (1 + headroom * ((reference.mean(0) - knee) / (1 - knee)).clamp_(min=0) ** 2)
    warmth, tint = rng.gauss(0, 0.04), rng.gauss(0, 0.015)
    values = values * torch.tensor([[warmth], [tint], [-warmth]]).exp()
    shown = log_uniform(rng, 0.27, 0.75) * min(level(reference), 0.56)
    values *= shown / max(level(values), 1e-3)
    values[:, CELLS:] += _noise(values.shape[1] - CELLS, rng) * log_uniform(rng, 0.1, 1.5) / 255
    return values.clamp_(0, 1)


def blank(count: int, rng: random.Random) -> Tensor:
    """What it records with the lens cap on: its tint, and noise."""
    tint = np.array([[rng.uniform(0.1, 1)] for _ in range(3)], np.float32) * log_uniform(rng, 0.3, 5)
    noise = np.random.default_rng(rng.getrandbits(64)).standard_normal((3, count), np.float32)
    return torch.from_numpy(tint + log_uniform(rng, 0.01, 0.35) * tint**0.5 * noise).clamp(min=0) / 255


def saved(crop: Tensor, quality: int | None) -> Tensor:
    """A (3, h, w) crop in 8 bits, through a JPEG if it has a quality."""
    if quality is None:
        return (255 * crop).round() / 255
    return through_jpeg(crop, quality=quality, subsampling=2 * (quality < 92))


def _noise(count: int, rng: random.Random) -> Tensor:
    """For a square crop: grain, and the coarser blotches of colour that demosaicing and denoising leave."""
    side, numbers = round(count**0.5), np.random.default_rng(rng.getrandbits(64))

    def field(channels: int, grain: float) -> Tensor:
        small = numbers.standard_normal((1, channels, *[max(1, round(side / grain))] * 2), np.float32)
        return F.interpolate(torch.from_numpy(small), side, mode="bicubic").view(channels, -1)

    luminance, colour = field(1, max(1, rng.uniform(0.5, 2))), field(3, log_uniform(rng, 1, 4))
    return rng.uniform(0.4, 1) * luminance + rng.uniform(0.2, 1) * colour
