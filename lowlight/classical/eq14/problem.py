"""Eq. (14) for an image S, as a finite sum f and a penalty g.

    ||R L - S||^2  +  l_half sum |DL|^(1/2)  +  nuclear sum_i ||NN_i(R)||_*  +  gradient ||DR - G||^2

The term in DL has no proximal map in closed form. So a third unknown, E, stands in for DL: g has l_half sum |E|^(1/2),
and f ties the two by ||DL - E||^2 / (2 slack). As `slack` goes to 0, that is eq. (14).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from lowlight.classical.eq14.groups import PatchGroups
from lowlight.classical.eq14.nuclear import GroupNuclear
from lowlight.config.checks import require_above, require_at_least
from lowlight.optim.prox import LHalf

SAMPLES = 4  # of the finite sum. Sample i has the terms of the rows i, i + 4, i + 8 and so on.


@dataclass(frozen=True)
class Weights:
    l_half: float = 0.01
    nuclear: float = 0.016
    gradient: float = 0.01
    slack: float = 0.005

    def __post_init__(self) -> None:
        require_at_least(0, l_half=self.l_half, nuclear=self.nuclear, gradient=self.gradient)
        require_above(0, slack=self.slack)


class Problem:
    """The `unknowns` are R, L and E, each in units in which f curves about alike: the paper's rules have one step size.

    They start at L = `illumination` and R = S / L. `wanted` is G: (2, 3, h, w), across and then down.
    """

    def __init__(
        self, image: Tensor, illumination: Tensor, wanted: Tensor, weights: Weights, groups: PatchGroups
    ) -> None:
        self.image, self.wanted, self.weights = image, wanted, weights
        of_pixels = (2 * illumination**2 + 16 * weights.gradient).sqrt().expand_as(image)
        of_edges = weights.slack**-0.5
        self._units: list[Tensor | float] = [of_pixels, math.sqrt(6 + 8 / weights.slack), of_edges]
        edges = LHalf(weights.l_half).prox(_differences(illumination), weights.slack)
        starts = image / illumination, illumination, edges
        self.unknowns = [(start * unit).requires_grad_() for start, unit in zip(starts, self._units, strict=True)]
        self.penalties = (
            GroupNuclear(weights.nuclear, groups, of_pixels),
            None,
            LHalf(weights.l_half / of_edges**0.5),
        )

    def layers(self) -> tuple[Tensor, Tensor]:
        """R and L."""
        return self.unknowns[0].detach() / self._units[0], self.unknowns[1].detach() / self._units[1]

    def smooth(self, samples: Sequence[int]) -> Tensor:
        """The mean of some samples' f_i. That of all four is f."""
        r, light, edges = (unknown / unit for unknown, unit in zip(self.unknowns, self._units, strict=True))
        total = r.new_zeros(())
        for first in samples:
            rows = slice(first, None, SAMPLES)
            tie = _square(_differences(light, rows) - edges[..., rows, :]) / (2 * self.weights.slack)
            total = total + self._fit(r, light, rows) + tie
        return total * SAMPLES / len(samples)

    def objective(self, reflectance: Tensor, illumination: Tensor) -> float:
        """Eq. (14) itself, with no E, for any layers."""
        r, light = reflectance.double(), illumination.double()
        low_rank = self.penalties[0].value(r * self._units[0])
        return (
            self._fit(r, light, slice(None)) + LHalf(self.weights.l_half).value(_differences(light)) + low_rank
        ).item()

    def _fit(self, r: Tensor, light: Tensor, rows: slice) -> Tensor:
        fidelity = _square(r[:, rows] * light[:, rows] - self.image[:, rows])
        return fidelity + self.weights.gradient * _square(_differences(r, rows) - self.wanted[..., rows, :])


def _square(x: Tensor) -> Tensor:
    return x.square().sum()


def _differences(x: Tensor, rows: slice = slice(None)) -> Tensor:
    """Some rows of Dx, as (2, c, rows, w). They are 0 in the image's last column and row."""
    here, below = x[:, rows], x[:, 1:][:, rows]
    below = torch.cat([below, here[:, below.shape[1] :]], dim=1)
    return torch.stack([here.diff(dim=2, append=here[..., -1:]), below - here])
