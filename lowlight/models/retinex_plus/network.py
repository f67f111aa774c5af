"""Retinex+: a reader of the whole image sets the illumination, and a small U-Net restores the reflectance."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from lowlight.config.checks import require, require_count
from lowlight.models.retinex import Layers, RetinexModel, Survey
from lowlight.models.retinex_plus import lighting
from lowlight.models.retinex_plus.parts import brightest
from lowlight.models.retinex_plus.reader import Reader
from lowlight.models.retinex_plus.restorer import Restorer
from lowlight.models.retinex_plus.scene import cells_of


class RetinexPlus(RetinexModel):
    """L is the brightest channel, smoothed. L_hat = g L / (1 + (g - 1) L), which keeps black and white in place.

    The gain g is a curve, chosen by the reader, of an edge-aware smoothing of L. R is S / L, with the contrast and
    colour that the reader chose, and without its noise.

    Args:
        channels: the restorer's width at half the size. It doubles with each further halving.
        revision: always 4. Weights files state it, and those of earlier revisions load through `lowlight.compat`.
        blocks: the restorer's depth at 1/2, 1/4, 1/8 and, if there are four numbers, 1/16 of the size.
        dropout: the reader's.
    """

    size_multiple, tile_side = 1, 640

    def __init__(
        self, channels: int = 16, revision: int = 4, blocks: Sequence[int] = (1, 2, 2), dropout: float = 0.0
    ) -> None:
        super().__init__()
        require_count(channels=channels, **{f"blocks[{index}]": count for index, count in enumerate(blocks)})
        require(revision == 4, "revision", revision, "4")
        require(1 <= len(blocks) <= 4 and max(blocks) <= 32, "blocks", list(blocks), "1 to 4 numbers, each at most 32")
        require(0 <= dropout < 1, "dropout", dropout, "in [0, 1)")
        self.arguments = {"channels": channels, "revision": revision, "blocks": list(blocks), "dropout": dropout}
        self.reader, self.restorer = Reader(dropout), Restorer(channels, list(blocks))

    @property
    def reach(self) -> int:
        return self.restorer.reach

    def survey(self, overview: Tensor) -> Survey:
        """The packed `Reading`, and the maps of the guided filter."""
        cells = cells_of(overview)
        return self.reader(cells).verdict().packed(), lighting.guide(cells)

    def decompose(self, image: Tensor) -> tuple[Tensor, Tensor]:
        illumination = brightest(image)
        return image / illumination, illumination

    def retinex_layers(self, image: Tensor, survey: Any = None) -> Layers:
        survey = self.survey(image) if survey is None else survey
        image = image.contiguous()  # arithmetic between three channels and one is several times faster on planes
        reading, illumination = lighting.Reading.of(survey[0]), brightest(image)
        log_gain = reading.lift * lighting.shares(illumination, reading, survey[1])
        factors, freedom = lighting.factors(illumination, log_gain), lighting.freedom(illumination, log_gain)
        enhanced = lighting.recoloured(lighting.contrasted(image * factors, reading), reading)
        if torch.is_grad_enabled() or torch.compiler.is_compiling() or freedom.any():
            with self.autocast(image):
                correction = self.restorer(enhanced, illumination, log_gain, reading)
            enhanced = torch.addcmul(enhanced, freedom, correction)
            if not self.training:
                enhanced = lighting.with_neutral_blacks(enhanced, illumination, freedom, reading)
        adjusted = illumination * factors
        return Layers(enhanced / adjusted, illumination, adjusted, enhanced)
