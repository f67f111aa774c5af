"""Telling a model that has collapsed from one that works."""

from collections.abc import Sequence

import numpy as np

from lowlight.data.store import StoredPair
from lowlight.inference.methods import Network
from lowlight.inference.tiles import enhance_pixels
from lowlight.models import RetinexModel

_PICTURES, _SIDE = 4, 128


def _is_blank(pixels: np.ndarray) -> bool:
    """Black, or one colour but for the border that zero padding draws."""
    inner = pixels[4:-4, 4:-4].reshape(-1, 3)
    darkest, brightest = np.percentile(inner, (10, 90), axis=0)
    return bool((brightest - darkest).max() <= 1)


def outputs_are_blank(model: RetinexModel, pairs: Sequence[StoredPair]) -> bool:
    """Whether the middles of a few pictures all come out blank, although their references are not."""
    verdicts = []
    for pair in pairs[:: max(1, len(pairs) // _PICTURES)][:_PICTURES]:
        top, left = max(0, (pair.height - _SIDE) // 2), max(0, (pair.width - _SIDE) // 2)
        low, high = pair.read(top, min(_SIDE, pair.height))[:, :, left : left + _SIDE]
        if not _is_blank(high):
            verdicts.append(_is_blank(enhance_pixels(Network(model), low)))
    return bool(verdicts) and all(verdicts)
