"""`lowlight train`: Hydra's command line around `train`."""

import os
import sys

import hydra
from omegaconf import DictConfig

from lowlight.settings.composing import hydra_as_ours
from lowlight.settings.sources import CONFIGS
from lowlight.training.run import train


@hydra.main(f"pkg://{CONFIGS}", "train", version_base="1.3")
def _task(config: DictConfig) -> None:
    train(config)


def main(arguments: list[str]) -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then passes errors on, rather than printing their tracebacks
    sys.argv = ["lowlight train", *arguments]
    with hydra_as_ours():
        _task()
