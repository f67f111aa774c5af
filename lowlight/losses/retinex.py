"""Retinex-Net's own losses, for its first two stages."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from kornia.color import rgb_to_grayscale
from torch import Tensor

from lowlight.data.batch import Batch
from lowlight.losses.differences import differences
from lowlight.losses.weighted import Loss
from lowlight.models import Layers, Network


def smoothness(illumination: Tensor, reflectance: Tensor) -> Tensor:
    """Total variation of the illumination, forgiven where the reflectance has edges."""
    edges = F.avg_pool2d(differences(rgb_to_grayscale(reflectance)).abs(), 3, 1, 1, count_include_pad=False)
    return 2 * (differences(illumination).abs() * torch.exp(-10 * edges)).mean()  # the sum of both directions


class Decomposed(NamedTuple):
    """The reflectance and illumination of both images of a pair."""

    r_low: Tensor
    l_low: Tensor
    r_high: Tensor
    l_high: Tensor


class DecompositionLoss(Loss):
    """Both images of a pair are rebuilt from their layers, and should have the same reflectance."""

    TERMS = ("reconstruction", "mutual", "smoothness", "equal_reflectance")

    def _outputs(self, network: Network, batch: Batch) -> tuple[Decomposed, None]:
        return Decomposed(*network.model.decompose(batch.low), *network.model.decompose(batch.high)), None

    def reconstruction(self, layers: Decomposed, batch: Batch) -> Tensor:
        return F.l1_loss(layers.r_low * layers.l_low, batch.low) + F.l1_loss(layers.r_high * layers.l_high, batch.high)

    def mutual(self, layers: Decomposed, batch: Batch) -> Tensor:
        return F.l1_loss(layers.r_high * layers.l_low, batch.low) + F.l1_loss(layers.r_low * layers.l_high, batch.high)

    def smoothness(self, layers: Decomposed) -> Tensor:
        return smoothness(layers.l_low, layers.r_low) + smoothness(layers.l_high, layers.r_high)

    def equal_reflectance(self, layers: Decomposed) -> Tensor:
        return F.l1_loss(layers.r_low, layers.r_high)


class EnhancementLoss(Loss):
    """The relit image should be the reference, under a smooth illumination."""

    TERMS = ("reconstruction", "smoothness")

    def reconstruction(self, output: Tensor, reference: Tensor) -> Tensor:
        return F.l1_loss(output, reference)

    def smoothness(self, layers: Layers) -> Tensor:
        return smoothness(layers.adjusted, layers.reflectance)
