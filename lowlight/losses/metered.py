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
from lowlight.models.retinex_plus.reader import Judgement
from lowlight.models.retinex_plus.scene import cells_of

_VISIBLE = 0.01  # an image needs light if its thumbnail is this far from its reference's


class Metered(NamedTuple):
    """The crops' `Layers` at their images' true lifts, and what the reader made of the thumbnails."""

    reflectance: Tensor
    illumination: Tensor
    adjusted: Tensor
    judgement: Judgement
    needs: Tensor  # 1 for an image that needs light, and 0 for the others
    mean: Tensor  # of the scene, in the reference
    lift: Tensor  # the true one
    error: Tensor  # of the thumbnail at the true lift
    enhanced: Tensor
    mixed_precision: bool  # the model's


class MeteredLoss(LR3MLoss):
    """The crops are made at the true lift, which gives the image the mean of its reference T.

    The reader's guesses have terms of their own.

        absolute    |output - T|                          lift    the errors of the guessed log mean and lift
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
        judgement = network.model.reader(cells)
        small = judgement.thumbnail
        needs = ((cells - wanted).abs().mean((1, 2, 3), keepdim=True) > _VISIBLE).to(cells.dtype)
        mean = small.mean(wanted)
        lift = small.lift_for(mean)
        reading = judgement.reading(lift, needs)
        error = lighting.recoloured(small._replace(reading=reading).at(reading.lift), reading) - wanted
        layers = network.layers(batch.low, at_places((reading.packed(), lighting.guide(cells)), batch.places))
        output, mixed = layers.enhanced, network.model.mixed_precision
        return Metered(*layers[:3], judgement, needs, mean, lift.detach(), error, output, mixed), output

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
        guess = layers.judgement
        errors = 2 * (guess.log_mean - lighting.log_light(layers.mean)).abs() + (guess.lift - layers.lift).abs() / 2
        return (errors * layers.needs).mean()

    def need(self, layers: Metered) -> Tensor:
        return F.binary_cross_entropy_with_logits(layers.judgement.need, layers.needs)

    def scene(self, layers: Metered, batch: Batch) -> Tensor:
        assert batch.scene is not None
        return F.binary_cross_entropy_with_logits(layers.judgement.scene, (cells_of(batch.scene) > 0.98).float())
