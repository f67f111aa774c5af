"""What all estimators share: drawing batches, taking gradients at any point, counting them, and sharing the work."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from ..checks import require, require_count
from ..rule import widen

BatchLoss = Callable[[Sequence[int]], Tensor]


class Estimator(ABC):
    """Estimates the gradient of f = (f_0 + ... + f_{N-1}) / N.

    Batches and coins are functions of (seed, step), and `memory` is the same on all ranks. So a run resumes exactly,
    and on any number of ranks.

    Args:
        params: the parameters. Those that need no gradient are left out.
        num_samples: N.
        batch_size: samples in a mini-batch, over all ranks.
        replacement: whether a batch's samples are drawn independently, and so may repeat.
        process_group: ranks that split each batch and each full pass, with one all-reduce a step. Give them the same
            weights and seed, and a model that is not wrapped in DistributedDataParallel.
    """

    def __init__(
        self,
        params: Iterable[Tensor],
        num_samples: int,
        batch_size: int,
        *,
        seed: int = 0,
        replacement: bool = False,
        process_group: dist.ProcessGroup | None = None,
    ) -> None:
        require_count(num_samples=num_samples, batch_size=batch_size)
        require(
            replacement or batch_size <= num_samples, "batch_size", batch_size, f"at most the {num_samples} samples"
        )
        self.params = [param for param in params if param.requires_grad]
        require(bool(self.params), "params", self.params, "tensors that require a gradient")
        self.num_samples, self.batch_size, self.seed = num_samples, batch_size, seed
        self.replacement, self.process_group = replacement, process_group
        self.step = 0
        self.samples_seen = 0
        self.memory: dict[str, Tensor] = {}
        self._sizes = [param.numel() for param in self.params]

    @property
    def gradients(self) -> float:
        """The work done so far, in mini-batch gradients."""
        return self.samples_seen / self.batch_size

    def backward(self, loss: BatchLoss) -> None:
        """Set each parameter's `.grad` to the estimate at the current parameters.

        `loss(indices)` returns the mean of f_i over at most `batch_size` indices, at the parameters as they are when
        it is called. Within one `backward`, f_i must be one function: the same crop, noise and dropout.
        """
        estimate = self._estimate(loss)
        for param, part in zip(self.params, estimate.split(self._sizes), strict=True):
            param.grad = torch.empty_like(param).copy_(part.view(param.shape))  # a copy: callers may clip it
        self.step += 1

    def state_dict(self) -> dict[str, Any]:
        memory = {name: tensor.clone() for name, tensor in self.memory.items()}
        return {"step": self.step, "samples_seen": self.samples_seen, "memory": memory}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step, self.samples_seen = state["step"], state["samples_seen"]
        self.memory = {name: tensor.to(self.params[0].device, copy=True) for name, tensor in state["memory"].items()}

    @abstractmethod
    def _estimate(self, loss: BatchLoss) -> Tensor:
        """The estimate as one flat vector."""

    def _random(self, purpose: str, step: int) -> random.Random:
        return random.Random(f"{purpose}/{self.seed}/{step}")

    def _choose(self, population: int, count: int) -> list[int]:
        """This step's draw, uniform over all subsets of that size."""
        return self._random("batch", self.step).sample(range(population), count)

    def _batch(self) -> list[int]:
        if self.replacement:
            return self._random("batch", self.step).choices(range(self.num_samples), k=self.batch_size)
        return self._choose(self.num_samples, self.batch_size)

    def _point(self) -> Tensor:
        return _flatten(self.params)

    def _full_gradient(self, loss: BatchLoss) -> Tensor:
        return self._sum_over_ranks(self._share(loss, range(self.num_samples)))

    def _batch_difference(self, loss: BatchLoss, other: Tensor) -> Tensor:
        """One batch's gradient here, less the same batch's at `other`."""
        return self._sum_over_ranks(self._batch_shares(loss, other)[1])

    def _batch_shares(self, loss: BatchLoss, other: Tensor) -> tuple[Tensor, Tensor]:
        """This rank's parts of one batch's gradient here, and of that less the same batch's at `other`."""
        batch = self._batch()
        here = self._share(loss, batch)
        with self._moved_to(other):
            return here, here - self._share(loss, batch)

    def _share(self, loss: BatchLoss, indices: Sequence[int]) -> Tensor:
        """This rank's part of the mean gradient over `indices`. The ranks' parts add up to it."""
        group = self.process_group
        rank, ranks = (0, 1) if group is None else (group.rank(), group.size())
        mine = indices[(rank + self.samples_seen) % ranks :: ranks]  # rotating keeps uneven splits level
        self.samples_seen += len(indices)
        total = widen(self.params[0].new_zeros(sum(self._sizes)))
        for start in range(0, len(mine), self.batch_size):
            chunk = mine[start : start + self.batch_size]
            with torch.enable_grad():
                grads = torch.autograd.grad(loss(chunk), self.params, materialize_grads=True)
            total.add_(_flatten(grads), alpha=len(chunk) / len(indices))
        return total

    def _sum_over_ranks(self, shares: Tensor) -> Tensor:
        if self.process_group is not None:
            dist.all_reduce(shares, group=self.process_group)
        return shares

    @contextmanager
    def _moved_to(self, point: Tensor) -> Iterator[None]:
        here = self._point()
        self._assign(point)
        try:
            yield
        finally:
            self._assign(here)

    def _assign(self, point: Tensor) -> None:
        for param, part in zip(self.params, point.split(self._sizes), strict=True):
            param.detach().copy_(part.view(param.shape))


class Periodic(Estimator):
    """Takes a full pass every `period` steps: by default, a pass's worth of batches."""

    def __init__(
        self, params: Iterable[Tensor], num_samples: int, batch_size: int, *, period: int | None = None, **common: Any
    ) -> None:
        super().__init__(params, num_samples, batch_size, **common)
        self.period = max(1, num_samples // batch_size) if period is None else period
        require_count(period=self.period)

    def _restarts(self) -> bool:
        return self.step % self.period == 0


def _flatten(tensors: Iterable[Tensor]) -> Tensor:
    return widen(torch.cat([tensor.detach().reshape(-1) for tensor in tensors]))
