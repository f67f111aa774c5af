"""Deciding where each result goes, before anything is written."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lowlight.errors import LowlightError
from lowlight.photos.finding import list_images


@dataclass(frozen=True)
class Job:
    source: Path
    outputs: dict[str, Path]


def plan(inputs: Sequence[Path], output_dir: Path, extras: Sequence[str]) -> list[Job]:
    """A file goes to output_dir/<its name>, a folder's files keep their paths below it, and extras get subfolders.

    Refuses a plan that would overwrite an input, or send two inputs to one output.
    """
    if output_dir.exists() and not output_dir.is_dir():
        raise LowlightError(f"{output_dir} is a file; the output must be a folder")
    jobs = []
    for source, name in _find(inputs):
        png = name if name.suffix.lower() == ".png" else f"{name}.png"
        jobs.append(Job(source, {"enhanced": output_dir / name} | {kind: output_dir / kind / png for kind in extras}))

    sources = {_file_id(job.source) for job in jobs if job.source.exists()}
    owners: dict[str, Job] = {}
    for job in jobs:
        for path in job.outputs.values():
            if path.exists() and _file_id(path) in sources:
                raise LowlightError(f"{path} is an input, and would be overwritten. Choose a folder outside the inputs")
            # Many disks ignore letter case, and how an accent is encoded.
            owner = owners.setdefault(unicodedata.normalize("NFC", str(path.resolve())).casefold(), job)
            if owner is not job:
                raise LowlightError(f"{owner.source} and {job.source} would both go to {path}. Enhance them separately")
    return jobs


def _find(inputs: Sequence[Path]) -> list[tuple[Path, Path]]:
    """Each file with its name in the output folder. One that is given twice counts once."""
    found = {}
    for given in inputs:
        if not given.exists():
            raise LowlightError(f"{given}: no such file or folder")
        for path in list_images(given) if given.is_dir() else [given]:
            name = path.relative_to(given if given.is_dir() else given.parent)
            found[path.resolve(), name] = path, name
    return list(found.values())


def _file_id(path: Path) -> tuple[int, int]:
    """The same for every name and link of a file."""
    status = path.stat()
    return status.st_dev, status.st_ino
