"""Training objectives. Each returns its weighted terms by name, and each term is a mean over the samples."""

from lowlight.losses.lr3m import LR3MLoss
from lowlight.losses.matched import MatchedLoss
from lowlight.losses.objective import Objective
from lowlight.losses.retinex import DecompositionLoss, EnhancementLoss

__all__ = ["DecompositionLoss", "EnhancementLoss", "LR3MLoss", "MatchedLoss", "Objective"]
