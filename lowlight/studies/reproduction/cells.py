"""A cell is one row of the tables on one seed: what it takes to make it, and making it."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from lowlight.config.command import Command
from lowlight.config.keys import Values
from lowlight.configs import METHODS
from lowlight.data.pairs import fingerprint
from lowlight.errors import Diverged, LowlightError
from lowlight.hardware.devices import choose_device
from lowlight.runs.identity import identity
from lowlight.runs.stored import read_result
from lowlight.studies.reproduction import records
from lowlight.studies.reproduction.dataset import Dataset
from lowlight.studies.reproduction.measure import measure, measure_x
from lowlight.studies.reproduction.settings import rule, training_command
from lowlight.training.checkpoint import load_checkpoint
from lowlight.training.run import train

START, ABLATED = "retinex_net", "stnadam_sarah"


@dataclass(frozen=True, eq=False)
class Cell:
    row: str
    seed: int | None  # None for a method that is not trained
    recipe: dict[str, Any]
    training: Command | None = None

    @property
    def name(self) -> str:
        return f"methods/{self.row}" if self.seed is None else f"seed{self.seed}/{self.row}"

    @property
    def start(self) -> str | None:
        """The name of the cell whose weights this one fine-tunes."""
        return None if self.seed is None or self.row == START else f"seed{self.seed}/{START}"


def plan(settings: Values, data: Dataset) -> list[Cell]:
    def trained(row: str, seed: int, optimizer: str, *overrides: str) -> Cell:
        probes = settings["budget"]["probes"] if seed == 0 and row in settings["probed"] else 0
        watch = f"stages.finetune.validations={settings['budget']['validations']}", f"stages.finetune.probes={probes}"
        config = training_command(settings, data.root, f"seed={seed}", *rule(settings, optimizer), *watch, *overrides)
        return Cell(row, seed, identity(config), config)

    cells = [Cell(name, None, _method_recipe(name)) for name in settings["methods"]]
    for seed in dict.fromkeys(settings["seeds"]):
        cells.append(start_cell(settings, data, seed))
        cells += [trained(name, seed, name) for name in settings["optimizers"]]
        if seed != 0:
            continue
        for name, how in (settings["ablations"] or {}).items():
            optimizer = settings["ablated"].get(name, ABLATED)
            if how and optimizer in settings["optimizers"]:
                cells.append(trained(name, 0, optimizer, *how))
    return list({cell.name: cell for cell in cells}.values())


def start_cell(settings: Values, data: Dataset, seed: int) -> Cell:
    """The first two stages. Its own scoring is on the validation split, since tuning starts from it too."""
    first_two = ("stages.finetune.gradients=0", "stages.enhance.validations=0", "score_on=validation")
    config = training_command(settings, data.root, f"seed={seed}", *first_two)
    return Cell(START, seed, records.without_optimizer(identity(config)), config)


def _method_recipe(name: str) -> Any:
    return {} if name == "input" else OmegaConf.to_container(OmegaConf.load(METHODS[name]))


def train_cell(cell: Cell, folder: Path) -> Path:
    """Trains or resumes, and returns the run's folder."""
    assert cell.training is not None
    settings = cell.training.settings.model_copy(update={"run_dir": str(folder / "runs" / cell.name)})
    if cell.start is not None and settings.weights is None:
        settings.weights = str(folder / "runs" / cell.start / "model.safetensors")
    return train(replace(cell.training, settings=settings), quiet=True, may_extend=False)


def run_cell(cell: Cell, settings: Values, data: Dataset, protocol: dict[str, Any]) -> None:
    """Leaves the cell's images, and then its record. A run that diverges is a result too."""
    folder = Path(settings["run_dir"])
    record = {"row": cell.row, "seed": cell.seed, "protocol": protocol, "config": cell.recipe}
    pictures = folder / "pictures" / cell.name
    if cell.training is None:
        record |= measure(cell.row, None, settings, data, pictures)
    else:
        start = folder / "runs" / (cell.start or cell.name) / "model.safetensors"
        if cell.start is not None:
            _check_start(start, records.path(folder, cell.start))
        try:
            run = train_cell(cell, folder)
        except Diverged:
            if cell.start is None:
                raise
            shutil.rmtree(pictures, ignore_errors=True)
            record |= {"diverged": True}
        else:
            if records.is_complete(records.path(folder, cell.name)):  # it was trained again for its weights alone
                return
            weights, checkpoint = run / "model.safetensors", load_checkpoint(run / "last.ckpt")
            record |= _training_record(run, checkpoint) | measure(cell.row, weights, settings, data, pictures)
            if cell.row in settings["optimizers"]:
                record |= measure_x(weights, checkpoint, data, settings["device"])
        record["start"] = fingerprint([start])
    device = choose_device("cpu" if cell.training is None else settings["device"])
    records.write(folder, cell.name, record | {"provenance": records.provenance(device, settings["jobs"])})


def _check_start(weights: Path, path: Path) -> None:
    if records.read(path)["start"] != fingerprint([weights]):
        raise LowlightError(
            f"{weights} is not the start that {path} was made with, and the rows of a seed must share theirs. "
            f"Restore those weights, or move {path.parent} away to make the seed again"
        )


def _training_record(run: Path, checkpoint: dict[str, Any] | None) -> dict[str, Any]:
    result, history = read_result(run), checkpoint["history"] if checkpoint else []
    rows = [row for row in history if "validation/psnr" in row and row["step"]]
    curve = [
        {"gradients": row["gradients"], "steps": row["step"]}
        | {key: row[f"validation/{key}"] for key in ("psnr", "ssim")}
        for row in rows
    ]
    if result["scored_on"] == "validation":
        curve = [{"gradients": 0, "steps": 0, "psnr": result["psnr"], "ssim": result["ssim"]}]
    cost = {key: sum(stage[key] for stage in result["stages"].values()) for key in ("gradients", "steps", "seconds")}
    training = cost | {"precision": result["environment"]["precision"]}
    return {"training": training, "validation": curve, "errors": estimator_errors(history)}


def estimator_errors(history: list[dict[str, Any]]) -> list[dict[str, float]]:
    return [
        {"gradients": row["gradients"]} | {key: row[f"estimator/{key}"] for key in ("error", "batch_error", "gradient")}
        for row in history
        if "estimator/error" in row
    ]
