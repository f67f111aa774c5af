"""`lowlight train`: Hydra's command line around `train`."""

import os
import sys

import hydra
import torch
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from lowlight.errors import LowlightError
from lowlight.training.run import train

OmegaConf.register_new_resolver("default_experiment", lambda: "paper" if torch.cuda.is_available() else "cpu")


@hydra.main("pkg://lowlight.configs", "train", version_base="1.3")
def _task(config: DictConfig) -> None:
    train(config)


def main(arguments: list[str]) -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then passes errors on, rather than printing their tracebacks
    sys.argv = ["lowlight train", *arguments]
    try:
        _task()
    except (HydraException, OmegaConfBaseException) as error:
        raise LowlightError(str(error).split("\nConfig search path")[0].strip()) from error
