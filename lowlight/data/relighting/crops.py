"""Batches of real and relit samples."""

import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import torch
from torch import Tensor

from lowlight.config.checks import require
from lowlight.data.batch import Batch
from lowlight.data.crops import Symmetries
from lowlight.data.relighting import camera, clutter, light
from lowlight.data.relighting.light import log_uniform
from lowlight.data.relighting.views import CELLS, Points, Viewer
from lowlight.data.store import StoredPair
from lowlight.photos.pixels import THUMBNAIL_SIDE, raised

_KINDS = ("well_lit", "dimmed", "backlit", "night", "flat", "portrait")
_OTHER_EXPOSURE = 0.3  # of the real pairs, how many get a darker or brighter input
_BLANK = 0.08  # of the samples that need no light, how many show nothing at all
_WINDOW_OF_A_PAIR, _WINDOW_OF_A_PHOTO = 0.7, 0.45  # the least share of each side


@dataclass(frozen=True)
class Relighting:
    """Shares of the samples. The first six are made from a well-lit image, and the rest are the real pairs.

    well_lit: the input is the reference. A few are blank frames, in which there is nothing to bring out.
    dimmed: it is underexposed, by little or by much.
    backlit: a sky or the highlights keep their light, and the rest is in shadow.
    night: part of the scene is black and must stay so, and there may be lamps.
    flat: it is a little underexposed, with weak contrast and colour, as a camera's own rendering often is.
    portrait: a head and shoulders are in shadow, against a bright background.
    photos: of those six, how many start from `data.photos` and not from a reference.
    cluttered: of all, how many have a border, a letterbox, a caption or a lamp.
    compressed: of all, how many inputs are saved as a JPEG.
    deep_shadows: not a share but a level. A photo whose darkest third is darker than this is not taken as well lit.
    """

    well_lit: float = 0
    dimmed: float = 0
    backlit: float = 0
    night: float = 0
    flat: float = 0
    portrait: float = 0
    photos: float = 0
    cluttered: float = 0
    compressed: float = 0
    deep_shadows: float = 0

    def __post_init__(self) -> None:
        for name, share in asdict(self).items():
            require(0 <= share <= 1, name, share, "from 0 to 1")
        require(self.shares()[-1] > -1e-9, " + ".join(_KINDS), 1 - self.shares()[-1], "at most 1")

    def shares(self) -> list[float]:
        made = [getattr(self, kind) for kind in _KINDS]
        return [*made, 1 - sum(made)]


@dataclass(frozen=True)
class RelitCrops:
    """As in `Crops`, a sample is a function of (seed, step // hold, pair)."""

    pairs: Sequence[StoredPair]
    size: int
    seed: int
    hold: int
    relighting: Relighting
    photos: Sequence[StoredPair] = ()
    symmetries: Symmetries = field(default_factory=Symmetries)
    _kept: dict[StoredPair, Tensor] = field(default_factory=dict, init=False)

    def batch(self, indices: Sequence[int], step: int) -> Batch:
        samples = [self._sample(i, random.Random(f"relit/{self.seed}/{step // self.hold}/{i}")) for i in indices]
        return Batch(*(torch.stack(parts) for parts in zip(*samples, strict=True)))

    def _sample(self, index: int, rng: random.Random) -> tuple[Tensor, ...]:
        shares = self.relighting
        (kind,) = rng.choices([*_KINDS, "real"], shares.shares())
        is_photo = kind != "real" and rng.random() < shares.photos and bool(self.photos)
        source = rng.choice(self.photos) if is_photo else self.pairs[index]
        viewer = Viewer(self.size, self._kept, self.symmetries)
        view = viewer.view(source, _WINDOW_OF_A_PHOTO if is_photo else _WINDOW_OF_A_PAIR, rng)
        if kind == "real":
            low, high = view.colours
            if rng.random() < _OTHER_EXPOSURE:
                low = (low * log_uniform(rng, 0.6, 1.6)).minimum(low.maximum(high))
        else:
            picture = light.restyled(view.colours[-1], rng) if rng.random() < 0.7 else view.colours[-1]
            low, high = _relit(kind, picture, view.points, rng)
            if kind == "well_lit":
                high = light.with_open_shadows(high, shares.deep_shadows)

        scene = torch.ones(1, CELLS)
        if rng.random() < shares.cluttered or (kind == "night" and rng.random() < 0.6):
            colour, cover = (clutter.lamps if kind == "night" else clutter.draw)(view.points, rng)
            low, high, scene = torch.lerp(low, colour, cover), torch.lerp(high, colour, cover), 1 - cover[:, :CELLS]
        small_low, small_high, scene = (x[:, :CELLS].reshape(-1, *[THUMBNAIL_SIDE] * 2) for x in (low, high, scene))
        low, high = (x[:, CELLS:].reshape(3, self.size, self.size) for x in (low, high))
        if kind != "well_lit":
            low = camera.saved(low, rng.randint(70, 98) if rng.random() < shares.compressed else None)
        return low, high, small_low, view.places, small_high, scene


def _relit(kind: str, picture: Tensor, points: Points, rng: random.Random) -> tuple[Tensor, Tensor]:
    """An input and its reference."""
    high = light.wanted(picture)
    if kind == "well_lit":
        if rng.random() < _BLANK:
            high = picture = camera.blank(picture.shape[1], rng)
        elif light.level(picture) > 0.3 and rng.random() < 0.2:
            high = picture = light.with_sky(high, points, light.region(points, rng, True), rng.uniform(0.6, 1.1), rng)
        return picture, high
    if kind == "flat":
        return camera.flatten(high, rng), high
    if kind == "dimmed":
        lit = torch.sigmoid((high.amin(0) - 0.95) / 0.02) * rng.choice((0, rng.random()))
        dimming = log_uniform(rng, 0.03, 0.55)
    elif kind == "portrait":
        lit = 1 - light.figure(points, rng)
        high = torch.lerp(high * rng.uniform(0.65, 0.9), raised(high, log_uniform(rng, 1, 4)), lit)
        if rng.random() < 0.4:
            high = light.with_sky(high, points, lit, rng.uniform(0.5, 1.1), rng)
        dimming = log_uniform(rng, 0.2, 0.55)
    elif kind == "night":
        dark = light.region(points, rng, upper=rng.random() < 0.6)
        for _ in range(rng.choice((0, 1, 2))):
            dark = dark.maximum(light.region(points, rng, upper=False))
        high = light.with_sky(high, points, dark, log_uniform(rng, 0.008, 0.14), rng)
        lit = light.highlights(high, log_uniform(rng, 0.005, 0.15), 0.08) * rng.random()
        dimming = log_uniform(rng, 0.15, 0.6)
    else:
        if (choice := rng.random()) < 0.35:
            lit = light.highlights(high, rng.uniform(0.1, 0.5), rng.uniform(0.03, 0.08))
        else:
            lit = light.region(points, rng, upper=rng.random() < 0.65)
        if choice > 0.45:
            high = light.with_sky(high, points, lit, rng.uniform(0.5, 1.1), rng)
        lit, dimming = lit * min(1, rng.uniform(0.7, 1.6)), log_uniform(rng, 0.12, 0.5)
    return camera.photograph(high, dimming * max(light.level(high), 0.02), lit, rng), high
