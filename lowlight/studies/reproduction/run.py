"""`lowlight reproduce`: make the cells that have no record yet, then report."""

from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from lowlight.errors import LowlightError
from lowlight.messages import log
from lowlight.studies.reproduction import records
from lowlight.studies.reproduction.cells import Cell, plan, run_cell
from lowlight.studies.reproduction.dataset import Dataset, prepare
from lowlight.studies.reproduction.report import write_report
from lowlight.studies.reproduction.settings import recipe, training_config
from lowlight.studies.reproduction.workers import run_tasks
from lowlight.training.settings import Settings, describe_changes, flatten


def reproduce(settings: Settings) -> None:
    folder, data = Path(settings["run_dir"]), prepare(settings)
    cells, protocol = plan(settings, data), _protocol(settings, data)
    _check_records(folder, cells, protocol)

    def recorded(name: str) -> bool:
        return records.path(folder, name).exists()

    chosen = [cell for cell in cells if any(fnmatchcase(cell.name, str(only)) for only in settings["only"] or ["*"])]
    if not chosen:
        raise LowlightError(f"only: no cell matches; they have names like {cells[0].name} and {cells[-1].name}")
    wanted = {cell.name for cell in chosen if not recorded(cell.name)}
    log.info(f"{folder}: {len(wanted)} of {len(chosen)} cells to make")
    starts = {cell.start for cell in cells if cell.name in wanted and cell.start is not None}
    wanted |= {name for name in starts if not (recorded(name) and (folder / "runs" / name / "metrics.json").exists())}

    tasks = {cell: partial(run_cell, cell, settings, data, protocol) for cell in cells if cell.name in wanted}
    failed = run_tasks({cell.name: task for cell, task in tasks.items() if cell.start is None}, settings)
    rest = {cell.name: task for cell, task in tasks.items() if cell.start not in (None, *failed)}
    failed += run_tasks(rest, settings)
    if records.files(folder):
        write_report(folder)
    if failed:
        raise LowlightError(f"{', '.join(failed)} failed; the same command tries again")


def _protocol(settings: Settings, data: Dataset) -> dict[str, Any]:
    """What all the records of a table must have in common."""
    shared = records.without_optimizer(recipe(training_config(settings, data.root)))
    return {
        "budget": {key: settings["budget"][key] for key in ("name", "gradients", "crop_to", "max_pairs")},
        "data": data.hash,
        "test_pictures": [pair.name for pair in data.test],
        "showcase": {label: pair.name for label, pair in data.showcase.items()},
        "noise": settings["noise"],
        "lpips": settings["lpips"],
        "training": {key: value for key, value in shared.items() if key != "seed"},
    }


def _check_records(folder: Path, cells: list[Cell], protocol: dict[str, Any]) -> None:
    """Before any work: what is there already must be what this command would make."""
    recipes = {records.path(folder, cell.name): cell.recipe for cell in cells}
    for file in records.files(folder):
        record = records.read(file)
        changes = describe_changes(flatten(record["protocol"]), flatten(protocol))
        if not changes and file in recipes:
            changes = describe_changes(record["config"], recipes[file])
        if changes:
            raise LowlightError(
                f"{file} was made another way: {changes}. Repeat its command, or choose another run_dir"
            )
