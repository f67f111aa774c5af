"""One steady exposure for the frames of a shot.

A method's reading of a frame is that part of its survey which is no map. A method that has none needs no smoothing.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from lowlight.inference.methods import Method
from lowlight.inference.picture import Picture
from lowlight.models.retinex import Survey

SPREAD = 48  # frames: the standard deviation of the Gaussian that smooths the readings
# A cut changes the log light of an 8x8 thumbnail by at least this much, and by so many times what its neighbours do.
_LEAST_CUT, _CUT_RATIO, _NEIGHBOURS = 0.2, 3.0, 4


def _parts(survey: Survey | None) -> list[Tensor]:
    return [] if survey is None else list(survey) if isinstance(survey, tuple) else [survey]


def _is_reading(part: Tensor) -> bool:
    return part.shape[2:].numel() == 1


@torch.no_grad()
def read(method: Method, picture: Picture) -> Tensor:
    """The image's reading as a vector, which may be empty."""
    visible = picture.visible_part()
    parts = _parts(method.survey(picture.overview()[0] if visible is None else visible))
    return torch.cat([torch.empty(0), *(part.flatten().cpu() for part in parts if _is_reading(part))])


def with_reading(method: Method, picture: Picture, reading: Tensor | None) -> Survey | None:
    """The image's survey, with that reading or else with that of its visible part."""
    survey = method.survey(picture.overview()[0])
    sizes = [part.numel() for part in _parts(survey) if _is_reading(part)]
    if not sizes or (reading is None and picture.visible_part() is None):
        return survey
    pieces = iter((read(method, picture) if reading is None else reading).split(sizes))
    parts = [next(pieces).to(part).view_as(part) if _is_reading(part) else part for part in _parts(survey)]
    return tuple(parts) if isinstance(survey, tuple) else parts[0]


class Readings:
    """Those of a sequence's frames, which are added in their order. No frame is kept."""

    def __init__(self, method: Method) -> None:
        self._method = method
        self._readings: list[np.ndarray] = []
        self._changes: list[float] = []
        self._light: Tensor | None = None

    def add(self, frame: Picture) -> None:
        self._readings.append(read(self._method, frame).numpy())
        light = (F.adaptive_avg_pool2d(frame.overview()[0], 8) + 0.01).log()
        self._changes.append(0.0 if self._light is None else (light - self._light).abs().mean().item())
        self._light = light

    def steady(self) -> list[Tensor]:
        """A reading for each frame, smoothed forwards and backwards within its shot."""
        from scipy.ndimage import gaussian_filter1d

        shots = np.split(np.stack(self._readings), find_cuts(self._changes)) if self._readings else []
        return [torch.from_numpy(row) for shot in shots for row in gaussian_filter1d(shot, SPREAD, axis=0)]


def find_cuts(changes: list[float]) -> list[int]:
    """The frames that start a new shot, from how much each differs from the one before. A lamp going on starts one."""
    cuts = []
    for index, change in enumerate(changes):
        around = changes[max(1, index - _NEIGHBOURS) : index] + changes[index + 1 : index + 1 + _NEIGHBOURS]
        if change > max(_LEAST_CUT, _CUT_RATIO * np.median(around or [0])):
            cuts.append(index)
    return cuts
