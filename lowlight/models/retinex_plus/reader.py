"""Retinex+'s reader: from a thumbnail of the whole image to how it should be lit."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from lowlight.models.exposure import ExposureEstimator
from lowlight.models.retinex_plus.lighting import CODE, LARGEST_LIFT, SEGMENTS, Reading, Thumbnail, log_light
from lowlight.models.retinex_plus.parts import zeroed
from lowlight.models.retinex_plus.scene import FEATURES, SceneReader, Windows

_SURE = 1.0  # the log odds from which it changes a photo: spoiling a good one is worse than leaving a dim one
_LEEWAY = 0.3  # how far the lift may be from the one that the reader guessed
_LOOK = [SEGMENTS, 1, 3, 1, 3, 9]  # the sizes of a reading's parts, from `curve` to `colour`


class Judgement(NamedTuple):
    """The reader's guesses about an image."""

    thumbnail: Thumbnail  # under the curves and colours that the image should get, if it needs any
    scene: Tensor  # for each cell, the log odds that it shows the scene, and not a border, a caption or a lamp
    need: Tensor  # the log odds that the image needs light at all
    log_mean: Tensor  # of the scene, as it should be
    lift: Tensor  # a direct guess of the lift that would take it there

    def reading(self, lift: Tensor, amount: Tensor) -> Reading:
        """With that lift, and weakened to an `amount` from 0 to 1."""
        own = self.thumbnail.reading._replace(lift=lift)
        changes = ("lift", "toe", "shoulder", "balance", "colour")
        return own._replace(**{name: amount * getattr(own, name) for name in changes})

    def verdict(self) -> Reading:
        """Against a bright sky the mean hardly depends on the lift, so the direct guess limits what the mean asks."""
        lift = self.thumbnail.lift_for(self.log_mean.exp()).clamp(self.lift - _LEEWAY, self.lift + _LEEWAY)
        return self.reading(lift.clamp(0.0, LARGEST_LIFT), (4 * (self.need - _SURE)).clamp(0, 1))


class Reader(SceneReader):
    def __init__(self, dropout: float) -> None:
        super().__init__(dropout)
        self.aim = nn.Sequential(nn.Linear(FEATURES, 96), nn.SiLU(), zeroed(nn.Linear(96, 2)))
        self.code = nn.Sequential(nn.Linear(FEATURES, 96), nn.SiLU(), nn.Linear(96, CODE))
        self.look = zeroed(nn.Linear(CODE, 1 + sum(_LOOK)))
        self.exposure = ExposureEstimator(24)

    def forward(self, cells: Tensor) -> Judgement:
        scene, weights = self.find(cells)
        guesses = self.agreed(self._guess(self.windows(cells, weights)))
        level, rise, lift, need, curve, detail, toe, shoulder, balance, colour, code = guesses.split(
            [1, 1, 1, 1, *_LOOK, CODE], dim=1
        )
        look = curve / 2, detail / 2, _steeper(toe), _steeper(shoulder), (balance / 2).tanh(), colour / 2
        weights = weights.detach() / weights.detach().mean((2, 3), keepdim=True)
        small = Thumbnail.of(cells, weights, Reading(level, torch.zeros_like(level), *look, code))
        need = 4 * (need - level - 1.0)  # untrained, it is half sure at a level of 0.37
        return Judgement(small, scene, need, log_light(small.mean(cells)) + rise, lift + rise.detach())

    def _guess(self, windows: Windows) -> Tensor:
        level, aim, code = self.describe(windows, self.aim, self.code)
        # The exposure estimator's guess, which the scene's layout corrects. Clutter is painted over for it.
        colour = windows.mean(windows.cells)[..., None, None]
        log_mean = aim[:, :1] + self.exposure(colour.lerp(windows.cells, windows.weights.clamp(max=1))).flatten(1)
        rise = log_mean - log_light(colour.mean(1)).flatten(1)  # a ratio, so that it holds for any window
        return torch.cat([level, rise, 2 * aim[:, 1:], self.look(code.tanh()), code.tanh()], dim=1)


def _steeper(x: Tensor) -> Tensor:
    """From -0.26 to 1.9, and 0 at 0."""
    return 0.3 * (2 * x.tanh()).expm1()
