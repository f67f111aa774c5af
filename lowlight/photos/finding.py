"""Finding image files."""

import os
import re
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lowlight.errors import LowlightError
from lowlight.photos.formats import BY_SUFFIX

SUFFIXES = {suffix for suffix, kind in BY_SUFFIX.items() if kind.name not in ("raw", "gif")}  # of a data set's images


class Contents(NamedTuple):
    files: list[Path]  # with 9.png before 10.png
    hidden: list[Path]  # files and folders
    unreadable: list[str]  # what went wrong with each folder


def is_stray(name: str) -> bool:
    """What macOS, Jupyter and network drives leave in folders."""
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def file_id(path: Path) -> tuple[int, int]:
    """The same for every name and link of a file or a folder."""
    status = path.stat()
    return status.st_dev, status.st_ino


def walk(folder: Path, but: Iterable[Path] = ()) -> Contents:
    """All that is in a folder and below it. Each folder is read once, by its own name rather than a link's."""
    found, waiting = Contents([], [], []), deque([folder])
    seen = {file_id(path) for path in but if path.is_dir()} - {file_id(folder)}
    while waiting:
        parent = waiting.popleft()
        try:
            if file_id(parent) in seen:
                continue
            seen.add(file_id(parent))
            for entry in sorted(os.scandir(parent), key=lambda entry: entry.name):
                if is_stray(entry.name):
                    found.hidden.append(parent / entry.name)
                elif os.path.isdir(entry):  # noqa: PTH112 (unlike the others, it takes a link to itself for a file)
                    (waiting.append if entry.is_symlink() else waiting.appendleft)(parent / entry.name)
                else:
                    found.files.append(parent / entry.name)
        except OSError as error:
            found.unreadable.append(f"cannot read {parent}: {error.strerror}")
    return found._replace(files=natural_order(found.files))


def list_images(folder: Path) -> list[Path]:
    """A data set's images in a folder and below it."""
    if not folder.is_dir():
        raise LowlightError(f"{folder}: no such folder")
    files, _, unreadable = walk(folder)
    if unreadable:
        raise LowlightError(unreadable[0])
    if not (found := [path for path in files if path.suffix.lower() in SUFFIXES]):
        raise LowlightError(f"{folder} holds no images ({', '.join(sorted(SUFFIXES))})")
    return found


def natural_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)), path))
