"""Configs for `train`, without a command line."""

import hydra
import torch
from omegaconf import DictConfig, OmegaConf

CONFIGS = "lowlight.configs"

OmegaConf.register_new_resolver("default_experiment", lambda: "paper" if torch.cuda.is_available() else "cpu")


def compose(*overrides: str) -> DictConfig:
    """The config that `lowlight train OVERRIDES` would run."""
    with hydra.initialize_config_module(CONFIGS, version_base="1.3"):
        return hydra.compose("train", list(overrides))
