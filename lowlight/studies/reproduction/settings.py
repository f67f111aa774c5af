"""The settings of `lowlight reproduce` and `lowlight tune`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lowlight.compat.release_0_3_0 import compose_as_released
from lowlight.config.building import blame
from lowlight.config.checks import require, require_at_least, require_count
from lowlight.config.command import Command, resolve
from lowlight.config.composing import compose, compose_study, plain
from lowlight.config.keys import Values, assign
from lowlight.configs import METHODS
from lowlight.errors import LowlightError

_FINE_TUNING = "first_stage=finetune"
_PATHS = ("run_dir", "data.root", "tuning.weights")
_OPEN_KEYS = (
    "slurm",
    "budget.rates",
    "tuning.rates",
    "tuning.variants",
    "ablations",
    "ablated",
    "showcase",
    "same_rate",
)


def read_settings(overrides: Sequence[str]) -> Values:
    settings = compose_study("reproduce", overrides, _PATHS, _OPEN_KEYS)
    settings["typed"] = [word for word in overrides if not word.startswith("device=")]
    budget = settings["budget"]
    with blame():
        require_count(jobs=settings["jobs"], **{f"budget.{key}": budget[key] for key in ("gradients", "trial_steps")})
        require_count(**{f"budget.{key}": budget[key] for key in ("crop_to", "max_pairs") if budget[key] is not None})
        require_at_least(0, **{f"noise.{key}": value for key, value in settings["noise"].items()})
        for key, value in {
            "budget.probes": budget["probes"],
            "tuning.extra_rates": settings["tuning"]["extra_rates"],
        }.items():
            require(isinstance(value, int) and value >= 0, key, value, "a whole number, 0 or more")
        require(isinstance(settings["noise"]["seed"], int), "noise.seed", settings["noise"]["seed"], "a whole number")
        require(settings["lpips"] in ("vgg", "alex", "none"), "lpips", settings["lpips"], "vgg, alex or none")
        require(settings["run_dir"] is not None, "run_dir", None, "a folder")
        for key in ("seeds", "only", "overrides", "methods", "optimizers"):
            require(isinstance(settings[key], list), key, settings[key], "a list in square brackets")
        for name, other in settings["same_rate"].items():
            rule_of = f"left out, since it takes {other}'s (or add same_rate.{name}={name})"
            lr = budget["rates"].get(name)
            require(lr is None or name == other, f"budget.rates.{name}", lr, rule_of)
        for name in settings["methods"]:
            require(name in ("input", *METHODS), "methods", name, f"among input, {', '.join(METHODS)}")
    return settings


def rule(settings: Values, optimizer: str, lr: float | None = None) -> list[str]:
    """The overrides that fine-tune with an optimizer: by default at the budget's rate, or else at its own."""
    lr = lr or settings["budget"]["rates"].get(settings["same_rate"].get(optimizer, optimizer))
    schedule = ["schedule=constant"] * (optimizer in settings["budget"]["constant_rate"])
    return [f"optimizer={optimizer}", *[f"optimizer.lr={lr}"] * (lr is not None), *schedule, _FINE_TUNING]


def training_command(settings: Values, root: Path | None, *overrides: str) -> Command:
    """The budget's training run on the data under `root`, but for its folder and its starting weights."""
    budget = settings["budget"]
    shared = (f"experiment={budget['experiment']}", f"stages.finetune.gradients={budget['gradients']}", "data=lol")
    quick = ("lpips=none", "metrics=[psnr,ssim]", "logger=none", f"deterministic={settings['deterministic']}")
    device = [] if settings["device"] == "auto" else [f"trainer.accelerator={settings['device']}"]
    words = [*shared, *quick, *device, *settings["overrides"], *overrides]
    # A cell that fine-tunes the recipe's own start is still that recipe, and gets what was tuned for it.
    fine_tunes, words = _FINE_TUNING in words, [word for word in words if word != _FINE_TUNING]
    draft = compose_as_released(words) if "release" in settings else compose(*words)
    if draft.obstacle:
        raise LowlightError(draft.obstacle)
    assign(draft.values, "data.root", root and str(root))
    command = resolve(draft)
    if fine_tunes:
        command.settings.first_stage = "finetune"
    return command


def under_each_release(settings: Values) -> Iterator[Values]:
    """With today's defaults, and then with those of 0.3.0, which may have begun the folder."""
    yield settings
    former = compose_as_released([f"budget={settings['budget']['name']}", *settings["typed"]], name="reproduce")
    if former.obstacle is None:
        yield settings | plain(former.values, *_PATHS) | {"release": "0.3.0"}
