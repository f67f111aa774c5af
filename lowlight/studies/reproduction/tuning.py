"""`lowlight tune`: the same few short trials for every optimizer, scored on the validation split."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from lowlight.errors import Diverged, LowlightError
from lowlight.evaluation.tables import Table, markdown, number
from lowlight.files import as_csv, write_atomically
from lowlight.settings.folder import read_result
from lowlight.settings.identity import identity
from lowlight.settings.keys import Values
from lowlight.settings.outputs import check_ours, write_ours
from lowlight.studies.reproduction.cells import Cell, start_cell, train_cell
from lowlight.studies.reproduction.dataset import prepare
from lowlight.studies.reproduction.settings import training_command
from lowlight.studies.reproduction.workers import run_tasks

_HEADER = b"optimizer,lr,gradients,steps,psnr,ssim,colour,chosen"


def tune(settings: Values) -> None:
    """Writes trials.csv, and prints the overrides that use its best rates. It changes no config."""
    folder, data, tuning = Path(settings["run_dir"]), prepare(settings), settings["tuning"]
    table = folder / "trials.csv"
    from_before = table.is_file() and table.read_bytes().startswith(_HEADER)
    check_ours(folder, [table.name], from_before)
    # In steps: for the gradients of a short trial SARAH hardly leaves its warm-up, and a ruinous rate would win.
    length = (f"stages.finetune.gradients={settings['budget']['trial_steps']}", "stages.finetune.counts=steps")
    short = (*length, "stages.finetune.validations=0")
    trials = []
    for optimizer in dict.fromkeys(settings["same_rate"].get(name, name) for name in settings["optimizers"]):
        if not (rates := tuning["rates"].get(optimizer)):
            raise LowlightError(f"tuning.rates.{optimizer} must be a list of learning rates")
        for lr in rates:
            rule = (f"optimizer={optimizer}", f"optimizer.lr={lr}", "first_stage=finetune", "score_on=validation")
            config = training_command(settings, data.root, *short, *rule)
            config.settings.weights = tuning["weights"]
            trials.append(Cell(f"trials/{optimizer}-{lr}", 0, identity(config), config))

    start = start_cell(settings, data, 0)
    failed = [] if tuning["weights"] else run_tasks({start.name: partial(train_cell, start, folder)}, settings)
    if failed := failed or run_tasks({trial.name: partial(_try, trial, folder) for trial in trials}, settings):
        raise LowlightError(f"{', '.join(failed)} failed; the same command tries again")

    rows = [_outcome(trial, folder / "runs" / trial.name) for trial in trials]
    best = choose(rows, tuning["min_colour"])
    rows = [row | {"chosen": best.get(row["optimizer"]) == row["lr"]} for row in rows]
    write_ours(folder, {table.name: as_csv(rows)}, from_before)
    columns = {key: number(key, "") for key in rows[0]}
    print(markdown(Table("trials", "Trials, on the validation split", rows, columns, [])))
    print("To use them:", *(f"budget.rates.{optimizer}={lr}" for optimizer, lr in best.items()))


def choose(rows: list[dict[str, Any]], min_colour: float) -> dict[str, float]:
    """Each optimizer's rate with the best PSNR: among its trials that kept their colour, if any did."""
    finished = [row for row in rows if row["psnr"] is not None]
    ranked = sorted(finished, key=lambda row: (row["colour"] >= min_colour, row["psnr"]))
    return {row["optimizer"]: row["lr"] for row in ranked}


def _try(trial: Cell, folder: Path) -> None:
    try:
        train_cell(trial, folder)
    except Diverged as error:
        write_atomically(folder / "runs" / trial.name / "diverged.txt", str(error).encode())


def _outcome(trial: Cell, run: Path) -> dict[str, Any]:
    row = {"optimizer": trial.recipe["optimizer.name"], "lr": trial.recipe["optimizer.lr"]}
    if not (run / "metrics.json").exists():
        return row | dict.fromkeys(("gradients", "steps", "psnr", "ssim", "colour"))
    result = read_result(run)
    stage = result["stages"]["finetune"]
    scores = {"psnr": result["psnr"], "ssim": result["ssim"], "colour": _colour(run / "pictures")}
    return (
        row
        | {"gradients": round(stage["gradients"]), "steps": stage["steps"]}
        | {k: round(v, 4) for k, v in scores.items()}
    )


def _colour(pictures: Path) -> float:
    """The outputs' chroma over the references'. Too high a rate drains it long before PSNR shows that."""
    totals = np.zeros(3)
    for path in pictures.rglob("*.png"):
        with Image.open(path) as picture:  # input, output and reference; averaging takes the noise out
            small = np.asarray(picture.resize((3 * 64, 48), Image.Resampling.BOX))
        totals += np.ptp(small, axis=2).reshape(48, 3, 64).sum((0, 2))
    return float(totals[1] / totals[2]) if totals[2] else 1.0
