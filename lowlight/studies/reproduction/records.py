"""A cell's record: all that the tables need of it, and where it came from. Records hold no path."""

import json
import os
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import torch

from lowlight.compat.records import lacks_lpips
from lowlight.config.keys import describe_changes, flatten
from lowlight.errors import LowlightError, first_line
from lowlight.files import check_format, write_json
from lowlight.hardware.devices import describe_machine

FORMAT_VERSION = 1

Record = dict[str, Any]
Rows = dict[str, list[Record]]  # each row's records, by seed


def path(folder: Path, cell: str) -> Path:
    return folder / "records" / f"{cell}.json"


def write(folder: Path, cell: str, record: Record) -> None:
    write_json(path(folder, cell), {"format_version": FORMAT_VERSION} | record)


def read(file: Path) -> Record:
    try:
        record = json.loads(file.read_bytes())
        check_format(file, record["format_version"], FORMAT_VERSION)
        for key in (
            "row",
            "seed",
            "protocol",
            "config",
            "provenance",
            "diverged" if "diverged" in record else "per_image",
        ):
            record[key]
    except (ValueError, KeyError, TypeError) as error:
        raise LowlightError(f"{file} is damaged ({first_line(error)}). Move it away to make it again") from error
    return record


def is_complete(file: Path) -> bool:
    return file.exists() and not lacks_lpips(read(file))


def files(folder: Path) -> list[Path]:
    return sorted(folder.glob("records/*/[!.]*.json"))


def read_all(folder: Path) -> Rows:
    """Refuses records that do not belong in one table."""
    found = {file: read(file) for file in files(folder)}
    if not found:
        raise LowlightError(f"{folder / 'records'} holds no records; `lowlight reproduce` makes them")
    first: dict[object, tuple[Path, Mapping[str, Any]]] = {}
    rows: Rows = defaultdict(list)
    for file, record in found.items():
        row, seed = record["row"], record["seed"]
        config = {key: value for key, value in record["config"].items() if not key.endswith("seed")}
        shared: dict[object, Mapping[str, Any]] = {
            "all": scoring_protocol(record["protocol"]),
            ("trained", seed is not None): {} if seed is None else record["protocol"],
            ("row", row): config,
            ("seed", seed): {"start": record.get("start")},
        }
        for group, values in shared.items():
            other, expected = first.setdefault(group, (file, values))
            if changes := describe_changes(flatten(expected), flatten(values)):
                raise LowlightError(f"{file} and {other} cannot share a table: {changes}")
        if any(seed == known["seed"] for known in rows[row]):
            raise LowlightError(f"{file} is a second record of {row} with seed {seed}")
        rows[row].append(record)
    return {row: sorted(own, key=lambda record: record["seed"] or 0) for row, own in rows.items()}


def scoring_protocol(protocol: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a protocol that matters to a method which trains nothing. Its record fits any training budget."""
    return {key: value for key, value in protocol.items() if key != "training"} | {
        "budget": {key: protocol["budget"][key] for key in ("crop_to", "max_pairs")}
    }


def protocol_of(rows: Rows) -> Record:
    """A trained row's, if there is one."""
    return min((own[0] for own in rows.values()), key=lambda record: record["seed"] is None)["protocol"]


def error_ratio(errors: Sequence[Mapping[str, float]]) -> float | None:
    """An estimator's squared error over a plain batch's mean one: the median of a run's probes, which vary widely."""
    ratios = [probe["error"] / probe["batch_error"] for probe in errors if probe["batch_error"] > 0]
    return median(ratios) if ratios else None


def without_optimizer(recipe: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: value for key, value in recipe.items() if not key.startswith(("optimizer.", "stages.finetune.optimizer."))
    }


def provenance(device: torch.device, jobs: int) -> dict[str, Any]:
    return {"commit": _commit(), **describe_machine(device, bfloat16=False), "cells_at_once": jobs}


def _commit() -> str | None:
    """Of the checkout that is running, or the one that a Docker image was built from."""
    checkout = Path(__file__).parents[3]
    if not (checkout / ".git").exists() or shutil.which("git") is None:
        return os.environ.get("LOWLIGHT_COMMIT") or None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=False).stdout.strip() or None
