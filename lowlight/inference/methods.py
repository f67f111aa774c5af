"""Networks and classical methods behind one interface."""

import math
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lowlight.configs import METHODS
from lowlight.errors import LowlightError
from lowlight.hardware.devices import choose_device
from lowlight.inference.memory import in_one_piece
from lowlight.models import Network, load_model
from lowlight.models.contract import with_maps
from lowlight.models.outputs import OutputKey
from lowlight.models.retinex import Survey
from lowlight.models.weights import find_weights


class Method(Protocol):
    """Images are (1, 3, h, w) in [0, 1]."""

    @property
    def grid(self) -> tuple[int, int] | None:
        """How far it sees, and what a tile's corner must be a multiple of. None if it must not be tiled."""

    def survey(self, overview: Tensor) -> Survey | None:
        """What the method must know about the whole image, from a copy that may be reduced. Maps have its size."""

    def __call__(self, image: Tensor, survey: Survey | None = None) -> Mapping[str, Tensor]:
        """A tile's "enhanced", and any other `Layers`, given its part of the survey, which broadcasts to its size."""


@dataclass(frozen=True)
class Learned:
    network: Network

    @property
    def grid(self) -> tuple[int, int] | None:
        return None if self.network.reach is None else (self.network.reach, math.lcm(16, self.network.multiple))

    def survey(self, overview: Tensor) -> Survey | None:
        with self.network.in_mode(training=False):
            survey = self.network.survey(overview)
        return with_maps(survey, lambda part: F.interpolate(part, overview.shape[2:], mode="bilinear"))

    def __call__(self, image: Tensor, survey: Survey | None = None) -> Mapping[str, Tensor]:
        network = self.network
        image = image.to(network.device)
        with network.in_mode(training=False):
            return (
                network.layers(image, survey)._asdict() if network.has_layers else {"enhanced": network(image, survey)}
            )


def device_of(method: Method | None) -> torch.device:
    """The hardware that does its work. Classical methods run on the CPU."""
    return method.network.device if isinstance(method, Learned) else torch.device("cpu")


def guard_memory(method: Method, height: int, width: int) -> AbstractContextManager[None]:
    if isinstance(method, Learned) and method.grid is None:
        return in_one_piece(method.network, height, width)
    return nullcontext()


def load_network(
    weights: str | Path | None,
    model: str | nn.Module | None,
    precision: str,
    device: str,
    output_key: OutputKey | None,
) -> Network:
    """A module needs no `weights`, and under the device "auto" it stays where it is."""
    if isinstance(model, str) and weights is None:
        raise LowlightError("--model needs --weights")
    if not isinstance(model, str | nn.Module | None):
        raise LowlightError(f"model must be a torch.nn.Module or the name of its class, not {model!r}")
    loaded: Any = model if model is not None and weights is None else load_model(find_weights(weights), model)
    if loaded is not model or device != "auto":
        loaded.to(choose_device(device))
    return Network(loaded, precision, output_key)


def load_method(
    weights: str | Path | None,
    name: str | None,
    precision: str,
    model: str | nn.Module | None = None,
    device: str = "auto",
    output_key: OutputKey | None = None,
) -> Method:
    if name is None:
        return Learned(load_network(weights, model, precision, device, output_key))
    if model is not None or output_key is not None:
        raise LowlightError("--model and --output-key are for --weights, and not for a method")
    if device not in ("auto", "cpu"):
        raise LowlightError(f"device must be cpu for a classical method, not {device!r}")
    if weights is not None:
        raise LowlightError("give weights or a method, not both")
    if name not in METHODS:
        raise LowlightError(f"method must be one of {', '.join(METHODS)}, not {name!r}")
    from hydra.utils import instantiate  # slow to import, and a network does without
    from omegaconf import OmegaConf

    return instantiate(OmegaConf.load(METHODS[name]))
