"""A weighted sum of named terms."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

from torch import Tensor

from lowlight.models import RetinexModel
from lowlight.settings.checks import require, require_at_least

Terms = dict[str, Callable[[], Tensor]]


class Objective(ABC):
    """`weights` has a weight for each name in `TERMS`. A term of weight 0 is not computed."""

    TERMS: tuple[str, ...]

    def __init__(self, weights: Mapping[str, float]) -> None:
        require(set(weights) == set(self.TERMS), "weights", sorted(weights), f"given for {', '.join(self.TERMS)}")
        require_at_least(0, **{f"weights.{name}": weight for name, weight in weights.items()})
        self.weights = {name: weights[name] for name in self.TERMS if weights[name] > 0}
        require(bool(self.weights), "weights", dict(weights), "above 0 for some term")

    def __call__(
        self, model: RetinexModel, low: Tensor, high: Tensor, survey: Tensor | None = None
    ) -> dict[str, Tensor]:
        """The weighted terms for (n, 3, h, w) low-light images and their references, in [0, 1]."""
        terms = self._terms(model, low, high, survey)
        return {name: weight * terms[name]() for name, weight in self.weights.items()}

    @abstractmethod
    def _terms(self, model: RetinexModel, low: Tensor, high: Tensor, survey: Tensor | None) -> Terms: ...
