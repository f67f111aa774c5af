"""Retinex+'s denoisers: a relit image -> its correction, from 1/2, 1/4 and 1/8 of its size.

They have no biases, so black stays black. Checkpoints hold optimizer state by position, so layers keep their order.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lowlight.compat.retinex_plus.meter import Exposure
from lowlight.models.retinex_plus.parts import GatedBlock, conv, doublings, halvings, zeroed


class _UNet(nn.Module):
    first: nn.Conv2d
    last: nn.Conv2d
    scales: nn.Linear

    def __init__(self, scaled: list[int]) -> None:
        """`scaled` has the widths of the features that the exposure scales."""
        super().__init__()
        self._scaled = scaled

    def forward(self, relit: Tensor, exposure: Exposure) -> Tensor:
        height, width = relit.shape[2:]
        # Whole 8x8 cells keep every halving exact, so what a pixel gets does not depend on the size of the image.
        x = F.pad(relit, (0, -width % 8, 0, -height % 8), mode="replicate")
        x = self.first(torch.cat([x, x * (1 - x)], dim=1).contiguous(memory_format=torch.channels_last))
        noisiness = torch.cat([exposure.gain / 2, exposure.darkness], dim=1).flatten(1).detach()
        scales = (1 + self.scales(noisiness))[..., None, None].split(self._scaled, dim=1)
        return F.pixel_shuffle(self.last(self._body(x, scales)), 2)[..., :height, :width]

    def _body(self, x: Tensor, scales: tuple[Tensor, ...]) -> Tensor:
        raise NotImplementedError


class GatedUNet(_UNet):
    def __init__(self, channels: int) -> None:
        half, quarter, eighth = channels, 3 * channels // 2, 2 * channels
        super().__init__([half, quarter, quarter, half])
        self.first, self.last = conv(6, half, 4, 2, gain=2), conv(half, 12, gain=0.02)
        self.down, self.up = halvings(half, quarter, eighth), doublings(half, quarter, eighth)
        self.scales = zeroed(nn.Linear(2, sum(self._scaled)))
        self.encode_half, self.decode_half = GatedBlock(half), GatedBlock(half)
        self.encode_quarter = nn.Sequential(GatedBlock(quarter), GatedBlock(quarter))
        self.decode_quarter = GatedBlock(quarter)
        self.middle = nn.Sequential(GatedBlock(eighth), GatedBlock(eighth))

    def _body(self, x: Tensor, scales: tuple[Tensor, ...]) -> Tensor:
        half = self.encode_half(x * scales[0])
        quarter = self.encode_quarter(self.down[0](half) * scales[1])
        x = quarter + self.up[1](self.middle(self.down[1](quarter)))
        x = half + self.up[0](self.decode_quarter(x) * scales[2])
        return self.decode_half(x) * scales[3]


def _plain_block(channels: int) -> nn.Sequential:
    return nn.Sequential(conv(channels, channels, gain=1.4), nn.ReLU(True), conv(channels, channels, gain=0.3))


class PlainUNet(_UNet):
    """That of the weights and checkpoints of revision 1."""

    def __init__(self, channels: int) -> None:
        half, quarter, eighth = channels, 2 * channels, 3 * channels
        super().__init__([half, quarter])
        self.first = conv(6, half, 4, 2, gain=2)
        self.encode_half, self.decode_half = conv(half, half), conv(half, half)
        self.down = halvings(half, quarter, eighth)
        self.encode_quarter, self.decode_quarter = _plain_block(quarter), conv(quarter, quarter)
        self.middle, self.up = _plain_block(eighth), doublings(half, quarter, eighth)
        self.last, self.scales = conv(half, 12, gain=0.02), zeroed(nn.Linear(2, sum(self._scaled)))

    def _body(self, x: Tensor, scales: tuple[Tensor, ...]) -> Tensor:
        half = x + self.encode_half(x).relu_()
        x = self.down[0](half)
        quarter = x + self.encode_quarter(x)
        x = self.down[1](quarter)
        x = quarter + self.up[1](x + self.middle(x))
        x = half + self.up[0]((x + self.decode_quarter(x).relu_()) * scales[1])
        return (x + self.decode_half(x).relu_()) * scales[0]
