"""Scoring a model on one whole picture, and keeping what it made."""

from pathlib import Path

import numpy as np
import torch

from lowlight.data.batch import Batch
from lowlight.data.store import StoredPair
from lowlight.evaluation.metrics import Scores, score
from lowlight.evaluation.perceptual import LPIPS
from lowlight.inference.methods import Learned
from lowlight.inference.tiles import enhance_pixels
from lowlight.photos.photo import Photo
from lowlight.photos.pixels import overview
from lowlight.photos.writing import write_photo
from lowlight.training.stage import Stage


@torch.no_grad()
def score_pair(stage: Stage, pair: StoredPair, lpips: LPIPS | None = None) -> tuple[Scores, np.ndarray]:
    """The scores and the output. Without a reference there is only the training loss, on a copy that may be reduced."""
    low, *high = pair.read()
    output = enhance_pixels(Learned(stage.network), low)
    if high:
        return score(output, high[0], lpips), output
    terms = stage.loss(stage.network, Batch(overview(low)[0].to(stage.ranks.device)))
    return {"loss": sum(term.item() for term in terms.values())}, output


def save_pictures(folder: Path, pair: StoredPair, output: np.ndarray) -> None:
    low, *high = pair.read()
    write_photo(folder / "enhanced" / f"{pair.name}.png", Photo(output))
    write_photo(folder / "pictures" / f"{pair.name}.png", Photo(np.hstack([low, output, *high])))
