"""This revision's reader guesses the lift directly, and no contrast."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from lowlight.compat.retinex_plus_3.lighting import CODE, SEGMENTS, Reading
from lowlight.models.retinex_plus.parts import zeroed
from lowlight.models.retinex_plus.scene import FEATURES, SceneReader

_SURE = 1.5  # the log odds from which it gives light


class Judgement(NamedTuple):
    """A reading, with the three guesses behind its lift."""

    reading: Reading
    scene: Tensor  # for each cell, the log odds that it shows the scene, and not a border, a caption or a lamp
    need: Tensor  # the log odds that the image needs light at all
    lift: Tensor  # how much, if it does


class Reader(SceneReader):
    def __init__(self, dropout: float) -> None:
        super().__init__(dropout)
        self.aim = nn.Sequential(nn.Linear(FEATURES, 96), nn.SiLU(), zeroed(nn.Linear(96, 1)))
        self.code = nn.Sequential(nn.Linear(FEATURES, 96), nn.SiLU(), nn.Linear(96, CODE))
        self.look = zeroed(nn.Linear(CODE, 1 + SEGMENTS + 1 + 9))

    def forward(self, cells: Tensor) -> Judgement:
        scene, weights = self.find(cells)
        level, lift, code = self.describe(self.windows(cells, weights), self.aim, self.code)
        code = code.tanh()
        guesses = self.agreed(torch.cat([level, lift, self.look(code), code], dim=1))
        level, lift, need, curve, detail, colour, code = guesses.split([1, 1, 1, SEGMENTS, 1, 9, CODE], dim=1)
        need, lift = 4 * (need - level - 1.2), lift - level - 0.4  # untrained, it is half sure at a level of 0.3
        granted = (need - _SURE).clamp(0, 1) * lift.clamp(0, 7)
        return Judgement(Reading(level, granted, curve / 2, detail / 2, colour / 4, code), scene, need, lift)
