"""Telling a model that has collapsed from one that works, or that has not learned yet."""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from lowlight.data.store import StoredPair
from lowlight.inference.methods import Learned
from lowlight.inference.tiles import enhance_pixels
from lowlight.models import Network
from lowlight.photos.photo import to_8_bits

_PICTURES, _SIDE = 4, 128
_FLAT, _CLEAR = 1, 16  # gray levels of contrast


class Health(Enum):
    SATURATED = auto()  # every output is black or white
    FLAT = auto()  # every output is one colour, as an untrained network's may be
    UNCLEAR = auto()
    WORKING = auto()


def _levels(pixels: np.ndarray) -> np.ndarray:
    """Each channel's dark and bright level, away from the border that zero padding draws."""
    return np.percentile(to_8_bits(pixels)[4:-4, 4:-4].reshape(-1, 3), (10, 90), axis=0)


def examine(network: Network, pairs: Sequence[StoredPair]) -> Health:
    """Looks at the middles of a few pictures whose references have contrast there."""
    levels = []
    for pair in pairs[:: max(1, len(pairs) // _PICTURES)][:_PICTURES]:
        top, left = max(0, (pair.height - _SIDE) // 2), max(0, (pair.width - _SIDE) // 2)
        crops = pair.read(top, min(_SIDE, pair.height))[:, :, left : left + _SIDE]
        if np.ptp(_levels(crops[-1]), axis=0).max() >= _CLEAR:
            levels.append(_levels(enhance_pixels(Learned(network), crops[0])))
    if not levels:
        return Health.UNCLEAR
    contrast = np.ptp(levels, axis=1).max()
    if contrast <= _FLAT:
        return Health.SATURATED if np.isin(levels, (0, 255)).all() else Health.FLAT
    return Health.WORKING if contrast >= _CLEAR else Health.UNCLEAR
