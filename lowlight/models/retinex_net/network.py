"""Retinex-Net (Wei, Wang, Yang and Liu, BMVC 2018), with the layers of the authors' code."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lowlight.config.checks import require, require_above, require_count
from lowlight.models.exposure import ExposureEstimator, log_gain_for, pixel_gains
from lowlight.models.kernels import fused
from lowlight.models.kernels.padding import to_multiple
from lowlight.models.retinex import Layers, RetinexModel
from lowlight.models.retinex_net import meter
from lowlight.models.retinex_net.denoise import denoise


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, gain: float = 1, bias: float = 0) -> nn.Conv2d:
    """Starts out multiplying its input's spread by `gain`. The authors' Glorot start all but silences a dark image."""
    conv = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2 if stride == 1 else 0)
    assert conv.bias is not None
    bound = gain * math.sqrt(3 / (inputs * size**2))
    nn.init.uniform_(conv.weight, -bound, bound)
    nn.init.constant_(conv.bias, bias)
    return conv


def _stack(*images: Tensor) -> Tensor:
    return torch.cat(images, dim=1).contiguous(memory_format=torch.channels_last)


class DecomNet(nn.Module):
    """Image -> (reflectance, illumination), both in (0, 1)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = _conv(4, channels, 9)
        self.hidden: Any = nn.ModuleList(_conv(channels, channels, gain=math.sqrt(2)) for _ in range(5))
        self.last = _conv(channels, 4)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        x = self.first(_stack(image.amax(1, keepdim=True), image))
        for conv in self.hidden:
            x = fused.conv_relu(x, conv)
        layers = fused.narrow_conv(x, self.last).sigmoid()
        return layers[:, :3], layers[:, 3:]


class EnhanceNet(nn.Module):
    """(reflectance, illumination) -> adjusted illumination, unbounded. An encoder-decoder over three halvings."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = _conv(4, channels)
        self.down = nn.ModuleList(_conv(channels, channels, stride=2) for _ in range(3))
        self.up: Any = nn.ModuleList(_conv(channels, channels) for _ in range(3))
        self.fusion = _conv(3 * channels, channels, 1)
        self.last = _conv(channels, 1, gain=0.1, bias=1)  # so the first output is about R

    def forward(self, reflectance: Tensor, illumination: Tensor) -> Tensor:
        height, width = reflectance.shape[2:]
        x = _stack(reflectance, illumination)
        # Whole 8x8 cells keep every halving exact, so what a pixel gets does not depend on the size of the image.
        x = self.first(to_multiple(x, 8))
        skips, scales = [], []
        for conv in self.down:
            skips.append(x)
            x = conv(F.pad(x, (0, 1, 0, 1))).relu_()  # TensorFlow's padding at stride 2
        for conv, skip in zip(self.up, reversed(skips), strict=True):
            x = fused.upsample_conv_relu(x, conv) + skip
            scales.append(x)
        return fused.fuse_scales(scales, self.fusion, self.last)[..., :height, :width]


class RetinexNet(RetinexModel):
    """Decom-Net, Enhance-Net and, in eval mode, reflectance denoising (none if `denoise_radius` is 0).

    Its layers see a few dozen pixels, so they cannot tell a dark object from a dark image. Two options of ours first
    bring the whole image to a level, and the layers then restore its noise, contrast and colour:

    Args:
        learned_exposure: to the level that a small estimator predicts. Training takes the reference's level instead.
        metered: to about the same level for every image. This has no weights.
    """

    reach, size_multiple = 48, 1
    trained_apart = ("exposure.",)

    def __init__(
        self,
        channels: int = 64,
        denoise_radius: int = 3,
        denoise_eps: float = 1e-4,
        metered: bool = False,
        learned_exposure: bool = False,
    ) -> None:
        super().__init__()
        require_count(channels=channels)
        require(denoise_radius in range(17), "denoise_radius", denoise_radius, "a whole number from 0 to 16")
        require_above(0, denoise_eps=denoise_eps)
        options = {"metered": metered, "learned_exposure": learned_exposure}
        for name, value in options.items():
            require(isinstance(value, bool), name, value, "true or false")
        require(not (metered and learned_exposure), "metered", metered, "false with learned_exposure")
        self.arguments = {"channels": channels, "denoise_radius": denoise_radius, "denoise_eps": denoise_eps}
        self.arguments |= {name: True for name, value in options.items() if value}
        self.denoise_radius, self.denoise_eps = int(denoise_radius), denoise_eps
        self.metered, self.learned_exposure = metered, learned_exposure
        self.decom_net = DecomNet(channels)
        self.enhance_net = EnhanceNet(channels)
        if learned_exposure:
            self.exposure = ExposureEstimator()

    @property
    def surveys(self) -> bool:
        """A subclass may have a survey of its own."""
        return self.metered or self.learned_exposure or type(self).survey is not RetinexNet.survey

    def survey(self, overview: Tensor) -> Tensor:
        """The log gain."""
        if self.learned_exposure:
            return log_gain_for(overview, self.exposure.level(overview))
        return meter.log_gain(overview)

    def true_survey(self, overview: Tensor, reference: Tensor) -> Tensor:
        if self.learned_exposure:
            return log_gain_for(overview, reference.mean((1, 2, 3), keepdim=True))
        return self.survey(overview)

    def decompose(self, image: Tensor) -> tuple[Tensor, Tensor]:
        with self.autocast(image):
            return self.decom_net(image)

    def retinex_layers(self, image: Tensor, survey: Any = None) -> Layers:
        if not (self.metered or self.learned_exposure):
            return self._relight(image)
        gains = pixel_gains(image, self.survey(image) if survey is None else survey)
        reflectance, illumination, adjusted, enhanced = self._relight(gains * image)
        return Layers(reflectance, illumination / gains, adjusted, enhanced)

    def _relight(self, image: Tensor) -> Layers:
        reflectance, illumination = self.decompose(image)
        with self.autocast(image):
            adjusted = self.enhance_net(reflectance, illumination)
        clean = reflectance
        if self.denoise_radius and not self.training:
            clean = denoise(reflectance, illumination, self.denoise_radius, self.denoise_eps)
        return Layers(reflectance, illumination, adjusted, clean * adjusted)
