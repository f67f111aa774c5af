"""SVRG (Johnson and Zhang, 2013)."""

from collections.abc import Iterable
from typing import Any

from torch import Tensor

from ..checks import require_count
from .base import BatchLoss, Estimator


class SVRG(Estimator):
    """grad_B(x) - grad_B(s) + grad f(s), where the snapshot s is renewed every `period` steps. Unbiased.

    A step costs two gradients, and a renewal a full pass. The default period is a pass's worth of batches.
    """

    def __init__(
        self, params: Iterable[Tensor], num_samples: int, batch_size: int, *, period: int | None = None, **common: Any
    ) -> None:
        super().__init__(params, num_samples, batch_size, **common)
        self.period = num_samples // batch_size if period is None else period
        require_count(period=self.period)

    def _estimate(self, loss: BatchLoss) -> Tensor:
        if self.step % self.period == 0:
            self.memory = {"snapshot": self._point(), "gradient": self._full_gradient(loss)}
            return self.memory["gradient"]
        return self.memory["gradient"] + self._batch_difference(loss, self.memory["snapshot"])
