"""LPIPS v0.1 (Zhang et al., 2018), always with trained weights."""

import itertools
import warnings
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import resources
from typing import Any

import lpips
import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor, nn
from tqdm import tqdm

from lowlight.errors import downloading
from lowlight.losses.perceptual import vgg_features

STRIP_PIXELS = 100_000


def _alex_trunk() -> dict[str, Tensor]:
    return dict(torchvision.models.AlexNet_Weights.IMAGENET1K_V1.get_state_dict(check_hash=True, weights_only=True))


_TRUNKS = {"vgg": vgg_features, "alex": _alex_trunk}


@cache
def _network(backbone: str) -> lpips.LPIPS:
    with downloading(f"the {backbone} weights of the LPIPS metric", "lpips=none, or --lpips none"):
        trunk = _TRUNKS[backbone]()
    with warnings.catch_warnings(action="ignore"), torch.random.fork_rng([]):  # it calls torchvision in an old way
        network = lpips.LPIPS(net=backbone, pretrained=False, pnet_rand=True, verbose=False)
    # The package's own file is in a format that torch 2.16 loads only without `weights_only`.
    with (resources.files(lpips) / f"weights/v0.1/{backbone}.pth").open("rb") as file:
        heads = torch.load(file, map_location="cpu", weights_only=False)
    for index, head in enumerate(network.lins):
        head.load_state_dict({name: heads[f"lin{index}.{name}"] for name in head.state_dict()})
    # lpips calls torchvision's features.N "sliceK.N". Loading is strict, so no random weight can remain.
    network.net.load_state_dict(
        {name: trunk["features." + name.partition(".")[2]] for name in network.net.state_dict()}
    )
    return network


class LPIPS:
    """Not a Module, so that it stays out of checkpoints and DDP.

    Images flow through the layers in strips of rows, so memory stays small and no feature is computed twice.
    """

    def __init__(self, backbone: str) -> None:
        self._network = _network(backbone)

    def to(self, device: torch.device) -> None:
        self._network.to(device)

    @torch.no_grad()
    def __call__(self, output: Tensor, reference: Tensor) -> float:
        network, rows = self._network, max(1, STRIP_PIXELS // output.shape[3])
        pairs = list(zip(output.split(rows, 2), reference.split(rows, 2), strict=True))
        strips: Iterator[Tensor] = (
            network.scaling_layer(2 * torch.cat(pair).to(network.scaling_layer.shift.device) - 1)
            for pair in tqdm(pairs, "LPIPS", unit="strip", leave=False, delay=2, disable=None)
        )
        row_means: list[list[Tensor]] = [[] for _ in network.lins]
        for block, head, means in zip(network.net.children(), network.lins, row_means, strict=True):
            for layer in block:
                strips = map(layer, strips) if isinstance(layer, nn.ReLU) else _through(layer, strips)
            strips = _compared(strips, head, means)
        for _ in strips:
            pass
        return sum(torch.cat(means).mean().item() for means in row_means)


def _through(layer: Any, strips: Iterable[Tensor]) -> Iterator[Tensor]:
    """A convolution or a max-pooling of an image that comes in strips. It holds back the rows that it needs again."""
    convolves = isinstance(layer, nn.Conv2d)
    size, stride, pad = (value[0] if convolves else value for value in (layer.kernel_size, layer.stride, layer.padding))
    held = None
    for strip in itertools.chain(strips, [None]):
        if held is None:
            held = F.pad(strip, (0, 0, pad, 0))  # type: ignore[arg-type]
        else:
            held = F.pad(held, (0, 0, 0, pad)) if strip is None else torch.cat([held, strip], dim=2)
        if (rows := (held.shape[2] - size) // stride + 1) > 0:
            held = held.contiguous(memory_format=torch.channels_last)
            result = F.conv2d(held, layer.weight, layer.bias, stride, (0, pad)) if convolves else layer(held)
            held = held[:, :, rows * stride :].clone()
            yield result


def _compared(strips: Iterable[Tensor], head: nn.Module, means: list[Tensor]) -> Iterator[Tensor]:
    """Passes both images' features on, and notes the mean distance in each of their rows."""
    for strip in strips:
        x, y = (strip / (torch.linalg.vector_norm(strip, dim=1, keepdim=True) + 1e-10)).split(1)
        means.append(head(x.sub_(y).square_())[0, 0].cpu().double().mean(1))
        del x, y
        yield strip
