"""BatchNorm's statistics, for weights other than the ones that training ran."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn
from torch.nn.modules.batchnorm import _NormBase

from .estimators.replay import random_state


@contextmanager
def restoring_buffers(model: nn.Module) -> Iterator[None]:
    """After the block, the model's buffers are as they were before it."""
    before = {name: buffer.clone() for name, buffer in model.named_buffers()}
    try:
        yield
    finally:
        for name, buffer in before.items():
            model.get_buffer(name).copy_(buffer)


@torch.no_grad()
def refit_statistics(model: nn.Module, batches: Iterable[Any], forward: Callable[[Any], object]) -> None:
    """Sets each running mean and variance to its average over `forward(batch)`. Nothing else changes."""
    if not any(isinstance(layer, _NormBase) and layer.track_running_stats for layer in model.modules()):
        return
    modes = {layer: layer.training for layer in model.modules()}
    if not model.training:
        model.train()
    layers = [m for m in modes if isinstance(m, _NormBase) and m.track_running_stats and m.training]  # not frozen ones
    momenta, rewind = [layer.momentum for layer in layers], random_state(next(model.buffers()).device)
    statistics: list[Any] = [tensor for layer in layers for tensor in (layer.running_mean, layer.running_var)]
    with restoring_buffers(model):
        try:
            for count, batch in enumerate(batches, 1):
                for layer in layers:
                    layer.momentum = 1 / count
                forward(batch)
            refitted = [tensor.clone() for tensor in statistics]
        finally:
            rewind()
            for layer, momentum in zip(layers, momenta, strict=True):
                layer.momentum = momentum
            for module, mode in modes.items():
                module.training = mode
    for tensor, value in zip(statistics, refitted, strict=True):
        tensor.copy_(value)
