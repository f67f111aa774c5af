"""Scoring a model on one whole image."""

import numpy as np
import torch

from lowlight.data.batch import Batch
from lowlight.data.store import StoredPair
from lowlight.evaluation.pairs import enhance_and_score
from lowlight.evaluation.scoring import Scorer, Scores
from lowlight.inference.methods import Learned
from lowlight.photos.pixels import overview
from lowlight.training.stage import Stage


@torch.no_grad()
def score_pair(stage: Stage, pair: StoredPair, scorer: Scorer) -> tuple[Scores, np.ndarray]:
    """The scores and the output. Without a reference the first is the loss, on a copy that may be reduced."""
    pixels = pair.read()
    scores, output, _ = enhance_and_score(Learned(stage.network), pixels, scorer, pair.name)
    if pair.pictures == 2:
        return scores, output
    terms = stage.objective.loss(stage.network, Batch(overview(pixels[0])[0].to(stage.ranks.device)))
    return {"loss": sum(term.item() for term in terms.values())} | scores, output
