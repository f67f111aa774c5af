"""Every setting of a training run, with its type, its default and its meaning.

A `Recipe` names a class by `_target_` and gives its arguments. Those live in `configs/`, one YAML file for each choice.
The text under a setting goes into docs/settings.md, through `scripts/write_docs.py`.
"""

import math
import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Discriminator, Field, StrictInt, Tag, model_validator

MIN_SIDE = 32  # of a crop, or an image to score: LPIPS's trunks need about this many pixels


def _has_target(recipe: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(recipe.get("_target_"), str):
        raise ValueError("needs a _target_, the class to build")
    return recipe


def _complete(optimizer: dict[str, Any]) -> dict[str, Any]:
    name = optimizer["_target_"].rpartition(".")[2].lower()
    optimizer = {"name": name, "estimator": {"_target_": "lowlight.optim.MiniBatch"}} | optimizer
    if optimizer.get("whitening") is not None:
        optimizer["whitening"] = _HasWhitening(whitening=optimizer["whitening"]).whitening.model_dump()
    groups = optimizer.get("groups") or {}
    if not isinstance(groups, dict) or not all(isinstance(group, dict | None) for group in groups.values()):
        raise ValueError("needs groups by name, as in optimizer.groups.encoder.lr=1e-5")
    return optimizer


def _form(value: Any) -> str:
    if isinstance(value, dict):
        return "(recipe)"
    return "(list)" if isinstance(value, list) else "(path)"


def _count_or_auto(devices: Any) -> Any:
    if devices not in ("auto", -1) and not (isinstance(devices, int) and devices > 0):
        raise ValueError(f"must be auto or a count, not {devices!r}")
    return devices


def _device_name(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|gpu|cuda(:\d+)?", name):
        raise ValueError(f"must be auto, cpu, cuda or cuda:N, not {name!r}")
    return "cuda" if name == "gpu" else name


Recipe = Annotated[dict[str, Any], AfterValidator(_has_target)]
OptimizerRecipe = Annotated[Recipe, AfterValidator(_complete)]
PathText = Annotated[str, AfterValidator(lambda text: str(Path(text).expanduser()))]
_Path = Annotated[PathText, Tag("(path)")]  # the tags keep an error to the form that was meant
Paths = Annotated[_Path | Annotated[list[PathText], Field(min_length=1), Tag("(list)")], Discriminator(_form)]
PathOrRecipe = Annotated[_Path | Annotated[Recipe, Tag("(recipe)")], Discriminator(_form)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(gt=0)]
Whole = Annotated[int, Field(ge=0)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Side = Annotated[int, Field(ge=MIN_SIDE)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", protected_namespaces=())


class Whitening(Section):
    """Under `optimizer.whitening`. The optimizer then works in the coordinates of `lowlight.optim.Whitened`."""

    enabled: bool = True
    """Whether to whiten. Only the default recipe has this section, unless you give one of its keys."""
    batches: Count = 24
    """How many mini-batch gradients each estimate of the preconditioner takes. They count towards the budget."""
    renewals: Whole = 0
    """How many further estimates are made, evenly spaced. None are if they would take over a quarter of the budget."""
    damping: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1e-3
    """The damping d. A larger one is safer at a high learning rate."""


class _HasWhitening(Section):  # so that an error names the whole key
    whitening: Whitening


class Augment(Section):
    flip: bool | Literal["horizontal"] = True
    """Mirrors crops at random. `horizontal` mirrors only left to right."""
    rotate: bool = True
    """Turns crops by a random multiple of 90 degrees."""
    mixup: Amount = 0
    """Above 0, blends each sample with a random other pair, by a weight drawn from Beta(mixup, mixup)."""
    mixup_probability: Fraction = 1
    """The fraction of the steps that use mixup."""
    transform: Recipe | None = None
    """An augmentation of your own, which comes last."""


class Data(Section):
    root: Paths | None = None
    """A folder of pairs or a CSV list, or several of those. Without it, LOL is downloaded."""
    validation: PathOrRecipe | None = None
    """A folder, a list or a Dataset to validate on, in place of the root's own."""
    test: PathOrRecipe | None = None
    """The same for testing."""
    batch_size: Count = 16
    """The number of crops in a mini-batch, over all GPUs together."""
    crop: Side = 96
    """The side of a training crop, in pixels."""
    hold_crops: Count = 1
    """For how many steps each pair keeps the same crop."""
    held_out: Annotated[float, Field(ge=0, lt=0.5)] = 0.06
    """The fraction of the training pairs that stands in for a missing validation or test folder."""
    memory_gb: Amount = 1.0
    """Decoded images beyond this many gigabytes move to a temporary file."""
    workers: Count = 4
    """The number of threads that decode images."""
    variations: dict[str, float] = {}
    """The fractions of the samples that are made `well_lit`, `dimmed`, `backlit` or `compressed`."""
    relighting: dict[str, float] | None = None
    """A richer form of `variations`, with a simulated camera. Retinex+ trains with it."""
    photos: PathText | None = None
    """A folder of well-lit photos, which `relighting` darkens."""
    augment: Augment = Augment()
    source: Recipe
    """What lists the pairs. `data=` chooses it."""


class Late(Section):
    """What is too costly for a whole stage, and comes in towards its end."""

    share: Fraction  # of the budget
    crop: Side | None = None
    weights: dict[str, float] = {}  # of the loss's terms


class Change(Section):
    """Of a stage's crops or batches. It holds until another replaces it."""

    start: Annotated[float, Field(gt=0, lt=1)]  # a fraction of the budget
    crop: Side | None = None
    batch_size: Count | None = None


class Stage(Section):
    """Under `stages.NAME`. A stage also takes its own `batch_size`, `crop`, `optimizer`, `loss` and `schedule`."""

    trains: str | None = None
    """The part of the model to train. By default it is all of it."""
    gradients: Whole = 0
    """The budget, in mini-batch gradients. The step that reaches it is the last. 0 skips the stage."""
    counts: Literal["gradients", "steps", "epochs"] = "gradients"
    """The budget's unit: `gradients`, `steps` or `epochs`."""
    batch_size: Count  # this and the next four are the run's own, unless the stage has others: see STAGE_DEFAULTS
    crop: Side
    optimizer: OptimizerRecipe
    loss: Recipe
    schedule: Recipe
    late: Late | None = None
    """Other crops and loss weights for the last part of the budget, as in `{share:0.1,crop:96,weights:{ssim:2}}`."""
    progressive: list[Change] | None = None
    """Changes of the crop or batch size, each from a fraction of the budget on, as in `[{start:0.3,crop:160}]`."""
    mosaic: Count | None = None
    """If given, each crop is made of patches of this side, from all over its image."""
    warmup: Whole = 20
    """The number of steps over which the learning rate rises from 0."""
    clip: Annotated[float, Field(gt=0)] | None = None
    """A gradient with a larger norm is scaled down to this norm."""
    tolerance: Amount = 1e-6
    """STNAdam's stop rule ends the stage when x~ moves less than this. A warm-up or a decay cannot trigger it."""
    validations: Whole = 1
    """How often to validate, evenly spaced over the budget and the last time at its end."""
    probes: Whole = 0
    """About how often to log the estimator's squared error, as `estimator/error`. Each probe takes a full pass."""
    makes_pictures: bool = True
    """If false, a blank output is not taken as a sign that training has collapsed."""

    def largest_crop(self) -> int:
        """The least side that an image must have."""
        if self.mosaic:
            return self.mosaic
        items: list[Any] = [self, *(self.progressive or ()), *([self.late] if self.late and self.late.share else ())]
        return max(item.crop or 0 for item in items)

    def changes_batch_size(self) -> bool:
        return any(change.batch_size not in (None, self.batch_size) for change in self.progressive or ())


BUDGETS = ("steps", "epochs")  # the settings that stand for the last stage's `gradients` and `counts`
STAGE_DEFAULTS = {
    "batch_size": "data.batch_size",
    "crop": "data.crop",
    "optimizer": "optimizer",
    "loss": "loss",
    "schedule": "schedule",
}


class Trainer(Section):
    """Under `trainer`. Lightning's Trainer also gets `deterministic`, `benchmark`, `detect_anomaly`, `profiler`,
    `enable_progress_bar` and `enable_model_summary`. Its other arguments are refused.
    """

    accelerator: Annotated[str, AfterValidator(_device_name)] = "auto"
    """The device, as for `--device`."""
    devices: Annotated[Any, AfterValidator(_count_or_auto)] = 1
    """The number of processes, or `auto` for one on each GPU. Under torchrun or srun, theirs count instead."""
    num_nodes: Count = 1
    """More than one node needs torchrun or srun."""
    timeout: Count = 600
    """How many seconds to wait for a silent process before the job ends."""
    max_steps: Annotated[int, Field(ge=-1)] | None = None
    """Ends and scores the run at this step. Unlike `steps`, it does not shorten the schedule."""
    max_time: str | dict[str, int] | None = None
    """The same after a time, written as DD:HH:MM:SS. The time counts over all of the run's starts."""
    deterministic: bool | Literal["warn"] | None = None
    benchmark: bool | None = None
    detect_anomaly: bool = False
    profiler: Literal["simple", "advanced", "pytorch"] | None = None
    enable_progress_bar: bool = True
    enable_model_summary: bool = False

    def max_seconds(self) -> float:
        if self.max_time is None:
            return math.inf
        units, time = ("days", "hours", "minutes", "seconds"), self.max_time
        parts = time if isinstance(time, dict) else dict(zip(units, map(int, time.split(":")), strict=True))
        return timedelta(**parts).total_seconds()

    @model_validator(mode="after")
    def _check_time(self) -> "Trainer":
        try:
            self.max_seconds()
        except (TypeError, ValueError):
            raise ValueError(f"needs a max_time like 00:12:00:00 (days first), not {self.max_time!r}") from None
        return self

    def passed_on(self) -> dict[str, Any]:
        return self.model_dump(exclude={"accelerator", "devices", "num_nodes", "timeout"}, exclude_none=True)


class Logging(Section):
    every_steps: Count = 10
    """The number of steps between log entries."""
    checkpoint_seconds: Amount = 60
    """The number of seconds between checkpoints. 0 saves after every step."""


class Settings(Section):
    name: str = "run"
    """The experiment's name."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """Fixes the first weights, the batches, the crops and every other random draw."""
    run_dir: PathText | None = None
    """The run's folder. By default it is under `runs/`, with a hash of all that decides the result in its name."""
    weights: PathText | None = None
    """A file, a run folder, `retinex_plus` or `retinex_net` to start from. Our own weights bring their model along."""
    steps: Count | None = None
    """The last stage's budget in steps, in place of the experiment's."""
    epochs: Count | None = None
    """The same in shuffled passes over the training pairs."""
    accumulate: Count = 1
    """How many mini-batches are averaged into one step. Only one is in memory at a time."""
    ema: Annotated[float, Field(ge=0, lt=1)] | None = None
    """The decay of an exponential moving average of the weights, which is then validated, tested and saved."""
    first_stage: str | None = "finetune"
    """The stages before it are skipped. Retinex-Net starts with its first stage, unless it has `weights`."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """`float32` or `bfloat16`. `auto` is bfloat16 for our networks on hardware that has it. Losses are in float32."""
    compile: bool | Literal["cudagraphs"] = False
    """`true` runs the model and the loss through torch.compile. `cudagraphs` also replays them as CUDA graphs."""
    deterministic: bool = False
    """Makes a run on a GPU bitwise repeatable, as it always is on a CPU. It may be slower."""
    lpips: Literal["vgg", "alex", "none"] = "vgg"
    """The network behind the LPIPS metric: `vgg`, `alex` or `none`."""
    metrics: list[str] | None = None
    """The metrics of the final scoring. By default all are used."""
    score_on: Literal["test", "validation"] = "test"
    """Take `validation` while you tune, so that the test set chooses nothing."""
    model: Recipe
    output_key: StrictInt | str | None = None
    """Which item is the image, if the model returns a tuple or a dict."""
    loss: Recipe
    optimizer: OptimizerRecipe
    schedule: Recipe
    data: Data
    stages: dict[str, Stage]
    trainer: Trainer = Trainer()
    logging: Logging = Logging()
    logger: Recipe | None = None
    config_dirs: list[str] = []  # those of --config-dir, where a metric/ may be
    callbacks: dict[str, Recipe | None] = {}
    """Lightning callbacks, each under a name of your choice."""

    @model_validator(mode="after")
    def _check_stages(self) -> "Settings":
        if self.first_stage not in (None, *self.stages):
            raise ValueError(f"first_stage must be {' or '.join(self.stages)}, not {self.first_stage!r}")
        last = self.stages[list(self.stages)[-1]]
        if self.steps is not None and self.epochs is not None:
            raise ValueError("steps and epochs are the same budget. Give one of them, and set the other to null")
        if self.steps is not None:
            last.gradients, last.counts, self.steps = self.steps, "steps", None
        if self.epochs is not None:
            last.gradients, last.counts, self.epochs = self.epochs, "epochs", None
        for name, stage in self.stages.items():
            if stage.changes_batch_size() and stage.counts != "steps":
                raise ValueError(f"stages.{name}.progressive changes the batch size, so it needs a budget in steps")
        if not self.stage_names():
            raise ValueError("the run has no budget. Give steps, epochs or stages.finetune.gradients")
        return self

    def stage_names(self) -> list[str]:
        """The stages to run."""
        names = list(self.stages)
        first = self.first_stage or (names[0] if self.weights is None else names[-1])
        return [name for name in names[names.index(first) :] if self.stages[name].gradients > 0]
