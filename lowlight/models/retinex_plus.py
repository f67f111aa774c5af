"""Retinex+: the illumination is set from the whole picture, and a small U-Net cleans the reflectance."""

import math
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lowlight.models import survey as light_meter
from lowlight.models.layers import Layers, RetinexModel
from lowlight.optim.checks import require_count

_FLOOR = 1e-3  # a quarter of a gray level
_DUSK = 0.19  # the mean level at which an untrained meter is half sure that a picture is dark


def _zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class Exposure(NamedTuple):
    """What is decided once for a picture. Each is (n, 1, 1, 1), but for `balance`, which has 3 channels."""

    level: Tensor  # the picture's mean
    darkness: Tensor  # from 0, well lit, to 1
    gain: Tensor  # log of the gain at the mean level: never below 0
    strength: Tensor  # of all other changes: 0 without a gain, so that a well-lit picture comes back as it is
    slope: Tensor  # of the log gain against the log illumination: below 0 lifts the shadows
    balance: Tensor  # log of each channel's gain


class Meter(nn.Module):
    """Survey -> exposure. For dark pictures it is linear, since more than that overfits a few hundred scenes."""

    def __init__(self) -> None:
        super().__init__()
        self.dark = _zeroed(nn.Linear(light_meter.READINGS + 1, 5))
        self.lit = nn.Sequential(nn.Linear(light_meter.READINGS + 1, 32), nn.ReLU(), _zeroed(nn.Linear(32, 3)))

    def forward(self, survey: Tensor) -> Exposure:
        level, contrast, readings = survey.flatten(1).split([1, 1, light_meter.READINGS], dim=1)
        level = level.clamp(_FLOOR, 1 - _FLOOR)
        stops = (level / _DUSK).log()
        odds, lit = (2.5 * self.lit(torch.cat([stops, readings], dim=1)).div(2.5).tanh()).split([1, 2], dim=1)
        target, slope, balance = self.dark(torch.cat([(stops + 1.2) / 4, readings], dim=1)).split([1, 1, 3], dim=1)
        gain = 1.2 * (3 * target).tanh() - (level / (1 - level)).log()  # takes the mean level to between 0.23 and 0.77
        darkness = torch.sigmoid(odds - 8 * stops)  # the odds are bounded, or `lit` would memorise the dark pictures
        gain, slope = torch.lerp(lit, torch.cat([gain, slope], dim=1), darkness).split(1, dim=1)
        # A frame with nothing in it is left alone: all that a gain could bring out is the sensor's tint.
        content = (contrast / _FLOOR) ** 4  # in this order, since ONNX's optimizer drops the addition of a tiny number
        gain = F.softplus(gain, beta=10) * content / (content + 1)
        strength = (2 * gain).tanh()
        balance = strength * darkness * (balance - balance.mean(1, keepdim=True)).tanh() / 4
        parts = level, darkness, gain, strength, strength * slope.tanh() / 2, balance
        return Exposure(*(part[..., None, None] for part in parts))


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, gain: float = 1) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, size, stride, padding=(size - 1) // 2, bias=False)
    nn.init.normal_(conv.weight, std=gain / math.sqrt(inputs * size**2))
    return conv


def _block(channels: int) -> nn.Sequential:
    return nn.Sequential(_conv(channels, channels, gain=1.4), nn.ReLU(True), _conv(channels, channels, gain=0.3))


class Denoiser(nn.Module):
    """A relit picture -> its correction, at 1/2, 1/4 and 1/8 of its size. Without biases, black stays black."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half, quarter, eighth = channels, 2 * channels, 3 * channels
        self.first = _conv(6, half, 4, 2, gain=2)
        self.encode_half, self.decode_half = _conv(half, half), _conv(half, half)
        self.down: Any = nn.ModuleList([_conv(half, quarter, 2, 2), _conv(quarter, eighth, 2, 2)])
        self.encode_quarter, self.decode_quarter = _block(quarter), _conv(quarter, quarter)
        self.middle = _block(eighth)
        self.up: Any = nn.ModuleList(
            nn.ConvTranspose2d(wide, narrow, 2, 2, bias=False) for wide, narrow in ((quarter, half), (eighth, quarter))
        )
        self.last = _conv(half, 12, gain=0.02)
        self.scales = _zeroed(nn.Linear(2, half + quarter))
        self.split = [half, quarter]

    def forward(self, relit: Tensor, exposure: Exposure) -> Tensor:
        height, width = relit.shape[2:]
        noisiness = torch.cat([exposure.gain / 2, exposure.darkness], dim=1).flatten(1).detach()
        scales = (1 + self.scales(noisiness))[..., None, None].split(self.split, dim=1)
        # Whole 8x8 cells keep every halving exact, so what a pixel gets does not depend on the size of the image.
        x = F.pad(relit, (0, -width % 8, 0, -height % 8), mode="replicate")
        x = self.first(torch.cat([x, x * (1 - x)], dim=1).contiguous(memory_format=torch.channels_last))
        half = x + self.encode_half(x).relu_()
        x = self.down[0](half)
        quarter = x + self.encode_quarter(x)
        x = self.down[1](quarter)
        x = quarter + self.up[1](x + self.middle(x))
        x = half + self.up[0]((x + self.decode_quarter(x).relu_()) * scales[1])
        x = (x + self.decode_half(x).relu_()) * scales[0]
        return F.pixel_shuffle(self.last(x), 2)[..., :height, :width]


class RetinexPlus(RetinexModel):
    """L is the brightest channel, smoothed. L_hat = g L / (1 + (g - 1) L), which keeps black and white in place.

    The gain g is a power of L, with factor and exponent chosen by the meter. R is S / L, cleaned by the denoiser.
    """

    SURVEYS = True

    def __init__(self, channels: int = 24) -> None:
        super().__init__()
        require_count(channels=channels)
        self.arguments = {"channels": channels}
        self.meter, self.denoiser = Meter(), Denoiser(channels)

    def survey(self, overview: Tensor) -> Tensor:
        return light_meter.survey(overview)

    def decompose(self, image: Tensor) -> tuple[Tensor, Tensor]:
        brightest = F.pad(image.amax(1, keepdim=True), (1, 1, 1, 1), mode="replicate")
        rows = brightest[:, :, :-2] + brightest[:, :, 1:-1] + brightest[:, :, 2:]
        illumination = ((rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9).clamp(min=_FLOOR)
        return image / illumination, illumination

    def forward(self, image: Tensor, survey: Tensor | None = None) -> Layers:
        exposure = self.meter(self.survey(image) if survey is None else survey)
        noisy, illumination = self.decompose(image)
        gain = (exposure.gain + exposure.slope * (illumination / exposure.level + 0.1).log()).exp()
        adjusted = gain * illumination / (1 + (gain - 1) * illumination)
        relit = noisy * adjusted * exposure.balance.exp()
        with self.autocast(image):
            enhanced = relit + exposure.strength * self.denoiser(relit, exposure)
        return Layers(enhanced / adjusted, illumination, adjusted, enhanced)
