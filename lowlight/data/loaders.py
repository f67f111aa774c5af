"""Getting batches to a device without making it wait."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from lowlight.data.augmentation import Augmented
from lowlight.data.batch import Batch
from lowlight.data.crops import Crops, Square
from lowlight.data.mosaics import Mosaics
from lowlight.data.relighting import RelitCrops
from lowlight.data.store import StoredPair
from lowlight.hardware.devices import to_device

Batches = Crops | RelitCrops | Mosaics | Augmented

_MEMORY_FRACTION = 0.25  # of a GPU's free memory, which the pairs may take


class Loader(Protocol):
    def batch(self, indices: Sequence[int], step: int) -> Batch:
        """The crops' batch, on the device."""

    def prefetch(self, indices: Sequence[int], step: int) -> None:
        """Called while the device is busy, with what will probably be asked for next."""


class Loaders:
    """Chooses a loader for each kind of crops of these pairs. They share one copy of the pairs on the device."""

    def __init__(self, pairs: Sequence[StoredPair], device: torch.device) -> None:
        self._pairs, self._device = pairs, device
        self._pixels: Tensor | None = None

    def of(self, crops: Batches) -> Loader:
        if self._device.type == "cpu":
            return Direct(crops)
        if isinstance(crops, Crops) and crops.plain and self._fit():
            self._pixels = upload(self._pairs, self._device) if self._pixels is None else self._pixels
            return Resident(crops, self._pixels)
        return Prefetched(crops, self._device)

    def _fit(self) -> bool:
        size = sum(3 * pair.pictures * pair.height * pair.width for pair in self._pairs)
        has_room = self._pixels is not None or size <= _MEMORY_FRACTION * torch.cuda.mem_get_info(self._device)[0]
        return has_room and all(pair.dtype == np.uint8 and pair.draw is None for pair in self._pairs)


class Direct:
    """For a CPU, which cannot cut a batch and train at once."""

    def __init__(self, crops: Batches) -> None:
        self.batch = crops.batch

    def prefetch(self, indices: Sequence[int], step: int) -> None:
        pass


class Prefetched:
    """Cuts on the host, ahead of time, and copies from pinned memory. A second look at a batch is not cut again."""

    def __init__(self, crops: Batches, device: torch.device) -> None:
        self._crops, self._device = crops, device
        self._kept: dict[tuple[int, ...], Batch] = {}

    def batch(self, indices: Sequence[int], step: int) -> Batch:
        self.prefetch(indices, step)
        batch = self._kept[step, *indices]
        return replace(
            batch, **{name: to_device(part, self._device) for name, part in vars(batch).items() if part is not None}
        )

    def prefetch(self, indices: Sequence[int], step: int) -> None:
        if indices and (step, *indices) not in self._kept:
            self._kept = {(step, *indices): self._crops.batch(indices, step)}


class Resident:
    """Cuts, turns and mirrors a whole batch by one lookup in the pairs' `upload`. A crop takes three numbers."""

    def __init__(self, crops: Crops, pixels: Tensor) -> None:
        self._crops, self._pixels = crops, pixels
        self._starts = np.cumsum([0, *(pair.height * pair.width for pair in crops.pairs)]).tolist()
        self._steps = torch.arange(crops.size, device=pixels.device)

    def batch(self, indices: Sequence[int], step: int) -> Batch:
        walks = [self._walk(index, self._crops.square(index, step)) for index in indices]
        first, down, across = to_device(torch.tensor(walks), self._pixels.device).T[..., None, None]
        places = first + down * self._steps[:, None] + across * self._steps
        return Batch(*(side[places].permute(0, 3, 1, 2).float().div_(255) for side in self._pixels))

    def prefetch(self, indices: Sequence[int], step: int) -> None:
        pass

    def _walk(self, index: int, square: Square) -> tuple[int, int, int]:
        """The place of the crop's first pixel, and how far the places move down and across it."""
        width, last = self._crops.pairs[index].width, square.side - 1
        corner = self._starts[index] + square.top * width + square.left
        (first, right), (below, _) = square.turn(corner + last * np.array([[[0, 1], [width, width + 1]]]))[0].tolist()
        return first, (below - first) // last, (right - first) // last


def upload(pairs: Sequence[StoredPair], device: torch.device) -> Tensor:
    """(images, the pixels of one pair after another's, 3)"""
    sizes = [pair.height * pair.width for pair in pairs]
    pixels = torch.empty(pairs[0].pictures, sum(sizes), 3, dtype=torch.uint8, device=device)
    for place, pair in zip(pixels.split(sizes, dim=1), pairs, strict=True):
        place.copy_(torch.tensor(pair.read()).flatten(1, 2))
    return pixels
