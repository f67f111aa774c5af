"""Retinex+'s light meter: from an image's survey to its exposure."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lowlight.models.retinex_plus.parts import FLOOR, zeroed

_DUSK = 0.19  # the mean level at which an untrained meter is half sure that an image is dark
_FAMILIAR = 3.3  # the length of the readings: 95% of LOL's images are below it, and most night scenes are 1 above it


class Exposure(NamedTuple):
    """What is decided once for an image. Each is (n, 1, 1, 1), but for `balance`, which has 3 channels."""

    level: Tensor  # the image's mean
    darkness: Tensor  # from 0, well lit, to 1
    gain: Tensor  # log of the gain at the mean level: never below 0
    strength: Tensor  # of all other changes: 0 without a gain, so that a well-lit image comes back as it is
    slope: Tensor  # of the log gain against the log illumination: below 0 lifts the shadows
    balance: Tensor  # log of each channel's gain
    strange: Tensor  # from 0 to 1: how far a wary meter finds the image from those that it knows


class Meter(nn.Module):
    """Survey -> exposure. For dark images it is linear, since more than that overfits a few hundred scenes.

    A line runs wild far from its data. So outside training, a `wary` meter gives a very unfamiliar image a low
    exposure, a curve that spares its highlights, and no white balance.
    """

    def __init__(self, readings: int, wary: bool) -> None:
        super().__init__()
        self.readings = readings  # it takes this many of the survey's, from the first
        self.wary = wary
        self.dark = zeroed(nn.Linear(readings + 1, 5))
        self.lit = nn.Sequential(nn.Linear(readings + 1, 32), nn.ReLU(), zeroed(nn.Linear(32, 3)))

    def forward(self, survey: Tensor) -> Exposure:
        level, contrast, readings = survey.flatten(1)[:, : 2 + self.readings].split([1, 1, self.readings], dim=1)
        level = level.clamp(FLOOR, 1 - FLOOR)
        stops = (level / _DUSK).log()
        odds, lit = (2.5 * self.lit(torch.cat([stops, readings], dim=1)).div(2.5).tanh()).split([1, 2], dim=1)
        target, slope, balance = self.dark(torch.cat([(stops + 1.2) / 4, readings], dim=1)).split([1, 1, 3], dim=1)
        target = 1.2 * (3 * target).tanh()  # the logit of the mean level to reach, which is between 0.23 and 0.77
        strange = torch.zeros_like(level)
        if self.wary and not self.training:
            strange = (readings.square().sum(1, keepdim=True).sqrt() - _FAMILIAR).clamp(0, 1)
            target, slope = target - strange * (target + 1.8), slope - strange * (slope + 0.2)
            balance = (1 - strange) * balance
        gain = target - (level / (1 - level)).log()
        darkness = torch.sigmoid(odds - 8 * stops)  # the odds are bounded, or `lit` would memorise the dark images
        gain, slope = torch.lerp(lit, torch.cat([gain, slope], dim=1), darkness).split(1, dim=1)
        # A frame with nothing in it is left alone: all that a gain could bring out is the sensor's tint.
        content = (contrast / FLOOR) ** 4  # in this order, since ONNX's optimizer drops the addition of a tiny number
        gain = F.softplus(gain, beta=10) * content / (content + 1)
        strength = (2 * gain).tanh()
        balance = strength * darkness * (balance - balance.mean(1, keepdim=True)).tanh() / 4
        parts = level, darkness, gain, strength, strength * slope.tanh() / 2, balance, strange
        return Exposure(*(part[..., None, None] for part in parts))
