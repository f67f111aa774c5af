"""Retinex+: the illumination is set from the whole picture, and a small U-Net cleans the reflectance."""

import torch.nn.functional as F
from torch import Tensor

from lowlight.models.retinex import Layers, RetinexModel
from lowlight.models.retinex_plus.meter import FLOOR, Meter
from lowlight.models.retinex_plus.survey import READINGS, TEXTURE_READINGS, survey
from lowlight.models.retinex_plus.unets import GatedUNet, PlainUNet
from lowlight.settings.checks import require, require_count


class RetinexPlus(RetinexModel):
    """L is the brightest channel, smoothed. L_hat = g L / (1 + (g - 1) L), which keeps black and white in place.

    The gain g is a power of L, with factor and exponent chosen by the meter. R is S / L, cleaned by the denoiser.

    Revision 2 reads the picture's texture too, and gates its denoiser.
    """

    reach, size_multiple = 48, 1

    def __init__(self, channels: int = 32, revision: int = 2) -> None:
        super().__init__()
        require_count(channels=channels)
        require(revision in (1, 2), "revision", revision, "1 or 2")
        self.arguments = {"channels": channels, "revision": revision}
        self.meter = Meter(READINGS - TEXTURE_READINGS if revision == 1 else READINGS, wary=revision > 1)
        self.denoiser = PlainUNet(channels) if revision == 1 else GatedUNet(channels)

    def survey(self, overview: Tensor) -> Tensor:
        return survey(overview)

    def decompose(self, image: Tensor) -> tuple[Tensor, Tensor]:
        brightest = F.pad(image.amax(1, keepdim=True), (1, 1, 1, 1), mode="replicate")
        rows = brightest[:, :, :-2] + brightest[:, :, 1:-1] + brightest[:, :, 2:]
        illumination = ((rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9).clamp(min=FLOOR)
        return image / illumination, illumination

    def retinex_layers(self, image: Tensor, survey: Tensor | None = None) -> Layers:
        exposure = self.meter(self.survey(image) if survey is None else survey)
        noisy, illumination = self.decompose(image)
        gain = (exposure.gain + exposure.slope * (illumination / exposure.level + 0.1).log()).exp()
        adjusted = gain * illumination / (1 + (gain - 1) * illumination)
        relit = noisy * adjusted * exposure.balance.exp()
        # In strange scenes the denoiser would tint the highlights, which have little noise.
        strength = exposure.strength * (1 - exposure.strange * adjusted)
        with self.autocast(image):
            enhanced = relit + strength * self.denoiser(relit, exposure)
        return Layers(enhanced / adjusted, illumination, adjusted, enhanced)
