"""The intervals from which STNAdam draws gamma, lambda and alpha_k: fixed ones, or the paper's (6)-(8)."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .checks import require, require_above, require_at_least

Interval = float | Sequence[float]
Bounds = tuple[float | Tensor, float | Tensor]


def as_bounds(name: str, interval: Interval, limit: float) -> tuple[float, float]:
    """A number or a (low, high) pair as a pair within [0, limit]."""
    bounds = tuple(interval) if isinstance(interval, Sequence) else (interval, interval)
    valid = len(bounds) == 2 and 0 <= bounds[0] <= bounds[1] <= limit
    require(valid, name, interval, f"a number or a (low, high) interval within [0, {limit}]")
    return bounds[0], bounds[1]


@dataclass(frozen=True)
class PaperIntervals:
    """The iterate-dependent intervals (6)-(8), literally.

    An empty interval gives the point that it shrank to: gamma = 1, lambda = 0.7, alpha_k = `max_lr`.

    Args:
        smoothness: L, the Lipschitz constant of the gradient of f.
        weak_convexity: tau, the modulus of the penalty.
        s: s of eq. (9).
        energy_weight: M of eq. (9).
        variance: V_1 + V_Upsilon / rho, from the estimator's constants in Lemma 1.
        max_lr: the upper end of (8). The paper says 1, but its Lemma A.1 needs less than 1.25 alpha.
    """

    smoothness: float
    weak_convexity: float
    s: float
    energy_weight: float
    variance: float
    max_lr: float = 1.0

    def __post_init__(self) -> None:
        require_above(0, smoothness=self.smoothness, s=self.s, energy_weight=self.energy_weight, max_lr=self.max_lr)
        require_at_least(0, weak_convexity=self.weak_convexity, variance=self.variance)

    def bounds(self, k: int, alpha: float, mu: float, scale: Tensor) -> tuple[Bounds, Bounds, Bounds]:
        """The intervals of gamma, lambda and alpha_k in iteration k (from 0). `scale` is sqrt(pi_hat) + eps."""
        lipschitz, tau, s = self.smoothness, self.weak_convexity, self.s
        radicand = (1 - mu**k) ** 2 * ((1 - 2 * mu**2) * self.energy_weight - 4 * s * self.variance) - 4
        gamma_low = max(0.0, 1 - math.sqrt(2 * max(radicand, 0)) / 16)
        delta = 16 * alpha * (tau + 1 / (2 * s) + s * lipschitz**2 / 2 + lipschitz) / scale
        radius = torch.sqrt((6 - 10 * delta).clamp_min(0)) / 20
        alpha_low = alpha * scale / (2 * scale + 2 * alpha * (tau + lipschitz))
        return (gamma_low, 1.0), (0.7 - radius, 0.7 + radius), (alpha_low.clamp_max(self.max_lr), self.max_lr)


def draw(settings: dict[str, Any], scale: Tensor) -> list[float | Tensor]:
    """gamma, lambda and alpha_k for a group's current step. They depend on its seed and step, so they resume."""
    alpha, step = settings["lr"], settings["step"]
    if settings["intervals"] is None:
        low, high = as_bounds("lr_ratio", settings["lr_ratio"], math.inf)
        gamma, mix = (as_bounds(name, settings[name], 1) for name in ("gamma", "mix"))
        bounds = gamma, mix, (alpha * low, alpha * high)
    else:
        bounds = settings["intervals"].bounds(step - 1, alpha, settings["betas"][0], scale)
    stream = random.Random(f"stnadam/{settings['seed']}/{step}")
    return [low + stream.random() * (high - low) for low, high in bounds]
