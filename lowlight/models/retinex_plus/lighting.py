"""From a reading of the whole image to each pixel's tone and colour. Nothing here is learned."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from lowlight.models.retinex_plus.parts import FLOOR

SEGMENTS, CODE = 6, 32  # the lengths of a reading's curve and code
LARGEST_LIFT, _HALVINGS, _TINY = 7.0, 11, 1e-6
_TOE = 0.004  # a gray level: logarithms flatten out below it
_RADIUS, _EDGE = 2, 0.5  # the guided filter's window, in cells, and the spread of log light that it takes for an edge


class Reading(NamedTuple):
    """What is decided once for an image. Each is (n, k, 1, 1). A mean of readings is a reading too."""

    level: Tensor  # the log of the scene's typical light
    lift: Tensor  # the log of the gain at that level: 0 for a well-lit image, and never below
    curve: Tensor  # how the lift falls off as the light rises: a slope for each unit of log light around the level
    detail: Tensor  # the same slope for a pixel against its surroundings: 0 keeps the local contrast
    toe: Tensor  # each channel's extra contrast in the shadows, which sets the black point
    shoulder: Tensor  # the extra contrast in the highlights, which takes them to white
    balance: Tensor  # the log of each channel's gain in the middle tones
    colour: Tensor  # a 3x3 matrix that adds to each pixel's difference from gray
    code: Tensor  # for the restorer

    def packed(self) -> Tensor:
        return torch.cat(self, dim=1)

    @classmethod
    def of(cls, packed: Tensor) -> "Reading":
        return cls(*packed.split([1, 1, SEGMENTS, 1, 3, 1, 3, 9, CODE], dim=1))


def log_light(values: Tensor) -> Tensor:
    return (values + _TOE).log()


def guide(cells: Tensor) -> Tensor:
    """The maps (a, b) of a fast guided filter (He and Sun, 2015) of the log light z of a thumbnail's cells.

    At any size, a z + b is z with its texture smoothed away and its strong edges in place.
    """
    z = log_light(cells.amax(1, keepdim=True))
    places = torch.arange(z.shape[-1], device=z.device)
    near = ((places[:, None] - places).abs() <= _RADIUS).to(z.dtype)
    near = near / near.sum(1, keepdim=True)
    mean = near @ z @ near.T
    variance = near @ z.square() @ near.T - mean.square()
    a = variance / (variance + _EDGE**2)
    return near @ torch.cat([a, (1 - a) * mean], dim=1) @ near.T


def shares(illumination: Tensor, reading: Reading, maps: Tensor) -> Tensor:
    """How much of the lift each pixel gets: 1 at the reading's level, and always above 0."""
    if maps.shape[2:] != illumination.shape[2:] or torch.compiler.is_exporting():
        maps = F.interpolate(maps, illumination.shape[2:], mode="bilinear")
    z = log_light(illumination)
    base = torch.addcmul(maps[:, 1:], maps[:, :1], z)
    total, above = reading.detail * (z - base), base - reading.level
    segments = list(enumerate(reading.curve.split(1, dim=1), start=-SEGMENTS // 2))
    for start, slope in segments:
        total.addcmul_(above.clamp(float(start), start + 1.0), slope)  # whole bounds break the ONNX export
    # What those slopes add up to at the level itself, where the softplus is to be 1.
    at_level = sum(min(max(0, start), start + 1) * slope for start, slope in segments)
    return F.softplus(total.add_(0.5413 - at_level))


def factors(illumination: Tensor, log_gain: Tensor) -> Tensor:
    """What each pixel is multiplied by: the gain where it is black, falling to 1 where it is white."""
    return torch.addcmul(illumination, 1 - illumination, (-log_gain).exp()).reciprocal()


def contrasted(relit: Tensor, reading: Reading) -> Tensor:
    """Each channel through an S-curve. It always rises, and keeps black and white in place."""
    relit = relit.clamp(_TINY, 1 - _TINY)
    slopes = (relit * (reading.shoulder - reading.toe)).add_(1 + reading.toe)
    return (relit.logit() * slopes).add_(reading.balance).sigmoid_()


def recoloured(image: Tensor, reading: Reading) -> Tensor:
    """Through the reading's colour matrix, which changes no gray, and no pixel's mean."""
    matrix = reading.colour.reshape(-1, 3, 3)
    matrix = matrix - matrix.mean(2, keepdim=True)
    matrix = matrix - matrix.mean(1, keepdim=True) + torch.eye(3, device=image.device, dtype=image.dtype)
    return (matrix @ image.flatten(2)).view(image.shape)


class Thumbnail(NamedTuple):
    """An image's cells under a reading, for trying out lifts."""

    cells: Tensor
    weights: Tensor  # of the cells, with a mean of 1
    reading: Reading
    light: Tensor
    shares: Tensor

    @classmethod
    def of(cls, cells: Tensor, weights: Tensor, reading: Reading) -> "Thumbnail":
        light = cells.amax(1, keepdim=True).clamp(min=FLOOR)
        return cls(cells, weights, reading, light, shares(light, reading, guide(cells)))

    def at(self, lift: Tensor) -> Tensor:
        return contrasted(self.cells * factors(self.light, lift * self.shares), self.reading)

    def mean(self, cells: Tensor) -> Tensor:
        return (cells * self.weights).mean((1, 2, 3), keepdim=True)

    def lift_for(self, mean: Tensor) -> Tensor:
        """The least lift that gives the cells that mean, to within 0.004, by bisection."""
        lift = torch.zeros_like(mean)
        with torch.no_grad():
            for halving in range(1, _HALVINGS + 1):
                trial = lift + LARGEST_LIFT / 2**halving
                lift = torch.where(self.mean(self.at(trial)) < mean, trial, lift)
        if not self.shares.requires_grad:
            return lift
        # The lift depends on the curves and on the mean. A Newton step of length 0 has the gradient of that.
        reached = self.mean(self.at(lift))
        slope = ((self.mean(self.at(lift + 0.1)) - reached).detach() / 0.1).clamp(min=0.02)
        excess = reached - mean
        return lift - (lift > 0) * (excess - excess.detach()) / slope


def freedom(illumination: Tensor, log_gain: Tensor) -> Tensor:
    """How far the restorer may correct a pixel: not under a gain too small to show noise, nor where it is white."""
    return (2 * log_gain - 0.6).clamp(0, 1) * (1 - illumination)


def with_neutral_blacks(enhanced: Tensor, illumination: Tensor, freedom: Tensor, reading: Reading) -> Tensor:
    """Fades the colour of what was nearly black, and far darker than the scene. It is mostly the camera's own tint."""
    darkest = (reading.level.exp() / 4).clamp(max=0.08)
    fading = (1.5 - illumination * (1.5 / darkest)).clamp_(0, 1) * freedom
    return enhanced.lerp(enhanced.mean(1, keepdim=True), fading)
