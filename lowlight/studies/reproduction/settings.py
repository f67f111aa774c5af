"""The settings of `lowlight reproduce` and `lowlight tune`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from lowlight.configs import METHODS
from lowlight.settings.checks import require, require_at_least, require_count
from lowlight.training.compose import compose, plain_errors
from lowlight.training.settings import Settings, blame, identity, plain, resolve


def read_settings(overrides: Sequence[str]) -> Settings:
    with plain_errors():
        settings = plain(compose(*overrides, name="reproduce"), "run_dir", "data.root", "tuning.weights")
    budget = settings["budget"]
    with blame():
        require_count(jobs=settings["jobs"], **{f"budget.{key}": budget[key] for key in ("gradients", "trial_steps")})
        require_count(**{f"budget.{key}": budget[key] for key in ("crop_to", "max_pairs") if budget[key] is not None})
        require_at_least(0, **{f"noise.{key}": value for key, value in settings["noise"].items()})
        require(isinstance(settings["noise"]["seed"], int), "noise.seed", settings["noise"]["seed"], "a whole number")
        require(settings["lpips"] in ("vgg", "alex", "none"), "lpips", settings["lpips"], "vgg, alex or none")
        require(settings["run_dir"] is not None, "run_dir", None, "a folder")
        for key in ("seeds", "only", "overrides", "methods", "optimizers"):
            require(isinstance(settings[key], list), key, settings[key], "a list in square brackets")
        for name in settings["methods"]:
            require(name in ("input", *METHODS), "methods", name, f"among input, {', '.join(METHODS)}")
        for name in settings["optimizers"]:
            require(rate(settings, name) is not None, f"budget.rates.{name}", None, "given")
    return settings


def rate(settings: Settings, optimizer: str) -> float | None:
    return settings["budget"]["rates"].get(settings["same_rate"].get(optimizer, optimizer))


def training_config(settings: Settings, root: Path | None, *overrides: str) -> DictConfig:
    """The budget's training run on the data under `root`, but for its folder and its starting weights."""
    budget = settings["budget"]
    shared = (f"experiment={budget['experiment']}", f"stages.finetune.gradients={budget['gradients']}", "data=lol")
    with plain_errors():
        config = compose(*shared, "lpips=none", *settings["overrides"], *overrides)
    OmegaConf.update(config, "data.root", root and str(root))
    return config


def recipe(config: DictConfig) -> dict[str, Any]:
    """What decides a run's result, with no path in it. Making it checks the config."""
    with plain_errors():
        return identity(resolve(config))
