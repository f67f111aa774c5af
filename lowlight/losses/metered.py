"""Retinex+'s own loss, which keeps the guess of the exposure and the restoration from drowning one another."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lowlight.config.checks import require
from lowlight.data.batch import Batch
from lowlight.losses.lr3m import LR3MLoss
from lowlight.losses.perceptual import FeatureDistance
from lowlight.losses.weighted import Loss
from lowlight.models import Network, RetinexPlus
from lowlight.models.contract import at_places
from lowlight.models.retinex_plus import lighting
from lowlight.models.retinex_plus.parts import FLOOR
from lowlight.models.retinex_plus.reader import Judgement, cells_of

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


class MeteredLoss(LR3MLoss):
    """The crops are made at the true lift, and the reader's guess of it has terms of its own. T is the reference.

        absolute    |output - T|                          lift    |guessed lift - true lift|, where light is needed
        perceptual  the distance of VGG-16's features     need    cross-entropy: whether light is needed
        tone        |relit thumbnail - T's|               scene   cross-entropy: which cells are clutter

    Args:
        perceptual_share: how much of each crop's area, in its middle, that costly term looks at.
        others: as for `LR3MLoss`, whose terms it has too.
    """

    TERMS = (*LR3MLoss.TERMS, "absolute", "perceptual", "tone", "lift", "need", "scene")

    def __init__(self, weights: Mapping[str, float], perceptual_share: float = 0.25, **others: Any) -> None:
        super().__init__(weights, **others)
        require(0 < perceptual_share <= 1, "perceptual_share", perceptual_share, "above 0, and at most 1")
        self.perceptual_share = perceptual_share
        self._distance = FeatureDistance() if "perceptual" in self.weights else nn.Identity()

    def to(self, device: torch.device) -> Loss:
        self._distance.to(device)
        return super().to(device)

    def _outputs(self, network: Network, batch: Batch) -> tuple[Any, Any]:
        if not isinstance(network.model, RetinexPlus):
            raise ValueError("it trains only today's Retinex+. Try loss=supervised")
        if batch.overview is None or batch.reference_overview is None or batch.scene is None:
            raise ValueError("it needs pairs, and data.relighting")
        cells, wanted = cells_of(batch.overview), cells_of(batch.reference_overview)
        judgement, maps = network.model.reader(cells), lighting.guide(cells)
        light = cells.amax(1, keepdim=True).clamp(min=FLOOR)
        shares = lighting.shares(light, judgement.reading, maps)
        lift = true_lift(cells, light, shares.detach(), wanted)
        reading = judgement.reading._replace(lift=lift)
        relit = lighting.relight(cells, light, lift * shares)
        relit = relit + lighting.freedom(light, lift * shares) * lighting.recolouring(relit, reading)
        layers = network.layers(batch.low, at_places((reading.packed(), maps), batch.places))
        output = layers.enhanced
        return Metered(*layers[:3], judgement, lift, relit - wanted, output, network.model.mixed_precision), output

    def absolute(self, output: Tensor, reference: Tensor) -> Tensor:
        return F.l1_loss(output, reference)

    def perceptual(self, layers: Metered, batch: Batch) -> Tensor:
        side = batch.high.shape[-1]
        margin = int(side * (1 - self.perceptual_share**0.5) / 2)
        middles = (x[..., margin : side - margin, margin : side - margin] for x in (layers.enhanced, batch.high))
        with torch.autocast(batch.low.device.type, torch.bfloat16, enabled=layers.mixed_precision):
            return self._distance(*middles)

    def tone(self, layers: Metered) -> Tensor:
        return layers.error.abs().mean()

    def lift(self, layers: Metered) -> Tensor:
        return ((layers.judgement.lift - layers.lift).abs() * (layers.lift > _NO_LIFT)).mean()

    def need(self, layers: Metered) -> Tensor:
        return F.binary_cross_entropy_with_logits(layers.judgement.need, (layers.lift > _NO_LIFT).float())

    def scene(self, layers: Metered, batch: Batch) -> Tensor:
        assert batch.scene is not None
        return F.binary_cross_entropy_with_logits(layers.judgement.scene, (cells_of(batch.scene) > 0.98).float())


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
