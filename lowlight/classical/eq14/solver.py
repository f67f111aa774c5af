"""Enhancing an image by solving its eq. (14)."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lowlight.classical.base import Classical
from lowlight.classical.eq14.groups import BLOCK, SHIFTS, PatchGroups
from lowlight.classical.eq14.problem import SAMPLES, Problem, Weights
from lowlight.classical.lr3m import EPS, LR3M, Curve
from lowlight.optim import Estimator, ProxSGD


@dataclass(frozen=True)
class Solver(Classical):
    """It starts from LR3M's first illumination, takes LR3M's G, and keeps its rate constant, as Algorithm 1 does.

    Args:
        rule, estimator: classes from `lowlight.optim`.
        rate: the step size. The adaptive rules divide it by 1 + the gradient's root mean square / 0.1.
        passes: the budget, in gradients of the whole of f.
        shifts: the offsets of the grids of patches, in pixels. With one grid, no two groups overlap.
    """

    rule: Callable[..., Any]
    estimator: Callable[..., Estimator]
    rate: float
    passes: float = 12
    weights: Weights = Weights()  # noqa: RUF009
    curve: Curve = Curve()  # noqa: RUF009
    shifts: tuple[int, ...] = SHIFTS

    grid = (2 * BLOCK, BLOCK)

    def estimate(self, image: np.ndarray) -> np.ndarray:
        return LR3M().estimate(image)

    def relight(self, image: np.ndarray, estimate: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        with torch.inference_mode(False):
            *_, (_, result) = self.iterates(self.problem(image, estimate))
            reflectance, illumination = (layer[:, : image.shape[1], : image.shape[2]].numpy() for layer in result())
        illumination = np.maximum(illumination, EPS)
        return reflectance, illumination, self.curve(illumination)

    def problem(self, image: np.ndarray, estimate: np.ndarray) -> Problem:
        """That of the image, with its edges repeated to fill whole blocks."""
        image, illumination = padded(image), padded(np.maximum(estimate, EPS))
        parts = [torch.from_numpy(part) for part in (image, illumination, LR3M().adjusted_gradient(image))]
        return Problem(parts[0], parts[1], parts[2], self.weights, PatchGroups(parts[0], self.shifts))

    def iterates(self, problem: Problem) -> Iterator[tuple[float, Callable[[], tuple[Tensor, Tensor]]]]:
        """After each step, the passes so far, and what gives R and L until the next step: of x~, if the rule has it."""
        unknowns = problem.unknowns
        groups = [{"params": [x], "prox": penalty} for x, penalty in zip(unknowns, problem.penalties, strict=True)]
        # A tiny eps would let the step grow without bound on a clean image, whose gradient is near 0.
        eps = 0.1 * sum(x.numel() for x in unknowns) ** 0.5
        optimizer = (
            self.rule(groups, self.rate) if self.rule is ProxSGD else self.rule(groups, self.rate * eps, eps=eps)
        )
        estimator = self.estimator(unknowns, SAMPLES, 1)

        def result() -> tuple[Tensor, Tensor]:
            with getattr(optimizer, "output_weights", nullcontext)():
                return problem.layers()

        while estimator.gradients < self.passes * SAMPLES:
            optimizer.zero_grad()
            estimator.backward(problem.smooth)
            optimizer.step()
            yield estimator.gradients / SAMPLES, result


def padded(layer: np.ndarray) -> np.ndarray:
    return np.pad(layer, [(0, 0), *((0, -side % BLOCK) for side in layer.shape[1:])], "edge")
