"""Every setting of a training run, with its type, its default and its meaning.

A `Recipe` names a class by `_target_` and gives its arguments. Those live in `configs/`, one YAML file for each choice.
"""

import math
import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Discriminator, Field, StrictInt, Tag, model_validator

MIN_SIDE = 32  # of a crop, or a picture to score: LPIPS's trunks need about this many pixels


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
    """`optimizer.whitening`: the optimizer then works in the coordinates of `lowlight.optim.Whitened`."""

    enabled: bool = True
    batches: Count = 24  # mini-batch gradients behind each estimate of the preconditioner
    renewals: Whole = 0  # further estimates, evenly spaced over the budget
    damping: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1e-3


class _HasWhitening(Section):  # so that an error names the whole key
    whitening: Whitening


class Augment(Section):
    flip: bool | Literal["horizontal"] = True
    rotate: bool = True  # by quarter turns
    mixup: Amount = 0  # the parameter of the Beta distribution of its weights; 0 turns it off
    mixup_probability: Fraction = 1  # the fraction of the steps that mix
    transform: Recipe | None = None  # a callable of the user's: see lowlight.data.augmentation


class Data(Section):
    root: Paths | None = None  # a folder or a CSV list, or several
    validation: PathOrRecipe | None = None  # one of those, or a Dataset, in place of the root's own
    test: PathOrRecipe | None = None
    batch_size: Count = 16  # over all ranks
    crop: Side = 96
    hold_crops: Count = 1  # steps for which each pair keeps its crop
    held_out: Annotated[float, Field(ge=0, lt=0.5)] = 0.06  # the fraction that a missing validation or test folder gets
    memory_gb: Amount = 1.0  # decoded images beyond this move to a temporary file
    workers: Count = 4  # threads that decode
    variations: dict[str, float] = {}  # the arguments of lowlight.data.variations.Variations
    relighting: dict[str, float] | None = None  # those of lowlight.data.relighting.Relighting, in their place
    photos: PathText | None = None  # a folder of well-lit photos, for `relighting` to darken beside the references
    augment: Augment = Augment()
    source: Recipe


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
    trains: str | None = None  # the part of the model to train; by default all of it
    gradients: Whole = 0  # the budget; 0 skips the stage
    counts: Literal["gradients", "steps", "epochs"] = "gradients"  # the budget's unit
    batch_size: Count  # this and the next four are the run's own, unless the stage has others: see STAGE_DEFAULTS
    crop: Side
    optimizer: OptimizerRecipe
    loss: Recipe
    schedule: Recipe
    late: Late | None = None
    progressive: list[Change] | None = None
    mosaic: Count | None = None  # if given, a crop is tiled with patches of this side, from all over its image
    warmup: Whole = 20  # steps over which the learning rate rises from 0
    clip: Annotated[float, Field(gt=0)] | None = None  # a longer gradient estimate is shortened to this norm
    tolerance: Amount = 1e-6  # of STNAdam's stop rule
    validations: Whole = 1  # evenly spaced over the budget, the last at its end
    probes: Whole = 0  # about how often to measure the estimator's error. Each time takes a pass over the pairs.
    makes_pictures: bool = True  # if not, a blank output is no sign of collapse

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
    accelerator: Annotated[str, AfterValidator(_device_name)] = "auto"  # or cpu, cuda or cuda:N, as for --device
    devices: Annotated[Any, AfterValidator(_count_or_auto)] = 1  # under torchrun or srun, their processes count instead
    num_nodes: Count = 1  # above 1 needs torchrun or srun
    timeout: Count = 600  # seconds to wait for a silent rank
    # The rest go to Lightning's Trainer as they are.
    max_steps: Annotated[int, Field(ge=-1)] | None = None  # ends the run there, whatever is left of its budget
    max_time: str | dict[str, int] | None = None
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
    checkpoint_seconds: Amount = 60  # 0 saves after every step


class Settings(Section):
    name: str = "run"  # the experiment's
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    run_dir: PathText | None = None  # by default runs/<name>-<optimizer>-seed<seed>-<hash of the settings and the data>
    weights: PathText | None = None  # a file to start from, or the name of shipped weights
    steps: Count | None = None  # if given, the last stage's budget, in steps
    epochs: Count | None = None  # or in passes over the training pairs
    accumulate: Count = 1  # batches whose mean gradient makes one step of the last stage
    ema: Annotated[float, Field(ge=0, lt=1)] | None = (
        None  # the decay of an average of its weights, which is its result
    )
    first_stage: str | None = "finetune"  # null means the very first, or with `weights` the last
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    compile: bool | Literal["cudagraphs"] = False  # runs the model and the loss through torch.compile
    deterministic: bool = False  # on a GPU too, a run then repeats to the bit; it may be slower
    lpips: Literal["vgg", "alex", "none"] = "vgg"
    metrics: list[str] | None = None  # those of the final scoring; by default all
    score_on: Literal["test", "validation"] = "test"  # validation while tuning, so that the test set chooses nothing
    model: Recipe
    output_key: StrictInt | str | None = None  # which item is the image, if the model returns a tuple or a dict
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
