"""Deciding what is enhanced and where each result goes, before anything is written."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from lowlight.errors import LowlightError
from lowlight.photos.finding import file_id, walk
from lowlight.photos.formats import BY_SUFFIX, FORMATS, VIDEO_SUFFIXES, Format, format_of

WRITABLE = [name for name in FORMATS if name != "raw"]


@dataclass(frozen=True)
class Job:
    source: Path
    outputs: dict[str, Path]
    format: str | None  # None keeps the source's

    @property
    def is_video(self) -> bool:
        return _is_video(self.source)


@dataclass(frozen=True)
class Plan:
    jobs: list[Job] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)  # other files, by their suffix
    unreadable: list[str] = field(default_factory=list)  # what went wrong with each folder

    def others(self) -> str:
        return ", ".join(f"{count} {kind}" for kind, count in self.passed_over.most_common())


def plan(inputs: Sequence[Path], output: Path, extras: Sequence[str], format: str | None = None) -> Plan:
    """A file goes to output/<its name>, a folder's files keep their paths below it, and extras get subfolders.

    An `output` with an image's or a video's suffix is the one input's result. Refuses a plan that would overwrite an
    input, or send two inputs to one output.
    """
    wanted, made = None if format is None else _format(format), Plan()
    for given in inputs:
        if not given.exists():
            raise LowlightError(f"{given}: no such file or folder")
    if (output.suffix.lower() in BY_SUFFIX or _is_video(output)) and not output.is_dir():
        folder, named = output.parent, [(inputs[0], Path(output.name), _format_of_result(inputs, output, wanted))]
    elif output.exists() and not output.is_dir():
        raise LowlightError(f"{output} is a file; the output must be a folder")
    else:
        folder, named = output, _renamed(_find(inputs, output, made), wanted)
    for source, name, own in named:
        if extras and _is_video(source) and len(named) == 1:
            raise LowlightError(f"{source} is a video; --layers and --compare are for photos")
        png = name if name.suffix.lower() == ".png" else f"{name}.png"
        more = {kind: folder / kind / png for kind in extras if not _is_video(source)}
        made.jobs.append(Job(source, {"enhanced": folder / name} | more, None if own is None else own.name))
    _check_nothing_is_lost(made.jobs)
    return made


def _format(name: str) -> Format:
    found = BY_SUFFIX.get("." + name.lower().lstrip("."))
    if found is None or found.name not in WRITABLE:
        raise LowlightError(f"the format must be one of {', '.join(WRITABLE)}, not {name!r}")
    return found


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _format_of_result(inputs: Sequence[Path], output: Path, wanted: Format | None) -> Format | None:
    if len(inputs) > 1 or inputs[0].is_dir():
        raise LowlightError(f"{output} names one file; for several inputs the output must be a folder")
    if _is_video(inputs[0]) != _is_video(output):
        raise LowlightError(f"{inputs[0]} cannot become {output}: a video stays a video, and a photo a photo")
    own = None if _is_video(output) else _format(output.suffix)
    if wanted not in (None, own):
        raise LowlightError(f"--format and the suffix of {output} disagree")
    return own


def _find(inputs: Sequence[Path], output: Path, made: Plan) -> list[tuple[Path, Path]]:
    """Each file with its name in the output folder. One that is given twice counts once."""
    found = {}
    for given in inputs:
        paths = [given]
        if given.is_dir():
            if output.exists() and given.samefile(output):
                if len(inputs) > 1:  # as when a shell has expanded in/* for -o in/bright
                    continue
                raise LowlightError(f"{output} is an input. Choose another folder, which may lie inside it")
            files, hidden, unreadable = walk(given, but=[output])
            paths = [path for path in files if _is_wanted(path)]
            made.passed_over.update(path.suffix.lower() or "without a suffix" for path in set(files) - set(paths))
            made.passed_over.update("hidden" for _ in hidden)
            made.unreadable.extend(unreadable)
        for path in paths:
            name = path.relative_to(given if given.is_dir() else given.parent)
            found[path.resolve() if path.exists() else path, name] = path, name
    if not found:
        others = f" (only {made.others()})" if made.passed_over else ""
        raise LowlightError(next(iter(made.unreadable), f"{inputs[0]} holds no photos or videos{others}"))
    return list(found.values())


def _is_wanted(path: Path) -> bool:
    if path.exists() and not path.is_file():  # reading a pipe would never end
        return False
    return path.suffix.lower() in BY_SUFFIX or _is_video(path) or _content(path) is not None


def _content(path: Path) -> Format | None:
    with suppress(Exception):  # reading it will give the cause
        return format_of(path)
    return None


def _renamed(found: list[tuple[Path, Path]], wanted: Format | None) -> list[tuple[Path, Path, Format | None]]:
    """A new format brings its suffix. Where a.dng and a.jpg would both become a.png, each keeps its old one too."""
    named = []
    for source, name in found:
        own = None if _is_video(source) else wanted or (FORMATS["tiff"] if _content(source) is FORMATS["raw"] else None)
        keeps = own is None or BY_SUFFIX.get(name.suffix.lower()) is own
        named.append((source, name, name if own is None or keeps else name.with_suffix(own.suffix), own))
    claims = Counter(_key(new) for _, _, new, _ in named)
    return [
        (source, new if new == name or claims[_key(new)] == 1 else Path(f"{name}{new.suffix}"), own)
        for source, name, new, own in named
    ]


def _check_nothing_is_lost(jobs: list[Job]) -> None:
    sources = {file_id(job.source) for job in jobs if job.source.exists()}
    owners: dict[str, Job] = {}
    for job in jobs:
        for path in job.outputs.values():
            if path.exists() and file_id(path) in sources:
                raise LowlightError(f"{path} is an input, and would be overwritten. Choose another output")
            owner = owners.setdefault(_key(path.resolve()), job)
            if owner is not job:
                raise LowlightError(f"{owner.source} and {job.source} would both go to {path}. Enhance them separately")


def _key(path: Path) -> str:
    """Many disks ignore letter case, and how an accent is encoded."""
    return unicodedata.normalize("NFC", str(path)).casefold()
