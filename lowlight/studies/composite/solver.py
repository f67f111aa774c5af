"""What a solver offers to a race, and STNAdam as one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from hydra.utils import get_class
from torch import Tensor

from lowlight.optim import Estimator, STNAdam
from lowlight.studies.composite.problems import Problem


class Iterate(NamedTuple):
    gradients: int  # of single samples, spent so far
    point: Tensor
    drawn: bool = False  # whether this is the iterate that the method's theory draws at random and returns


class Solver(ABC):
    """Plans for a `budget` of single-sample gradients. `settings` has what it worked out."""

    settings: dict[str, float]

    def __init__(self, problem: Problem, budget: int, seed: int) -> None:
        self.problem, self.budget, self.seed = problem, budget, seed
        self.w = problem.start()

    @abstractmethod
    def iterates(self) -> Iterator[Iterate]:
        """They may go on past the budget."""

    def output(self, point: Tensor) -> Tensor:
        """What the method returns if it stops at this iterate."""
        if "smoothing" not in self.settings:
            return point
        return self.problem.penalty.prox(point, self.settings["smoothing"])

    def _fill_gradient(self, estimator: Estimator) -> Tensor:
        self.w.grad = None
        estimator.backward(partial(self.problem.smooth, self.w))
        assert self.w.grad is not None
        return self.w.grad


class TwoTrack(Solver):
    """STNAdam with a constant alpha and the defaults of `lowlight.optim`. Its iterates are x~."""

    def __init__(self, problem: Problem, budget: int, seed: int, estimator: str, lr: float, batch_size: int) -> None:
        super().__init__(problem, budget, seed)
        self._estimator = get_class(estimator)([self.w], len(problem), min(batch_size, len(problem)), seed=seed)
        self._optimizer = STNAdam([self.w], lr, prox=problem.penalty, seed=seed)
        self.settings = {"batch_size": self._estimator.batch_size, "lr": lr}

    def iterates(self) -> Iterator[Iterate]:
        while True:
            self._fill_gradient(self._estimator)
            self._optimizer.step()
            with self._optimizer.output_weights():
                point = self.w.detach().clone()
            yield Iterate(self._estimator.samples_seen, point)
