"""`lowlight reproduce`: make the cells that have no record yet, then report."""

from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from lowlight import __version__
from lowlight.config.keys import Values, describe_changes, flatten
from lowlight.errors import LowlightError
from lowlight.messages import log
from lowlight.runs.identity import identity
from lowlight.studies.reproduction import records
from lowlight.studies.reproduction.cells import Cell, plan, run_cell
from lowlight.studies.reproduction.dataset import Dataset, prepare
from lowlight.studies.reproduction.measure import table_scorer
from lowlight.studies.reproduction.report import check_report, write_report
from lowlight.studies.reproduction.settings import training_command, under_each_release
from lowlight.studies.reproduction.workers import run_tasks


def reproduce(settings: Values) -> None:
    folder, data = Path(settings["run_dir"]), prepare(settings)
    check_report(folder)
    cells, protocol = _plan_to_match(folder, settings, data)

    def recorded(name: str) -> bool:
        return records.is_complete(records.path(folder, name))

    chosen = [cell for cell in cells if any(fnmatchcase(cell.name, str(only)) for only in settings["only"] or ["*"])]
    if not chosen:
        raise LowlightError(f"only: no cell matches; they have names like {cells[0].name} and {cells[-1].name}")
    wanted = {cell.name for cell in chosen if not recorded(cell.name)}
    log.info(f"{folder}: {len(wanted)} of {len(chosen)} cells to make")
    if wanted:
        table_scorer(settings)  # a failed download shows before the work
    starts = {cell.start for cell in cells if cell.name in wanted and cell.start is not None}
    kept = {name for name in starts if recorded(name) and (folder / "runs" / name / "model.safetensors").exists()}
    wanted |= starts - kept

    tasks = {cell: partial(run_cell, cell, settings, data, protocol) for cell in cells if cell.name in wanted}
    failed = run_tasks({cell.name: task for cell, task in tasks.items() if cell.start is None}, settings)
    rest = {cell.name: task for cell, task in tasks.items() if cell.start not in (None, *failed)}
    failed += run_tasks(rest, settings)
    if records.files(folder):
        write_report(folder)
    if failed:
        raise LowlightError(f"{', '.join(failed)} failed; the same command tries again")


def _protocol(settings: Values, data: Dataset) -> dict[str, Any]:
    """What all the records of a table must have in common."""
    shared = records.without_optimizer(identity(training_command(settings, data.root)))
    return {
        "budget": {key: settings["budget"][key] for key in ("name", "gradients", "crop_to", "max_pairs")},
        "data": data.hash,
        "test_pictures": [pair.name for pair in data.test],
        "showcase": {label: pair.name for label, pair in data.showcase.items()},
        "noise": settings["noise"],
        "lpips": settings["lpips"],
        "training": {key: value for key, value in shared.items() if key != "seed"},
    }


def _plan_to_match(folder: Path, settings: Values, data: Dataset) -> tuple[list[Cell], dict[str, Any]]:
    """Before any work: the records that are there must be what this command makes, or made under earlier defaults."""
    found, refusals = {file: records.read(file) for file in records.files(folder)}, []
    for version in under_each_release(settings):
        cells, protocol = plan(version, data), _protocol(version, data)
        recipes = {records.path(folder, cell.name): cell.recipe for cell in cells}
        if not (refusal := _first_mismatch(found, recipes, protocol)):
            return cells, protocol
        refusals.append(refusal)
    raise LowlightError(f"{refusals[0]}. Repeat its command, or choose another run_dir")


def _first_mismatch(found: dict[Path, records.Record], recipes: dict[Path, Any], protocol: dict[str, Any]) -> str:
    for file, record in found.items():
        part = records.scoring_protocol if record["seed"] is None else dict
        changes = describe_changes(flatten(part(record["protocol"])), flatten(part(protocol)))
        # A classical method's settings are ours alone, so an earlier release's record of one stands.
        stands = record["seed"] is None and record["provenance"]["lowlight"] != __version__
        if not changes and file in recipes and not stands:
            changes = describe_changes(record["config"], recipes[file])
        if changes:
            return f"{file} was made another way: {changes}"
    return ""
