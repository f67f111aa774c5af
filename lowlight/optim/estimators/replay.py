"""What a forward pass changes besides its result: random streams, and buffers such as BatchNorm's statistics."""

import random
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn


def random_state(device: torch.device) -> Callable[[], None]:
    """Returns a function that puts torch's, Python's and NumPy's global streams back to where they are now."""
    restorers: list[Any] = [
        partial(torch.set_rng_state, torch.get_rng_state()),
        partial(random.setstate, random.getstate()),
    ]
    if device.type != "cpu":
        module = torch.get_device_module(device)
        restorers.append(partial(module.set_rng_state, module.get_rng_state(device), device))
    if (numpy := sys.modules.get("numpy.random")) is not None:
        restorers.append(partial(numpy.set_state, numpy.get_state()))

    def restore() -> None:
        for restorer in restorers:
            restorer()

    return restore


class Buffers:
    """Makes one update of a model's buffers out of all the forward passes of a step.

    Each pass starts from the same buffers. The update is the mean change over the samples that count, on all ranks.
    """

    def __init__(self, model: nn.Module | None) -> None:
        self._model = model
        self._before = {name: buffer.clone() for name, buffer in self._current().items()}

    def _current(self) -> dict[str, Tensor]:
        named = () if self._model is None else self._model.named_buffers()
        return {name: buffer for name, buffer in named if buffer.dtype != torch.bool and not buffer.is_complex()}

    @property
    def size(self) -> int:
        return sum(buffer.numel() for buffer in self._before.values())

    @torch.no_grad()
    def take_changes(self) -> list[Tensor]:
        """Undoes the changes since the start, and returns them flat."""
        changes, current = [], self._current() if self._before else {}
        for name, before in self._before.items():
            changes.append((current[name] - before).where(current[name] != before, 0).flatten())  # a mask may hold inf
            current[name].copy_(before)
        return changes

    @torch.no_grad()
    def apply(self, changes: Tensor) -> None:
        current = self._current()
        for name, change in zip(self._before, changes.split([b.numel() for b in self._before.values()]), strict=True):
            buffer = current[name]
            buffer += (change if buffer.is_floating_point() else change.round()).view(buffer.shape).to(buffer.dtype)
