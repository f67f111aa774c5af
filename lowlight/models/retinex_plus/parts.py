"""Layers that all revisions of Retinex+ are built from. The convolutions have no biases, so black stays black."""

import math
from itertools import pairwise
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

FLOOR = 1e-3  # a quarter of a gray level


def zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, gain: float = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, size, stride, padding=(size - 1) // 2, bias=False)
    nn.init.normal_(layer.weight, std=gain / math.sqrt(inputs * size**2))
    return layer


def halvings(*widths: int) -> Any:
    return nn.ModuleList(conv(narrow, wide, 2, 2) for narrow, wide in pairwise(widths))


def doublings(*widths: int) -> Any:
    return nn.ModuleList(nn.ConvTranspose2d(wide, narrow, 2, 2, bias=False) for narrow, wide in pairwise(widths))


class GatedBlock(nn.Module):
    """Each feature passes as far as the others around it say that it is signal."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.filter = conv(channels, channels, gain=1.4)
        self.gate, self.mix = conv(channels, channels, 1), conv(channels, channels, 1, gain=0.3)

    def forward(self, x: Tensor) -> Tensor:
        features = self.filter(x)
        return x + self.mix(features * self.gate(features.relu()).mul_(4).sigmoid_())


def brightest(image: Tensor) -> Tensor:
    """The brightest channel, averaged over 3x3 pixels."""
    padded = F.pad(image.amax(1, keepdim=True), (1, 1, 1, 1), mode="replicate")
    rows = padded[:, :, :-2] + padded[:, :, 1:-1] + padded[:, :, 2:]
    return ((rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9).clamp(min=FLOOR)
