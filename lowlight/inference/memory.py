"""Whether an image can go through a model in one piece."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import psutil
import torch
from torch import Tensor

from lowlight.errors import LowlightError
from lowlight.models import Network

MAX_WHOLE_PIXELS = 50_000_000
_ALWAYS_FITS = 1_000_000
_TRIAL_SIDE, _LIVE_TENSORS = 128, 4  # a layer's input and output, a skip connection, and a convolution's workspace


@contextmanager
def in_one_piece(network: Network, height: int, width: int) -> Iterator[None]:
    """Refuses an image that is sure to be too large, and explains an allocation that fails in the block."""

    def too_large(limit: str) -> LowlightError:
        return LowlightError(
            f"{width}x{height} is too large for {network.name} in one piece ({limit}). Shrink the image; or, if the "
            "model sees only so many pixels to each side, give it that number as `reach`, and it will be tiled"
        )

    if height * width > MAX_WHOLE_PIXELS:
        raise too_large(f"the limit is {MAX_WHOLE_PIXELS // 10**6} megapixels")
    if height * width > _ALWAYS_FITS:
        device, needed = network.device, height * width * _bytes_per_pixel(network)
        free = (
            torch.cuda.get_device_properties(device).total_memory
            if device.type == "cuda"
            else psutil.virtual_memory().available
        )
        if needed > free:
            raise too_large(f"it needs about {needed / 1e9:.0f} GB, and {free / 1e9:.0f} are free")
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate" in str(error):
            raise too_large("it ran out of memory") from error
        raise


def _bytes_per_pixel(network: Network) -> float:
    """From the largest tensor that a layer makes of a small image."""
    sizes = []

    def note(_module: Any, _inputs: Any, output: Any) -> None:
        sizes.append(output.nbytes if isinstance(output, Tensor) else 0)

    with ExitStack() as hooks, network.in_mode(training=False), torch.no_grad():
        for module in network.model.modules():
            hooks.enter_context(module.register_forward_hook(note))
        network(torch.zeros(1, 3, _TRIAL_SIDE, _TRIAL_SIDE, device=network.device))
    return _LIVE_TENSORS * max(sizes) / _TRIAL_SIDE**2
