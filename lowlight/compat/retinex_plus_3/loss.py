"""This revision's loss."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from lowlight.compat.retinex_plus_3 import lighting
from lowlight.compat.retinex_plus_3.network import RetinexPlus
from lowlight.compat.retinex_plus_3.reader import Judgement
from lowlight.data.batch import Batch
from lowlight.losses import metered
from lowlight.models import Network
from lowlight.models.contract import at_places
from lowlight.models.retinex_plus.lighting import guide
from lowlight.models.retinex_plus.parts import FLOOR
from lowlight.models.retinex_plus.scene import cells_of

_LARGEST_LIFT, _NO_LIFT = 8.0, 0.05


class Metered(NamedTuple):
    """The crops' `Layers` at their images' true lifts, and what the reader made of the thumbnails."""

    reflectance: Tensor
    illumination: Tensor
    adjusted: Tensor
    judgement: Judgement
    lift: Tensor  # the true one, which gives the thumbnail its reference's mean
    error: Tensor  # of the thumbnail at that lift
    enhanced: Tensor
    mixed_precision: bool  # the model's


class MeteredLoss(metered.MeteredLoss):
    """Its `lift` term is the error of the lift itself, and an image needs light if that is above 0."""

    def _outputs(self, network: Network, batch: Batch) -> tuple[Any, Any]:
        if not isinstance(network.model, RetinexPlus):
            raise ValueError("it trains only revision 3 of Retinex+. Try loss=supervised")
        if batch.overview is None or batch.reference_overview is None or batch.scene is None:
            raise ValueError("it needs pairs, and data.relighting")
        cells, wanted = cells_of(batch.overview), cells_of(batch.reference_overview)
        judgement, maps = network.model.reader(cells), guide(cells)
        light = cells.amax(1, keepdim=True).clamp(min=FLOOR)
        shares = lighting.shares(light, judgement.reading, maps)
        lift = true_lift(cells, light, shares.detach(), wanted)
        reading = judgement.reading._replace(lift=lift)
        relit = lighting.relight(cells, light, lift * shares)
        relit = relit + lighting.freedom(light, lift * shares) * lighting.recolouring(relit, reading)
        layers = network.layers(batch.low, at_places((reading.packed(), maps), batch.places))
        output = layers.enhanced
        return Metered(*layers[:3], judgement, lift, relit - wanted, output, network.model.mixed_precision), output

    def lift(self, layers: Any) -> Tensor:
        return ((layers.judgement.lift - layers.lift).abs() * (layers.lift > _NO_LIFT)).mean()

    def need(self, layers: Any) -> Tensor:
        return F.binary_cross_entropy_with_logits(layers.judgement.need, (layers.lift > _NO_LIFT).float())


@torch.no_grad()
def true_lift(cells: Tensor, light: Tensor, shares: Tensor, wanted: Tensor) -> Tensor:
    """The least lift that gives the cells the mean of the wanted ones, to within 0.004, by bisection."""
    ratios, odds, mean = cells.mean(1, keepdim=True) / light, light.logit(1e-6), wanted.mean((1, 2, 3), keepdim=True)
    lift = torch.zeros_like(mean)
    for halving in range(1, 12):
        trial = lift + _LARGEST_LIFT / 2**halving
        reached = (ratios * torch.addcmul(odds, trial, shares).sigmoid_()).mean((2, 3), keepdim=True)
        lift = torch.where(reached < mean - 1e-5, trial, lift)
    return lift
