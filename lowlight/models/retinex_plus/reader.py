"""Retinex+'s reader: from a thumbnail of the whole image to how it should be lit."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lowlight.hardware.devices import to_device
from lowlight.models.retinex_plus.lighting import CODE, SEGMENTS, Reading, log_light
from lowlight.models.retinex_plus.parts import zeroed
from lowlight.photos.pixels import thumbnail

_BINS = 16  # of the histogram of the light
_SURE = 1.5  # the log odds from which it gives light: spoiling a good photo is worse than leaving a dim one
_WIDTHS = (24, 48, 64)
# Spans across and down the scene. One that runs backwards is mirrored.
_WHOLE = [((0.0, 1.0), (0.0, 1.0))]
_SPANS = ((0.0, 0.85), (0.15, 1.0))
_WINDOWS = [*_WHOLE, *((across, down) for across in _SPANS for down in _SPANS)]
_WINDOWS += [(across[::-1], down) for across, down in _WINDOWS]


def cells_of(overview: Tensor) -> Tensor:
    """(n, c, 32, 32): all that the reader sees of an image."""
    return F.avg_pool2d(thumbnail(overview), 2)


class Judgement(NamedTuple):
    """A reading, with the three guesses behind its lift."""

    reading: Reading
    scene: Tensor  # for each cell, the log odds that it shows the scene, and not a border, a caption or a lamp
    need: Tensor  # the log odds that the image needs light at all
    lift: Tensor  # how much, if it does


class Reader(nn.Module):
    """`dropout` is the share of its features that training hides. It curbs learning exposures by heart."""

    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.finder = nn.Sequential(nn.Conv2d(4, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 1, 3, padding=1))
        self.steps = nn.ModuleList(
            nn.Conv2d(inputs, outputs, 4, 2, 1) for inputs, outputs in zip((6, *_WIDTHS), _WIDTHS, strict=False)
        )
        self.dropout, features = nn.Dropout(dropout), sum(_WIDTHS) + _BINS + 1
        self.aim = nn.Sequential(nn.Linear(features, 96), nn.SiLU(), zeroed(nn.Linear(96, 1)))
        self.code = nn.Sequential(nn.Linear(features, 96), nn.SiLU(), nn.Linear(96, CODE))
        self.look = zeroed(nn.Linear(CODE, 1 + SEGMENTS + 1 + 9))

    def forward(self, cells: Tensor) -> Judgement:
        """Outside training it reads ten windows of the scene, and takes their mean. That steadies it against crops."""
        light = cells.amax(1, keepdim=True)
        z, y = log_light(light), _heights(light)
        rim = torch.maximum(y.abs(), y.mT.abs()) ** 4
        scene = 3 + 4 * self.finder(torch.cat([z / 2 + 1, (z - z.mean((2, 3), keepdim=True)) / 2, light, rim], dim=1))
        weights = (scene / 4 + 0.5).clamp(0, 1) + 1e-4
        windows = to_device(torch.tensor(_WHOLE if self.training else _WINDOWS, dtype=cells.dtype), cells.device)
        down = _resampling(weights.detach().amax(3), windows[:, 1])
        across = _resampling(weights.detach().amax(2), windows[:, 0])
        views = down[:, :, None] @ torch.cat([cells * weights, weights], dim=1)[:, None] @ across[:, :, None].mT
        sums, weights = views.flatten(0, 1).split([3, 1], dim=1)
        guesses = self._read(sums / weights, weights).unflatten(0, (-1, len(windows))).mean(1)[..., None, None]
        level, lift, need, curve, detail, colour, code = guesses.split([1, 1, 1, SEGMENTS, 1, 9, CODE], dim=1)
        need, lift = 4 * (need - level - 1.2), lift - level - 0.4  # untrained, it is half sure at a level of 0.3
        granted = (need - _SURE).clamp(0, 1) * lift.clamp(0, 7)
        return Judgement(Reading(level, granted, curve / 2, detail / 2, colour / 4, code), scene, need, lift)

    def _read(self, cells: Tensor, weights: Tensor) -> Tensor:
        weights = weights / weights.mean((2, 3), keepdim=True)

        def mean(values: Tensor) -> Tensor:
            return (values * F.avg_pool2d(weights, weights.shape[-1] // values.shape[-1])).mean((2, 3))

        z, shown = log_light(cells.amax(1, keepdim=True)), weights.clamp(max=1)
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
        lift, code = (head(torch.cat([self.dropout(features), *tones], dim=1)) for head in (self.aim, self.code))
        code = code.tanh()
        return torch.cat([level, lift, self.look(code), code], dim=1)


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
