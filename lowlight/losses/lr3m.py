"""The fine-tuning objective: eq. (14) of the paper on the network's layers, and a supervised term."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from lowlight.losses.differences import differences
from lowlight.losses.envelopes import envelope, nuclear_envelope
from lowlight.losses.objective import Objective, Terms
from lowlight.losses.patches import PatchGroups
from lowlight.losses.similarity import ssim
from lowlight.models import Layers, RetinexModel
from lowlight.optim.prox import LHalf
from lowlight.settings.checks import require_above, require_at_least


class LR3MLoss(Objective):
    """With S the input, T its reference and every term a mean over its entries:

        fidelity   (R L - S)^2                  pixel  (a crop's mean of (R L_hat - T)^2, + 0.001)^(power/2)
        l_half     |DL|^(1/2)                   ssim   1 - SSIM(R L_hat, T)
        nuclear    ||NN_i(R)||_*
        gradient   (DR - G)^2

    Args:
        l_half_smoothing, nuclear_smoothing: the parameters of those two terms' Moreau envelopes.
        pixel_power: below 2, crops whose exposure cannot be guessed weigh less, as they do in a mean PSNR.
        gain, scale, floor: G = (1 + gain exp(-|DS| / scale)) DS, with differences below `floor` taken as noise.
    """

    TERMS: tuple[str, ...] = ("fidelity", "l_half", "nuclear", "gradient", "pixel", "ssim")

    def __init__(
        self,
        weights: Mapping[str, float],
        groups: PatchGroups | None = None,
        l_half_smoothing: float = 1e-3,
        nuclear_smoothing: float = 0.1,
        pixel_power: float = 0.25,
        gain: float = 2.5,
        scale: float = 10 / 255,
        floor: float = 0.5 / 255,
    ) -> None:
        super().__init__(weights)
        require_above(0, l_half_smoothing=l_half_smoothing, nuclear_smoothing=nuclear_smoothing, scale=scale)
        require_above(0, pixel_power=pixel_power)
        require_at_least(0, gain=gain, floor=floor)
        self.groups = groups or PatchGroups()
        self.l_half_smoothing, self.nuclear_smoothing = l_half_smoothing, nuclear_smoothing
        self.pixel_power = pixel_power
        self.gain, self.scale, self.floor = gain, scale, floor

    def _terms(self, model: RetinexModel, low: Tensor, high: Tensor, survey: Tensor | None) -> Terms:
        return self._layer_terms(model(low, survey), low, high)

    def _layer_terms(self, layers: Layers, low: Tensor, high: Tensor) -> Terms:
        reflectance, illumination, _, enhanced = layers
        return {
            "fidelity": lambda: F.mse_loss(reflectance * illumination, low),
            "l_half": lambda: self.l_half(illumination),
            "nuclear": lambda: self.nuclear(reflectance, low),
            "gradient": lambda: F.mse_loss(differences(reflectance), self.adjusted_gradient(low)),
            "pixel": lambda: ((enhanced - high).square().mean((1, 2, 3)) + 1e-3).pow(self.pixel_power / 2).mean(),
            "ssim": lambda: 1 - ssim(enhanced, high),
        }

    def l_half(self, illumination: Tensor) -> Tensor:
        u = differences(illumination)
        return envelope(LHalf(), u, self.l_half_smoothing) / u.numel()

    def nuclear(self, reflectance: Tensor, low: Tensor) -> Tensor:
        """Per singular value. Groups are found on the input, so they do not move with the weights."""
        u = self.groups.gather(reflectance, self.groups.find(low))
        return nuclear_envelope(u, self.nuclear_smoothing) / u.shape[:3].numel()

    def adjusted_gradient(self, low: Tensor) -> Tensor:
        g = F.hardshrink(differences(low), self.floor)
        return (1 + self.gain * torch.exp(-g.abs() / self.scale)) * g
