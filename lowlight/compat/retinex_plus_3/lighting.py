"""From a reading of the whole image to each pixel's gain. Nothing here is learned."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from lowlight.models.retinex_plus.lighting import log_light
from lowlight.photos.pixels import raised

SEGMENTS, CODE = 6, 32  # the lengths of a reading's curve and code


class Reading(NamedTuple):
    """What is decided once for an image. Each is (n, k, 1, 1). A mean of readings is a reading too."""

    level: Tensor  # the log of the scene's typical light
    lift: Tensor  # the log of the gain at that level: 0 for a well-lit image, and never below
    curve: Tensor  # how the lift falls off as the light rises: a slope for each unit of log light around the level
    detail: Tensor  # the same slope for a pixel against its surroundings: 0 keeps the local contrast
    colour: Tensor  # a 3x3 matrix, less the identity
    code: Tensor  # for the restorer

    def packed(self) -> Tensor:
        return torch.cat(self, dim=1)

    @classmethod
    def of(cls, packed: Tensor) -> "Reading":
        return cls(*packed.split([1, 1, SEGMENTS, 1, 9, CODE], dim=1))


def shares(illumination: Tensor, reading: Reading, maps: Tensor) -> Tensor:
    """How much of the lift each pixel gets: 1 at the reading's level, and always above 0."""
    if maps.shape[2:] != illumination.shape[2:] or torch.compiler.is_exporting():
        maps = F.interpolate(maps, illumination.shape[2:], mode="bilinear")
    z = log_light(illumination)
    base = maps[:, :1] * z + maps[:, 1:]
    starts = torch.arange(SEGMENTS, device=z.device, dtype=z.dtype).view(-1, 1, 1) - SEGMENTS // 2
    travelled = (base - reading.level - starts).clamp(0, 1) - (-starts).clamp(0, 1)
    slopes = (reading.curve * travelled).sum(1, keepdim=True) + reading.detail * (z - base)
    return F.softplus(slopes + 0.5413)  # which is 1 at 0


def relight(image: Tensor, illumination: Tensor, log_gain: Tensor) -> Tensor:
    return image * (raised(illumination, log_gain.exp()) / illumination)


def recolouring(relit: Tensor, reading: Reading) -> Tensor:
    """What the reading's colour matrix adds."""
    return (reading.colour.reshape(-1, 3, 3) @ relit.flatten(2)).view(relit.shape)


def freedom(illumination: Tensor, log_gain: Tensor) -> Tensor:
    """How far a pixel may be corrected: not at all without a gain, nor where it is white."""
    return (2 * log_gain).tanh() * (1 - illumination)
