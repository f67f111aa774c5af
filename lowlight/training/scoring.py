"""Scoring a model on whole pictures, shared among the ranks."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from lowlight.data.store import StoredPair
from lowlight.evaluation.metrics import Scores, score
from lowlight.evaluation.perceptual import LPIPS
from lowlight.inference.methods import Network
from lowlight.inference.tiles import enhance_pixels
from lowlight.models import RetinexModel
from lowlight.photos.photo import Photo
from lowlight.photos.writing import write_photo
from lowlight.training.ranks import Ranks


def score_model(
    model: RetinexModel,
    pairs: Sequence[StoredPair],
    ranks: Ranks,
    lpips: LPIPS | None = None,
    folder: Path | None = None,
) -> dict[str, Scores]:
    """Each pair is scored by exactly one rank. Given a folder, rank 0 saves the outputs and comparisons there."""
    per_image = {}
    for start in tqdm(range(0, len(pairs), ranks.size), "scoring", leave=False, disable=ranks.rank > 0 or None):
        round_ = pairs[start : start + ranks.size]
        mine = None
        if ranks.rank < len(round_):
            low, high = round_[ranks.rank].read()
            output = enhance_pixels(Network(model), low)
            mine = score(output, high, lpips), None if folder is None else output
        for pair, (scores, picture) in zip(round_, filter(None, ranks.gather(mine)), strict=True):
            per_image[f"{pair.name}.png"] = scores
            if folder is not None and picture is not None:
                ranks.on_first(partial(_save_pictures, folder, pair, picture))
    return per_image


def _save_pictures(folder: Path, pair: StoredPair, output: np.ndarray) -> None:
    low, high = pair.read()
    write_photo(folder / "enhanced" / f"{pair.name}.png", Photo(output))
    write_photo(folder / "pictures" / f"{pair.name}.png", Photo(np.hstack([low, output, high])))
