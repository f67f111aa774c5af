"""3x3 convolution and ReLU by Winograd's F(4x4, 3x3), which needs a quarter of the multiplications (Lavin and Gray).

On a CPU in float32 the direct convolution already runs at the machine's peak rate, so only less arithmetic is faster.
A 4x4 tile of output is A' [(G w G') * (B' d B)] A for the 6x6 tile d of input around it, and summing that product over
channels is one matrix product for each of the 36 positions. Images are handled in bands that stay in the cache.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

_BAND_PIXELS = 96 * 96
_POINTS = (0.0, 1.0, -1.0, 0.5, -2.0)  # and infinity; these round better than the usual 0, +-1, +-2


@cache
def _transforms(dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    """A (6x4), G x G (36x9) and B' (6x6): polynomials are evaluated at the points, and interpolated from them."""

    def evaluation(terms: int) -> Tensor:
        rows = [[point**power for power in range(terms)] for point in _POINTS]
        return torch.tensor([*rows, [0.0] * (terms - 1) + [1.0]], dtype=torch.float64)

    with torch.inference_mode(False):
        a, g, b = evaluation(4), evaluation(3), torch.linalg.inv(evaluation(6)).T
        return a.to(dtype), torch.kron(g, g).to(dtype), b.contiguous().to(dtype)


class _Workspace:
    """Two buffers that take turns as input and output. Fresh ones would miss the cache and scatter the heap."""

    def __init__(self, like: Tensor) -> None:
        self._buffers = [like.new_empty(0), like.new_empty(0)]

    def _next(self, *shape: int) -> Tensor:
        self._buffers.reverse()
        return self._buffers[0].resize_(math.prod(shape)).view(shape)

    def both_axes(self, matrix: Tensor, tiles: Tensor) -> Tensor:
        """M t M' for tiles laid out as (row, column, ..., channel). Returns (position, tile, channel)."""
        outer, inner = matrix.shape
        if not tiles.is_contiguous():
            tiles = self._next(*tiles.shape).copy_(tiles)
        rows = torch.mm(matrix, tiles.view(inner, -1), out=self._next(outer, tiles.numel() // inner))
        both = self.product(matrix.expand(outer, -1, -1), rows.view(outer, inner, -1))
        return both.view(outer**2, -1, tiles.shape[-1])

    def product(self, left: Tensor, right: Tensor) -> Tensor:
        return torch.bmm(left, right, out=self._next(*left.shape[:2], right.shape[2]))


def _tiles(images: Tensor, size: int) -> Tensor:
    """A view of (n, h, w, c) images as (row, column, n, tile row, tile column, c), with a tile every 4 pixels."""
    return images.unfold(1, size, 4).unfold(2, size, 4).permute(4, 5, 0, 1, 2, 3)


def _bands(images: Tensor) -> Iterator[tuple[tuple[slice, slice], Tensor]]:
    """Each band's place in the (n, h, w, c) images, and the band with a border of one pixel."""
    count, height, width, channels = images.shape
    rows = min(height, max(4, _BAND_PIXELS // width // 4 * 4))
    together = min(count, max(1, _BAND_PIXELS // (height * width)))
    bordered = images.new_zeros(together, rows + 2, width + 2, channels)
    for first in range(0, count, together):
        for top in range(0, height, rows):
            bottom = min(top + rows, height)
            source = images[first : first + together, max(top - 1, 0) : bottom + 1]
            band = bordered[: len(source), : bottom - top + 2]
            band[:, 0] = band[:, -1] = 0
            start = 1 if top == 0 else 0
            band[:, start : start + source.shape[1], 1:-1] = source
            yield (slice(first, first + together), slice(top, bottom)), band


def _kernel_spectrum(weight: Tensor) -> Tensor:
    """G w G' as (position, in, out)."""
    _, g, _ = _transforms(weight.dtype)
    return (g @ weight.permute(2, 3, 1, 0).reshape(9, -1)).view(36, weight.shape[1], weight.shape[0])


class _ConvReLU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        a, _, b = _transforms(x.dtype)
        kernel = _kernel_spectrum(weight)
        shape = (x.shape[0], weight.shape[0], *x.shape[2:])
        y = torch.empty(shape, dtype=x.dtype, memory_format=torch.channels_last)
        work = _Workspace(x)
        for place, band in _bands(x.permute(0, 2, 3, 1)):
            target = _tiles(y.permute(0, 2, 3, 1)[place], 4)
            product = work.product(work.both_axes(b, _tiles(band, 6)), kernel)
            product[7] += bias  # the position of the points (1, 1), which reaches every output with weight 1
            torch.clamp_min(work.both_axes(a.T, product).view(target.shape), 0, out=target)
        ctx.save_for_backward(x, weight, y)
        return y

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # The input's gradient is a convolution with the flipped kernel. The kernel's shares its transformed tiles.
        x, weight, y = ctx.saved_tensors
        a, g, b = _transforms(x.dtype)
        grad = torch.ops.aten.threshold_backward(grad, y, 0)
        kernel = _kernel_spectrum(weight.flip(2, 3).transpose(0, 1))
        grad_x, grad_kernel = torch.empty_like(x, memory_format=torch.channels_last), torch.zeros_like(kernel)
        work, input_work = _Workspace(x), _Workspace(x)
        for place, band in _bands(grad.permute(0, 2, 3, 1)):
            source, target = (_tiles(images.permute(0, 2, 3, 1)[place], 4) for images in (x, grad_x))
            spectrum = work.both_axes(b, _tiles(band, 6))
            grad_kernel.baddbmm_(spectrum.mT, input_work.both_axes(a, source))
            target.copy_(work.both_axes(a.T, work.product(spectrum, kernel)).view(target.shape))
        grad_weight = (g.T @ grad_kernel.view(36, -1)).view(3, 3, *weight.shape[:2]).permute(2, 3, 0, 1).flip(2, 3)
        return grad_x, grad_weight, grad.sum((0, 2, 3))


def conv_relu(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """relu(conv2d(x, weight, bias, padding=1)) for a 3x3 kernel and (n, c, h, w) input on the CPU."""
    height, width = x.shape[2:]
    if height % 4 or width % 4:
        return _ConvReLU.apply(F.pad(x, (0, -width % 4, 0, -height % 4)), weight, bias)[..., :height, :width]
    return _ConvReLU.apply(x, weight, bias)
