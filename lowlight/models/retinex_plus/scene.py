"""How Retinex+ looks at a whole image: its thumbnail, which parts of that show the scene, and the scene's features."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lowlight.hardware.devices import to_device
from lowlight.models.retinex_plus.lighting import log_light
from lowlight.photos.pixels import thumbnail

_BINS = 16  # of the histogram of the light
_WIDTHS = (24, 48, 64)
FEATURES = sum(_WIDTHS) + _BINS + 1
# Spans across and down the scene. One that runs backwards is mirrored.
_WHOLE = [((0.0, 1.0), (0.0, 1.0))]
_SPANS = ((0.0, 0.85), (0.15, 1.0))
_WINDOWS = [*_WHOLE, *((across, down) for across in _SPANS for down in _SPANS)]
_WINDOWS += [(across[::-1], down) for across, down in _WINDOWS]


def cells_of(overview: Tensor) -> Tensor:
    """(n, c, 32, 32): all that the reader sees of an image."""
    return F.avg_pool2d(thumbnail(overview), 2)


class Windows(NamedTuple):
    """Each image's windows, one after the other, stretched to the size of a thumbnail."""

    cells: Tensor
    weights: Tensor  # how much of each cell shows the scene, scaled to a mean of 1

    def mean(self, values: Tensor) -> Tensor:
        """Over the scene, for a map of any size that divides the thumbnail's."""
        return (values * F.avg_pool2d(self.weights, self.weights.shape[-1] // values.shape[-1])).mean((2, 3))


class SceneReader(nn.Module):
    """`dropout` is the share of its features that training hides. It curbs learning exposures by heart."""

    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.finder = nn.Sequential(nn.Conv2d(4, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 1, 3, padding=1))
        self.steps = nn.ModuleList(
            nn.Conv2d(inputs, outputs, 4, 2, 1) for inputs, outputs in zip((6, *_WIDTHS), _WIDTHS, strict=False)
        )
        self.dropout = nn.Dropout(dropout)

    def find(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        """The log odds that each cell shows the scene, and not a border, a caption or a lamp; and its weight."""
        light = cells.amax(1, keepdim=True)
        z, y = log_light(light), _heights(light)
        rim = torch.maximum(y.abs(), y.mT.abs()) ** 4
        odds = 3 + 4 * self.finder(torch.cat([z / 2 + 1, (z - z.mean((2, 3), keepdim=True)) / 2, light, rim], dim=1))
        return odds, (odds / 4 + 0.5).clamp(0, 1) + 1e-4

    def windows(self, cells: Tensor, weights: Tensor) -> Windows:
        """The whole scene in training, and ten windows of it otherwise. Their mean guess hardly moves with a crop."""
        spans = to_device(torch.tensor(_WHOLE if self.training else _WINDOWS, dtype=cells.dtype), cells.device)
        down = _resampling(weights.detach().amax(3), spans[:, 1])
        across = _resampling(weights.detach().amax(2), spans[:, 0])
        views = down[:, :, None] @ torch.cat([cells * weights, weights], dim=1)[:, None] @ across[:, :, None].mT
        sums, weights = views.flatten(0, 1).split([3, 1], dim=1)
        return Windows(sums / weights, weights / weights.mean((2, 3), keepdim=True))

    def describe(self, windows: Windows, *heads: nn.Module) -> list[Tensor]:
        """The log of each window's typical light, and then what each head makes of its `FEATURES`."""
        cells, mean = windows.cells, windows.mean
        z, shown = log_light(cells.amax(1, keepdim=True)), windows.weights.clamp(max=1)
        level = 2 * mean((z / 2).exp()).log()
        colours = (2 * (log_light(cells) - log_light(cells.mean(1, keepdim=True)))).tanh()
        x = torch.cat([shown * torch.cat([z - level[..., None, None], colours, _heights(z)], dim=1), shown], dim=1)
        pooled = []
        for step in self.steps:
            x = F.silu(step(x))
            pooled.append(mean(x))
        bins = torch.linspace(0, 1, _BINS, device=z.device, dtype=z.dtype).view(-1, 1, 1)
        histogram = mean(F.relu(1 - ((z / 2).exp() - bins).abs() * (_BINS - 1)))
        features, tones = torch.cat(pooled, dim=1), [level / 4 + 0.5, (histogram + 1e-3).sqrt()]
        return [level, *(head(torch.cat([self.dropout(features), *tones], dim=1)) for head in heads)]

    def agreed(self, guesses: Tensor) -> Tensor:
        """(n, k, 1, 1): the mean of each image's windows."""
        return guesses.unflatten(0, (-1, len(_WHOLE if self.training else _WINDOWS))).mean(1)[..., None, None]


def _heights(like: Tensor) -> Tensor:
    return torch.linspace(-1, 1, like.shape[2], device=like.device, dtype=like.dtype)[:, None].expand(like.shape)


def _resampling(widths: Tensor, spans: Tensor) -> Tensor:
    """(n, spans, cells, cells): matrices that stretch each span over all the cells.

    The rows or columns have (n, 1, cells) `widths`, so a border of no width drops out.
    """
    ends = (widths.cumsum(2) / widths.sum(2, keepdim=True))[:, :, None]
    starts = F.pad(ends[..., :-1], (1, 0))
    steps = torch.linspace(0, 1, widths.shape[2] + 1, device=widths.device, dtype=widths.dtype)
    edges = (spans[:, :1] + (spans[:, 1:] - spans[:, :1]) * steps)[..., None]
    shares = edges.maximum(starts).minimum(ends).diff(dim=2)
    return shares / shares.sum(3, keepdim=True)
