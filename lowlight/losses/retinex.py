"""Retinex-Net's own losses, for its first two stages."""

import torch
import torch.nn.functional as F
from kornia.color import rgb_to_grayscale
from torch import Tensor

from lowlight.losses.differences import differences
from lowlight.losses.objective import Objective, Terms
from lowlight.models import RetinexModel


def smoothness(illumination: Tensor, reflectance: Tensor) -> Tensor:
    """Total variation of the illumination, forgiven where the reflectance has edges."""
    edges = F.avg_pool2d(differences(rgb_to_grayscale(reflectance)).abs(), 3, 1, 1, count_include_pad=False)
    return 2 * (differences(illumination).abs() * torch.exp(-10 * edges)).mean()  # the sum of both directions


class DecompositionLoss(Objective):
    """Both images of a pair are rebuilt from their layers, and should have the same reflectance."""

    TERMS = ("reconstruction", "mutual", "smoothness", "equal_reflectance")

    def _terms(self, model: RetinexModel, low: Tensor, high: Tensor, survey: Tensor | None) -> Terms:
        (r_low, l_low), (r_high, l_high) = model.decompose(low), model.decompose(high)
        return {
            "reconstruction": lambda: F.l1_loss(r_low * l_low, low) + F.l1_loss(r_high * l_high, high),
            "mutual": lambda: F.l1_loss(r_high * l_low, low) + F.l1_loss(r_low * l_high, high),
            "smoothness": lambda: smoothness(l_low, r_low) + smoothness(l_high, r_high),
            "equal_reflectance": lambda: F.l1_loss(r_low, r_high),
        }


class EnhancementLoss(Objective):
    """The relit image should be the reference, under a smooth illumination."""

    TERMS = ("reconstruction", "smoothness")

    def _terms(self, model: RetinexModel, low: Tensor, high: Tensor, survey: Tensor | None) -> Terms:
        layers = model(low, survey)
        return {
            "reconstruction": lambda: F.l1_loss(layers.enhanced, high),
            "smoothness": lambda: smoothness(layers.adjusted, layers.reflectance),
        }
