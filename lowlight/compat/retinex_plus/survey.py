"""What a light meter would read from a whole image. Nothing here is learned."""

import torch
import torch.nn.functional as F
from torch import Tensor

from lowlight.photos.pixels import thumbnail

READINGS, TEXTURE_READINGS = 53, 8  # the latter come last


def _share_above(values: Tensor, low: float, high: float, count: int, width: float) -> Tensor:
    """A smooth cumulative histogram of each image's values, less that of a typical image."""
    levels = torch.linspace(low, high, count, device=values.device)
    typical = torch.sigmoid(-2 * levels)
    return torch.sigmoid((values.flatten(1)[..., None] - levels) / width).mean(1) - typical


def _log(ratio: Tensor) -> Tensor:
    return (ratio + 0.03).log()


def _texture(stops: Tensor) -> Tensor:
    """How much of the scene is busy, less what is typical. People expose plain walls brighter than crowded halls."""
    down, across = stops.diff(dim=2), stops.diff(dim=3)
    edges, corners = (down[..., 1:].abs() + across[..., 1:, :].abs()) / 2, down.diff(dim=3).abs()
    sizes = (F.avg_pool2d(torch.cat([edges, corners], dim=1), 2) + 1e-3).log().flatten(2)
    shares = torch.sigmoid((sizes[..., None] - stops.new_tensor([-4, -3, -2, -1])) / 0.4).mean(2)
    return 2 * (shares.flatten(1) - stops.new_tensor([0.8, 0.55, 0.2, 0.03, 0.75, 0.4, 0.12, 0.02]))


def survey(image: Tensor) -> Tensor:
    """(n, 2 + READINGS, 1, 1): the mean level, the contrast, and readings that do not change with the exposure."""
    fine = thumbnail(image)
    small = F.avg_pool2d(fine, 2)
    level, contrast = small.mean((1, 2, 3))[:, None], small.mean(1).flatten(1).std(1, keepdim=True)
    relative = small / (level[..., None, None] + 1e-5)
    gray = relative.mean(1)
    stops = _log(gray)
    chroma = _log(relative) - stops[:, None]

    y = torch.linspace(-1, 1, gray.shape[1], device=image.device)[:, None].expand(gray.shape[1:])
    x = y.T
    spots = [(-(x**2 + (y - centre) ** 2) / size).exp() for centre, size in ((0, 0.1), (0, 0.5), (-1, 0.5), (1, 0.5))]
    zones = torch.stack([*spots, x**2, y**2]).flatten(1)
    zones = (zones / zones.sum(1, keepdim=True)).T
    edges = torch.cat([stops.diff(dim=1).flatten(1), stops.diff(dim=2).flatten(1)], dim=1).abs()

    colours = [_log(relative.mean((2, 3))), chroma.mean((2, 3)), chroma.abs().mean((1, 2, 3))[:, None] * 2 - 0.3]

    readings = [
        *(2 * _share_above(_log(channel), -2, 1.5, 8, 0.2) for channel in (gray, relative.amax(1), relative.amin(1))),
        (stops - stops.mean((1, 2), keepdim=True)).flatten(1) @ zones,
        _log(gray.flatten(1) @ zones),
        (3 * torch.cat(colours, dim=1)).tanh() / 3,  # street lamps are far outside the colours of any training set
        edges.mean(1, keepdim=True) * 2 - 0.4,
        stops.mean((1, 2))[:, None] + 0.2,
        _texture(_log(fine.mean(1, keepdim=True) / (level[..., None, None] + 1e-5))),
    ]
    return torch.cat([level, contrast, *readings], dim=1)[..., None, None]
