"""Configs, without a command line."""

from collections.abc import Iterator
from contextlib import contextmanager

import hydra
import torch
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from lowlight.errors import LowlightError

CONFIGS = "lowlight.configs"

OmegaConf.register_new_resolver("default_experiment", lambda: "paper" if torch.cuda.is_available() else "cpu")


def compose(*overrides: str, name: str = "train") -> DictConfig:
    """The config that `lowlight NAME OVERRIDES` would run."""
    with hydra.initialize_config_module(CONFIGS, version_base="1.3"):
        return hydra.compose(name, list(overrides))


@contextmanager
def plain_errors() -> Iterator[None]:
    """Hydra's and OmegaConf's complaints, as faults in a setting."""
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise LowlightError(str(error).split("\nConfig search path")[0].strip()) from error
