"""Scenes and their light. Colours are (3, points), and a light is the share of the reference's that reaches them."""

import math
import random

import torch
from torch import Tensor

from lowlight.data.relighting.views import CELLS, Points
from lowlight.photos.pixels import raised

_LOW_KEY = 0.26  # a reference whose mean is below this is itself a dark photo


def log_uniform(rng: random.Random, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def level(colours: Tensor) -> float:
    return colours[:, :CELLS].mean().item()


def restyled(colours: Tensor, rng: random.Random) -> Tensor:
    """The image as another camera might have rendered it: with other contrast, white balance and saturation."""
    colours = torch.lerp(colours, colours * colours * (3 - 2 * colours), rng.uniform(-0.1, 0.5))
    warmth, tint = rng.gauss(0, 0.1), rng.gauss(0, 0.03)
    colours = raised(colours, torch.tensor([[warmth], [tint], [-warmth]]).exp())
    return torch.lerp(colours.mean(0), colours, log_uniform(rng, 0.8, 1.7)).clamp(0, 1)


def wanted(colours: Tensor) -> Tensor:
    """A well-lit image as it is. A night or a low-key one gets some more light, and keeps its mood."""
    gain = min(3, (_LOW_KEY / max(level(colours), 1e-3)) ** 1.5)
    top = colours.amax(0, keepdim=True) + 1e-6
    return colours if gain <= 1 else (colours * raised(top, gain) / top).clamp(max=1)


def with_open_shadows(colours: Tensor, least: float) -> Tensor:
    """With more light in its shadows, if its darkest third is below the level `least` and it is not all dark."""
    thirds = colours[:, :CELLS:4].mean(0).sort().values.chunk(3)
    if thirds[0].mean() >= least or thirds[2].mean() < _LOW_KEY:
        return colours
    return colours * (1 + 1.6 * (1 - colours.amax(0)) ** 4)


def region(points: Points, rng: random.Random, upper: bool) -> Tensor:
    """From 0 to 1: what lies beyond a ragged horizon, if `upper`; or else to one side, or outside an oval."""
    x, y = points.x, points.y
    if upper:
        distance = rng.uniform(-0.6, 0.3) - y + rng.gauss(0, 0.2) * x
    elif rng.random() < 0.5:
        angle = rng.uniform(0, 2 * math.pi)
        distance = math.cos(angle) * x + math.sin(angle) * y - rng.uniform(-0.2, 0.6)
    else:
        across, down = (x - rng.uniform(-0.5, 0.5)) / rng.uniform(0.5, 1), y - rng.uniform(-0.1, 0.7)
        distance = (across.hypot(down) - rng.uniform(0.45, 1.1)) * rng.choice((1, 1, -1))
    for waves in (3, 8, 21):
        phase = rng.gauss(0, waves) * x + rng.gauss(0, waves / 3) * y + rng.uniform(0, 7)
        distance = distance + rng.uniform(0, 0.5) / waves * phase.sin()
    return (distance / (points.width + log_uniform(rng, 0.002, 0.4)) + 0.5).clamp(0, 1)


def figure(points: Points, rng: random.Random) -> Tensor:
    """From 0 to 1: a head on shoulders, near or far, and sometimes the ground that they stand on."""
    size, top = log_uniform(rng, 0.15, 0.6), rng.uniform(-0.7, 0.1)
    across, down = (points.x - rng.uniform(-0.5, 0.5)) / rng.uniform(0.6, 1), points.y - top
    head = size - across.hypot(down)
    body = 2 * size - across.hypot((down - 2.8 * size).clamp(max=0))
    distance = head.maximum(body).maximum(points.y - rng.choice((2, rng.uniform(0.3, 0.9))))
    return (distance / (points.width + log_uniform(rng, 0.002, 0.05)) + 0.5).clamp(0, 1)


def highlights(colours: Tensor, share: float, softness: float) -> Tensor:
    """From 0 to 1: about that share of the image, from its brightest points on."""
    gray = colours.mean(0, keepdim=True)
    border = gray[0, :CELLS:7].quantile(1 - share)
    return torch.sigmoid((gray - border) / softness)


def with_sky(colours: Tensor, points: Points, where: Tensor, brightness: float, rng: random.Random) -> Tensor:
    """The image against a sky, blue, gray or glowing, that is brighter low down. A trace of it stays as clouds."""
    blue = rng.choice((0, rng.uniform(-0.5, 0.6)))
    tint = torch.tensor([[1 - max(blue, 0)], [1 - abs(blue) / 2], [1 + min(blue, 0)]])
    glow = (rng.uniform(0, 0.7) * (points.y + 0.4) + rng.gauss(0, 0.15) * points.x).exp()
    clouds = 1 + rng.uniform(0, 0.8) * (colours.mean(0) - 0.5)
    return torch.lerp(colours, (brightness * tint * glow * clouds).clamp(max=1), where)
