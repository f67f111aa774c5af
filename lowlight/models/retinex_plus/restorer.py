"""Retinex+'s restorer: a U-Net that takes the noise out of a relit image, from half its size and less."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lowlight.models.kernels.padding import to_multiple
from lowlight.models.retinex_plus.lighting import CODE, Reading
from lowlight.models.retinex_plus.parts import FLOOR, GatedBlock, conv, doublings, halvings, zeroed


class Restorer(nn.Module):
    """`blocks` has the number of blocks at 1/2, 1/4 and so on of the size. The reading scales their features."""

    def __init__(self, channels: int, blocks: list[int]) -> None:
        super().__init__()
        self._widths = [channels * 2**depth for depth in range(len(blocks))]
        self._cell = 2 ** len(blocks)
        before = [count // 2 for count in blocks[:-1]] + blocks[-1:]
        after = [count - count // 2 for count in blocks[:-1]]

        # From the output back to the input, in pixels of each depth. Each 3x3 convolution sees one further.
        seen = 1
        for count in after:
            seen = (seen + count + 1) // 2
        for count in reversed(before):
            seen = 2 * (seen + count)
        self.reach = seen + 2

        def chains(counts: list[int]) -> nn.ModuleList:
            sizes = zip(self._widths, counts, strict=False)
            return nn.ModuleList(nn.Sequential(*(GatedBlock(width) for _ in range(count))) for width, count in sizes)

        self.first, self.last = conv(4, channels, 4, 2, gain=2), conv(channels, 12, gain=0.02)
        self.down, self.up = halvings(*self._widths), doublings(*self._widths)
        self.encode, self.decode = chains(before), chains(after)
        self.scales = nn.Sequential(nn.Linear(CODE + 2, 48), nn.SiLU(), zeroed(nn.Linear(48, 2 * sum(self._widths))))

    def forward(self, relit: Tensor, illumination: Tensor, log_gain: Tensor, reading: Reading) -> Tensor:
        """What to add to the relit image."""
        height, width = relit.shape[2:]
        noisiness = (illumination - FLOOR) / (illumination + 0.01) * log_gain / 5
        # Whole cells keep every halving exact, so what a pixel gets does not depend on the size of the image.
        x = to_multiple(torch.cat([relit, noisiness], dim=1), self._cell)
        x = self.first(x.contiguous(memory_format=torch.channels_last))

        about = torch.cat([reading.code, reading.lift - 2, reading.level / 2 + 1], dim=1).flatten(1)
        scales = (1 + self.scales(about).tanh())[..., None, None].split(2 * self._widths, dim=1)
        skips = []
        for depth, encode in enumerate(self.encode):
            x = encode((self.down[depth - 1](x) if depth else x) * scales[depth])
            skips.append(x)
        for depth in reversed(range(len(self.decode))):
            x = self.decode[depth](skips[depth] + self.up[depth](x * scales[len(skips) + depth + 1]))
        return F.pixel_shuffle(self.last(x * scales[len(skips)]).contiguous(), 2)[..., :height, :width]
