"""What makes a method on NumPy arrays look like a network."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor

from lowlight.models import Layers


class Classical(ABC):
    """Subclasses work on (c, h, w) arrays in [0, 1]: `estimate` on the whole image, `relight` on any tile of it."""

    grid = (48, 24)  # how far they see; and tiles keep to the lattice of LR3M's patches

    @abstractmethod
    def estimate(self, image: np.ndarray) -> np.ndarray:
        """What only the whole image can tell, as a (c, h, w) map."""

    @abstractmethod
    def relight(self, image: np.ndarray, estimate: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Reflectance, illumination and adjusted illumination."""

    def survey(self, overview: Tensor) -> Tensor:
        return torch.tensor(self.estimate(overview[0].contiguous().numpy()), dtype=torch.float32)[None]

    def __call__(self, image: Tensor, survey: Tensor | None = None) -> dict[str, Tensor]:
        survey = self.survey(image) if survey is None else survey
        layers = self.relight(image[0].contiguous().numpy(), survey[0].numpy())
        reflectance, illumination, adjusted = (torch.tensor(layer, dtype=torch.float32)[None] for layer in layers)
        return Layers(reflectance, illumination, adjusted, reflectance * adjusted)._asdict()
