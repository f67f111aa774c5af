"""Checking a config, building objects from it, and telling which of its settings decide the result."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from lowlight.errors import LowlightError, first_line
from lowlight.evaluation.metrics import MIN_SIDE
from lowlight.settings.checks import require, require_above, require_at_least, require_count

Settings = dict[str, Any]

# Everything else decides the result. Data and starting weights count by their contents, under `fingerprints`.
_INCIDENTAL = (
    "run_dir",
    "weights",
    "lpips",
    "trainer.*",
    "logging.*",
    "stages.*.validations",
    "data.root",
    "data.source.root",
    "data.source.download_dir",
    "data.source.url",
    "data.source.sha256",
    "data.memory_gb",
    "data.workers",
)


@contextmanager
def blame(setting: str = "") -> Iterator[None]:
    """Reports a constructor's complaint as a fault in `setting`."""
    try:
        yield
    except (InstantiationException, TypeError, ValueError) as error:
        cause = error.__cause__ if isinstance(error, InstantiationException) and error.__cause__ else error
        if isinstance(cause, LowlightError):
            raise cause from None
        raise LowlightError(f"{setting}: {first_line(cause)}".removeprefix(": ")) from error


def build(setting: str, recipe: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
    """Calls a config's `_target_`. The extra arguments bypass OmegaConf, which would copy them."""
    with blame(setting):
        return instantiate(recipe, _partial_=True, _convert_="all")(*args, **kwargs)


def resolve(config: DictConfig) -> Settings:
    """A training config as checked, plain data."""
    settings = plain(config, "run_dir", "weights", "data.root")
    _check(settings)
    return settings


def plain(config: DictConfig, *paths: str) -> Settings:
    """Any config as plain data. `paths` are the keys that name files."""
    config = config.copy()
    for key in paths:
        if (path := OmegaConf.select(config, key)) is not None:  # Hydra reads run_dir=1 as a number
            OmegaConf.update(config, key, str(Path(str(path)).expanduser()))
    settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return settings


def _check(settings: Settings) -> None:
    """The settings that no constructor checks."""
    flat = flatten(settings)

    def select(*patterns: str) -> Settings:
        return {key: value for key, value in flat.items() if any(fnmatchcase(key, pattern) for pattern in patterns)}

    with blame():
        require_count(**select("data.workers", "*.batch_size", "*.crop", "data.hold_crops", "logging.every_steps"))
        require_count(**select("trainer.num_nodes", "trainer.timeout"))
        require_at_least(MIN_SIDE, **select("*.crop"))
        require_at_least(0, **select("data.memory_gb", "logging.checkpoint_seconds", "stages.*.gradients"))
        require_at_least(0, **select("stages.*.warmup", "stages.*.tolerance", "stages.*.validations"))
        for key, holds, rule in (
            ("seed", lambda seed: isinstance(seed, int) and 0 <= seed < 2**63, "a whole number, 0 or more"),
            ("data.held_out", lambda part: isinstance(part, float) and 0 < part < 0.5, "above 0 and below 0.5"),
            ("score_on", lambda split: split in ("test", "validation"), "test or validation"),
            ("first_stage", lambda name: name in (None, *settings["stages"]), " or ".join(settings["stages"])),
            ("trainer.accelerator", lambda name: name in ("auto", "cpu", "cuda", "gpu"), "auto, cpu or cuda"),
            ("trainer.devices", lambda n: n in ("auto", -1) or (isinstance(n, int) and n > 0), "auto or a count"),
        ):
            require(holds(flat[key]), key, flat[key], rule)
        require_above(0, **{key: norm for key, norm in select("stages.*.clip").items() if norm is not None})
        for key, unit in select("stages.*.counts").items():
            require(unit in ("gradients", "steps"), key, unit, "gradients or steps")
        require(bool(stage_names(settings)), "stages.*.gradients", 0, "above 0 for some stage")


def stage_names(settings: Settings) -> list[str]:
    """The stages to run: from `first_stage` on, which by default is the last if `weights` are given."""
    names = list(settings["stages"])
    first = settings["first_stage"] or (names[0] if settings["weights"] is None else names[-1])
    return [name for name in names[names.index(first) :] if settings["stages"][name]["gradients"] > 0]


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Settings:
    flat: Settings = {}
    for key, value in settings.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def identity(settings: Settings) -> Settings:
    """The settings that decide the result, flattened. Two commands with equal identities are the same run."""
    flat = flatten(settings)
    return {key: flat[key] for key in flat if not any(fnmatchcase(key, pattern) for pattern in _INCIDENTAL)}


def describe_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """The first few differences between two sets of flat settings. Empty if there are none."""
    changes = [f"{k} was {old.get(k)} and is now {new.get(k)}" for k in {**new, **old} if old.get(k) != new.get(k)]
    return "; ".join(changes[:3]) + (f" (and {len(changes) - 3} more)" if len(changes) > 3 else "")
