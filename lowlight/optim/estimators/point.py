"""Parameters as one flat vector, and their `.grad`."""

import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT
from torch.utils.hooks import unserializable_hook

from ..checks import require
from ..rule import real, widen


@torch.no_grad()
def flatten(tensors: Iterable[Tensor]) -> Tensor:
    return widen(torch.cat([real(tensor).reshape(-1) for tensor in tensors]))


class Point:
    """Takes what torch's optimizers take: tensors, named tensors, or groups of either."""

    def __init__(self, params: ParamsT) -> None:
        require(not isinstance(params, Tensor), "params", type(params), "an iterable of tensors")
        groups: list[Any] = [item["params"] if isinstance(item, dict) else [item] for item in params]
        items = [item for group in groups for item in ([group] if isinstance(group, Tensor) else group)]
        tensors = list(dict.fromkeys(item[1] if isinstance(item, tuple) else item for item in items))
        self.params: list[Tensor] = [param for param in tensors if param.requires_grad]
        self._frozen = [param for param in tensors if not param.requires_grad]
        require(bool(self.params), "params", self.params, "tensors that require a gradient")
        devices = sorted({str(param.device) for param in self.params})
        require(len(devices) == 1, "params", devices, "on one device")
        self._shapes = [real(param).shape for param in self.params]
        self._sizes = [shape.numel() for shape in self._shapes]
        self._dtype = self.value().dtype
        self._written: dict[int, Tensor] = {}  # the estimates in `.grad`, by the parameter's position
        self._written_at = -1  # the sum of the parameters' version counters
        self._watch()

    def zeros(self) -> Tensor:
        return self.params[0].new_zeros(sum(self._sizes), dtype=self._dtype)

    def value(self) -> Tensor:
        return flatten(self.params)

    def gradient(self, loss: Tensor) -> Tensor:
        """Of `loss`, leaving `.grad` alone. It is 0 for a parameter that is unused, or has been frozen."""
        if any(param.requires_grad for param in self._frozen):
            raise RuntimeError("a parameter was unfrozen after the estimator was made: make a new estimator")
        live = [param for param in self.params if param.requires_grad]
        with torch.autocast(loss.device.type, enabled=False):
            grads = iter(torch.autograd.grad(loss, live, materialize_grads=True))
        return flatten(next(grads).to_dense() if p.requires_grad else torch.zeros_like(p) for p in self.params)

    @contextmanager
    def moved_to(self, point: Tensor) -> Iterator[None]:
        with torch.no_grad():
            params = list(map(real, self.params))
            here = list(map(torch.empty_like, params))
            torch._foreach_copy_(here, params)
            torch._foreach_copy_(params, self._split(point))
        try:
            yield
        finally:
            with torch.no_grad():
                torch._foreach_copy_(params, here)
            torch.clear_autocast_cache()

    def add_to_grad(self, estimate: Tensor, moved: bool) -> None:
        """Adds to `.grad`, as `loss.backward()` does, but replaces an estimate that was made at other weights."""
        grads = list(map(torch.empty_like, self.params))
        torch._foreach_copy_(list(map(real, grads)), self._split(estimate))  # copies: callers may clip them
        for index, (param, grad) in enumerate(zip(self.params, grads, strict=True)):
            if not param.requires_grad:
                continue
            if param.grad is not None and not (moved and param.grad is self._written.get(index)):
                grad += param.grad
            param.grad = self._written[index] = grad
        self._written_at = self._versions()

    def has_moved(self) -> bool:
        """Since the latest estimate."""
        return self._versions() != self._written_at

    def expire(self) -> None:
        """The next estimate replaces the latest, as it would after a step."""
        self._written_at = -1

    def _watch(self) -> None:
        """After `zero_grad(set_to_none=False)`, the caller's own gradients land in the tensors that we wrote."""
        point = weakref.ref(self)

        def disown(index: int, param: Tensor) -> None:
            alive = point()
            if alive is not None and param.grad is alive._written.get(index) and alive.has_moved():
                del alive._written[index]

        for index, param in enumerate(self.params):
            hook = param.register_post_accumulate_grad_hook(unserializable_hook(partial(disown, index)))
            weakref.finalize(self, hook.remove)

    def _versions(self) -> int:
        return sum(param._version for param in self.params)

    def _split(self, vector: Tensor) -> list[Tensor]:
        return list(map(Tensor.view, vector.split(self._sizes), self._shapes))
