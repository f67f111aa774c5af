"""The one path from a picture to its enhanced picture, for validation, tests and users alike."""

import numpy as np
import torch

from lowlight.data.images import to_pixels, to_tensor
from lowlight.models import RetinexModel


@torch.no_grad()
def enhance_pixels(model: RetinexModel, pixels: np.ndarray) -> np.ndarray:
    """(h, w, 3) 8-bit pixels in and out."""
    was_training = model.training
    try:
        return to_pixels(model.eval()(to_tensor(pixels, next(model.parameters()).device)).enhanced)
    finally:
        model.train(was_training)
