"""`lowlight tune`: the same few short trials for every optimizer. None sees a test image."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from lowlight.config.keys import Values
from lowlight.errors import Diverged, LowlightError
from lowlight.evaluation.tables import Table, markdown, number
from lowlight.files import as_csv, write_atomically
from lowlight.messages import log
from lowlight.runs.identity import identity
from lowlight.runs.outputs import check_ours, write_ours
from lowlight.runs.stored import read_result
from lowlight.studies.grids import Costs, Trial, best_rate, beyond_the_edge, search_in_rounds
from lowlight.studies.reproduction.cells import Cell, estimator_errors, start_cell, train_cell
from lowlight.studies.reproduction.dataset import Dataset, prepare
from lowlight.studies.reproduction.records import error_ratio
from lowlight.studies.reproduction.settings import rule, training_command
from lowlight.studies.reproduction.workers import Task, run_tasks
from lowlight.training.checkpoint import load_checkpoint


def tune(settings: Values) -> None:
    """Writes trials.csv, and prints the overrides that use its best rates. It changes no config."""
    data, tuning = prepare(settings), settings["tuning"]
    folder = Path(settings["run_dir"], "tuning" if tuning["overrides"] else "")  # its start is not that of the tables
    settings = settings | {"overrides": [*tuning["overrides"], *settings["overrides"]]}
    check_ours("tune", folder, ["trials.csv"])
    grids = _grids(settings)
    # Making a trial checks its settings, so that a fault shows before the work.
    trials = {(name, lr): _trial(settings, data, name, lr) for name, rates in grids.items() for lr in rates}
    if not tuning["weights"]:
        start = start_cell(settings, data, 0)
        _run({start.name: partial(train_cell, start, folder)}, settings)
    outcomes: dict[Trial, dict[str, Any]] = {}

    def run_round(wanted: list[Trial]) -> list[Any]:
        cells = {trial: trials.get(trial) or _trial(settings, data, *trial) for trial in wanted}
        _run({cell.name: partial(_try, cell, folder) for cell in cells.values()}, settings)
        outcomes.update({trial: _outcome(trial, folder / "runs" / cell.name) for trial, cell in cells.items()})
        return [cost(outcomes[trial], tuning["min_colour"]) for trial in wanted]

    found = search_in_rounds(run_round, grids, tuning["extra_rates"])
    for name in filter(lambda name: beyond_the_edge(found[name]), found):
        log.warning(f"{name}'s best rate is at the edge of its grid. Raise tuning.extra_rates")
    best = winners(found)
    rows = [
        outcomes[name, lr] | {"chosen": (name, lr) in best.values()} for name in found for lr in sorted(found[name])
    ]
    write_ours("tune", folder, {"trials.csv": as_csv(rows)})
    columns = {key: number(key, "") for key in rows[0]}
    print(markdown(Table("trials", "Trials: scores on the validation split, and the training loss", rows, columns, [])))
    print("To use them:", *(f"budget.rates.{optimizer}={lr}" for optimizer, (_, lr) in best.items()))
    for optimizer, (name, _) in best.items():
        if name != optimizer:
            print(f"{optimizer} did best with:", *_variant(settings, name))


def _grids(settings: Values) -> dict[str, list[float]]:
    """The first rates of each optimizer, and of each of its variants, under the name "optimizer/variant"."""
    grids: dict[str, list[float]] = {}
    tuning = settings["tuning"]
    for optimizer in dict.fromkeys(settings["same_rate"].get(name, name) for name in settings["optimizers"]):
        rates, variants = tuning["rates"].get(optimizer), tuning["variants"].get(optimizer) or {}
        if not isinstance(rates, list) or not rates:
            raise LowlightError(f"tuning.rates.{optimizer} must be a list of learning rates")
        if not isinstance(variants, dict) or not all(isinstance(words, list) for words in variants.values()):
            raise LowlightError(f"tuning.variants.{optimizer} must give a list of overrides for each name")
        grids |= dict.fromkeys([optimizer, *(f"{optimizer}/{variant}" for variant in variants)], rates)
    return grids


def _variant(settings: Values, name: str) -> list[str]:
    optimizer, _, variant = name.partition("/")
    return settings["tuning"]["variants"][optimizer][variant] if variant else []


def winners(found: Mapping[str, Costs]) -> dict[str, Trial]:
    """Each optimizer's best trial, among those of all its variants. One whose trials all diverged has none."""
    bests = [(name, lr) for name, costs in found.items() if (lr := best_rate(costs)) is not None]
    best: dict[str, Trial] = {}
    for name, lr in sorted(bests, key=lambda trial: found[trial[0]][trial[1]]):
        best.setdefault(name.partition("/")[0], (name, lr))
    return best


def _trial(settings: Values, data: Dataset, name: str, lr: float) -> Cell:
    optimizer, budget = name.partition("/")[0], settings["budget"]
    stage = {"gradients": budget["trial_steps"], "counts": budget["trial_counts"], "validations": 0}
    stage["probes"] = budget["probes"] // 2 if optimizer in settings["probed"] else 0
    short = [f"stages.finetune.{key}={value}" for key, value in stage.items()]
    scoring = "score_on=validation", "metrics=[psnr,ssim,chroma]"
    own = *rule(settings, optimizer, lr), *_variant(settings, name)
    config = training_command(settings, data.root, *short, *scoring, *own)
    config.settings.weights = settings["tuning"]["weights"]
    return Cell(f"trials/{name}-{lr}", 0, identity(config), config)


def _run(tasks: Mapping[str, Task], settings: Values) -> None:
    if failed := run_tasks(tasks, settings):
        raise LowlightError(f"{', '.join(failed)} failed; the same command tries again")


def cost(outcome: Mapping[str, Any], min_colour: float) -> tuple[bool, float] | None:
    """Trials that kept their colour rank first, and then those with a lower training loss.

    At a constant rate, PSNR swings by a decibel from step to step, so it would choose by chance.
    """
    return None if outcome["loss"] is None else (outcome["colour"] < min_colour, outcome["loss"])


def _try(trial: Cell, folder: Path) -> None:
    try:
        train_cell(trial, folder)
    except Diverged as error:
        write_atomically(folder / "runs" / trial.name / "diverged.txt", str(error).encode())


def _outcome(trial: Trial, run: Path) -> dict[str, Any]:
    """`loss` is a mean over the second half of the steps, and `error` is the estimator's over a plain batch's."""
    row: dict[str, Any] = {"optimizer": trial[0], "lr": trial[1]}
    if not (run / "metrics.json").exists() or (checkpoint := load_checkpoint(run / "last.ckpt")) is None:
        return row | dict.fromkeys(("gradients", "steps", "psnr", "ssim", "colour", "loss", "error"))
    result, history = read_result(run), checkpoint["history"]
    stage = result["stages"]["finetune"]
    chromas = [scores["chroma"] for scores in result["per_image"].values() if scores.get("chroma") is not None]
    losses = [logged["loss/total"] for logged in history if 2 * logged["step"] > stage["steps"]]
    scores = {key: result[key] for key in ("psnr", "ssim")} | {"colour": fmean(chromas or [1]), "loss": fmean(losses)}
    scores["error"] = error_ratio(estimator_errors(history))
    rounded = {key: value and round(value, 4) for key, value in scores.items()}
    return row | {"gradients": round(stage["gradients"]), "steps": stage["steps"]} | rounded
