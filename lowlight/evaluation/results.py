"""Finding finished runs and evaluations, and telling which test set each was scored on."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from lowlight.compat.records import shared_fingerprint
from lowlight.config.keys import Flat
from lowlight.errors import LowlightError
from lowlight.evaluation.statistics import Sample
from lowlight.files import check_format
from lowlight.runs.identity import run_settings
from lowlight.runs.stored import METRICS_VERSION, read_config

SWEEP_LIST = "runs.json"  # in a sweep's folder: its runs' folders, relative to it


@dataclass(frozen=True, eq=False)
class Result:
    folder: Path
    metrics: dict[str, Any]
    settings: Flat  # all that decides the result, with `seed` and `given`
    data: Path  # where its images came from
    name: str | None = None  # that the user gave its row

    @property
    def sample(self) -> Sample:
        return Sample(self.settings.get("seed"), self.metrics["per_image"])


class _Stored(BaseModel):
    """What tells a result of ours from other JSON."""

    format_version: int
    per_image: dict[str, dict[str, float | None]] = Field(min_length=1)
    scored_on: str
    fingerprints: dict[str, Any] = Field(min_length=1)
    subject: dict[str, Any] | None = None


def find_results(arguments: Iterable[Path]) -> tuple[list[Result], list[Path]]:
    """The results in and below each FOLDER or NAME=FOLDER, and the runs there that have not finished."""
    found: dict[Path, tuple[Path, str | None]] = {}
    for argument in arguments:
        name, given = _named(argument)
        if not (inside := _search(given)):
            raise LowlightError(f"{given} holds no run or evaluation" if given.is_dir() else f"{given}: no such folder")
        found |= {path.resolve(): (path, name) for path in inside if name or path.resolve() not in found}
    unfinished = [path for path, _ in found.values() if not (path.is_file() or (path / "metrics.json").exists())]
    results = [result for path, name in found.values() if path not in unfinished for result in _read(path, name)]
    if not results:
        raise LowlightError(f"{unfinished[0]} has not finished")
    return results, unfinished


def _named(argument: Path) -> tuple[str | None, Path]:
    """Both a name and a path may hold an equals sign: the longest path that exists is the folder."""
    parts = str(argument).split("=")
    for index in range(len(parts)):
        if parts[index] and (path := Path("=".join(parts[index:])).expanduser()).exists():
            return "=".join(parts[:index]) or None, path
    return None, argument


def _search(folder: Path) -> list[Path]:
    if folder.is_file():  # what `evaluate --json` printed, or a folder's own metrics.json
        return [folder.parent if folder.name == "metrics.json" else folder]
    found = []
    for parent, children, files in os.walk(folder):
        children.sort()
        if "metrics.json" in files or "last.ckpt" in files:
            children.clear()
            found.append(Path(parent))
        elif SWEEP_LIST in files:
            try:
                runs = TypeAdapter(list[str]).validate_json(Path(parent, SWEEP_LIST).read_bytes())
            except ValidationError:
                continue  # another program's file of that name
            found += [Path(os.path.normpath(Path(parent, run))) for run in runs]
    return found


def _read(source: Path, name: str | None) -> list[Result]:
    path = source if source.is_file() else source / "metrics.json"
    foreign = LowlightError(f"{path} is not a result of `lowlight train` or `lowlight evaluate`, or is damaged")
    try:
        content = json.loads(path.read_bytes())
        several = [content] if "format_version" in content else list(content.values())  # one for each data set
        for metrics in several:
            check_format(path, metrics["format_version"], METRICS_VERSION)
            _Stored.model_validate(metrics, strict=True)
    except (ValueError, TypeError, KeyError, AttributeError):
        raise foreign from None
    if several and all(metrics.get("subject") for metrics in several):
        return [Result(source, own, own["subject"], Path(own.get("data", source)), name) for own in several]
    if several != [content] or source.is_file():
        raise foreign
    command = read_config(source)[0]
    data = command.settings.data
    root = data.root or data.source["_target_"].rpartition(".")[2].removesuffix("_or_root")
    return [Result(source, content, run_settings(command), Path(root if isinstance(root, str) else root[0]), name)]


def group_test_sets(results: Sequence[Result]) -> dict[str, list[Result]]:
    """The results by the images that they scored, under the end of each test set's path."""
    groups: list[list[Result]] = []
    for result in results:
        if group := next((group for group in groups if _scored_alike(group[0], result)), None):
            group.append(result)
        else:
            groups.append([result])
    for length in range(1, max(len(group[0].data.parts) for group in groups) + 2):
        names = [_set_name(group[0], length) for group in groups]
        if len(set(names)) == len(names):
            return dict(zip(names, groups, strict=True))
    twice = next(name for name in names if names.count(name) > 1)
    first, second, *_ = (
        f"{group[0].folder} ({len(group[0].metrics['per_image'])} {group[0].metrics['scored_on']} images)"
        for name, group in zip(names, groups, strict=True)
        if name == twice
    )
    raise LowlightError(f"{first} and {second} were scored on different images of {twice}, and cannot share a table")


def _scored_alike(first: Result, second: Result) -> bool:
    ours, theirs = (item.metrics["fingerprints"] for item in (first, second))
    key = shared_fingerprint(ours, theirs)
    return ours.get(key) == theirs.get(key) and first.metrics["per_image"].keys() == second.metrics["per_image"].keys()


def _set_name(result: Result, length: int) -> str:
    name = Path(*result.data.parts[-length:]).as_posix()
    return name if result.metrics["scored_on"] == "test" else f"{name} ({result.metrics['scored_on']})"


def check_metrics(results: Sequence[Result]) -> None:
    """A metric's name must mean the same in all."""
    first: dict[str, tuple[Result, Any]] = {}
    for result in results:
        for name, about in result.metrics.get("metrics", {}).items():
            other, recipe = first.setdefault(name, (result, about["recipe"]))
            if recipe != about["recipe"]:
                raise LowlightError(
                    f"{other.folder} and {result.folder} define {name} differently, and cannot share a table"
                )
