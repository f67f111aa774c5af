"""`lowlight train`: Hydra's command line around `train`."""

import os
import sys

import hydra
from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from lowlight.errors import LowlightError
from lowlight.training.compose import CONFIGS
from lowlight.training.run import train


@hydra.main(f"pkg://{CONFIGS}", "train", version_base="1.3")
def _task(config: DictConfig) -> None:
    train(config)


def main(arguments: list[str]) -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then passes errors on, rather than printing their tracebacks
    sys.argv = ["lowlight train", *arguments]
    try:
        _task()
    except (HydraException, OmegaConfBaseException) as error:
        raise LowlightError(str(error).split("\nConfig search path")[0].strip()) from error
