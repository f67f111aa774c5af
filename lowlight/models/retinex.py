"""What our own networks share: they take an image apart, and relight it."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from lowlight.photos.pixels import raised

Survey = Tensor | tuple[Tensor, ...]  # each part is (n, k, 1, 1), or a map that covers the whole image
_GAMMA = 2.2  # between stored values and light


def exposed(image: Tensor, stops: float) -> Tensor:
    """Images with 2^stops times the light in their shadows, and with their hues. Nothing is clipped."""
    if stops == 0:
        return image
    image = image.clamp(0, 1)
    top = image.amax(1, keepdim=True).clamp(min=1e-6)
    return image * (raised(top**_GAMMA, 2.0**stops) ** (1 / _GAMMA) / top)


class Layers(NamedTuple):
    """A batch of images taken apart and relit. All are (n, c, h, w)."""

    reflectance: Tensor  # R, 3 channels
    illumination: Tensor  # L, 1 channel; R * L is the input again
    adjusted: Tensor  # L_hat, the illumination after brightening
    enhanced: Tensor  # R * L_hat, with R denoised (by Retinex-Net in eval mode only); not clipped


class RetinexModel(nn.Module, ABC):
    """Takes (n, 3, h, w) images in [0, 1]. With `mixed_precision` it convolves in bfloat16, and returns float32."""

    mixed_precision = False
    arguments: dict[str, Any]  # the constructor's, as plain data: they are stored with the weights

    @abstractmethod
    def decompose(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Reflectance and illumination."""

    @abstractmethod
    def retinex_layers(self, image: Tensor, survey: Survey | None = None) -> Layers:
        """Without a `survey`, the image is taken to be the whole image."""

    def forward(self, image: Tensor, survey: Survey | None = None, exposure: float = 0.0) -> Tensor:
        """`exposure` asks for a brighter or darker image than the model would choose, in stops."""
        return exposed(self.retinex_layers(image, survey).enhanced, exposure)

    def autocast(self, image: Tensor) -> torch.autocast:
        return torch.autocast(image.device.type, torch.bfloat16, enabled=self.mixed_precision)
