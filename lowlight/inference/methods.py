"""Networks and classical methods behind one interface."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import torch
from hydra.utils import instantiate
from omegaconf import OmegaConf
from torch import Tensor

from lowlight.configs import METHODS
from lowlight.errors import LowlightError
from lowlight.hardware import uses_bfloat16
from lowlight.models import Layers, RetinexModel, load_model

_SHIPPED = {path.stem: path for path in (Path(__file__).parents[1] / "weights").glob("*.safetensors")}


class Method(Protocol):
    """Images are (1, 3, h, w) in [0, 1]."""

    def survey(self, overview: Tensor) -> Tensor | None:
        """A map of what the method must know about the whole picture, from a copy that may be reduced."""

    def __call__(self, image: Tensor, survey: Tensor | None = None) -> Layers:
        """The layers of a tile, given its part of the survey, which broadcasts to its size."""


@dataclass(frozen=True)
class Network:
    model: RetinexModel

    def survey(self, overview: Tensor) -> Tensor | None:
        return self.model.survey(overview.to(self._device))

    def __call__(self, image: Tensor, survey: Tensor | None = None) -> Layers:
        was_training = self.model.training
        try:
            return self.model.eval()(image.to(self._device), survey)
        finally:
            self.model.train(was_training)

    @property
    def _device(self) -> torch.device:
        return next(self.model.parameters()).device


def find_weights(weights: str | Path | None) -> Path:
    """A file, or else the name of shipped weights."""
    if weights is None:
        return _SHIPPED["retinex_plus"]
    return Path(weights) if Path(weights).is_file() else _SHIPPED.get(str(weights), Path(weights))


def load_method(weights: str | Path | None, name: str | None, precision: str) -> Method:
    if name is None:
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        model = load_model(find_weights(weights)).to(device)
        model.mixed_precision = uses_bfloat16(precision, device)
        return Network(model)
    if weights is not None:
        raise LowlightError("give weights or a method, not both")
    if name not in METHODS:
        raise LowlightError(f"method must be one of {', '.join(METHODS)}, not {name!r}")
    return instantiate(OmegaConf.load(METHODS[name]))
