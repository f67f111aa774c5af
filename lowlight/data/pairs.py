"""Pairs of image files, matched by name."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from lowlight.errors import LowlightError
from lowlight.photos.finding import list_images
from lowlight.photos.reading import read_rgb


class Pair(Protocol):
    """A dark picture and its well-lit reference."""

    @property
    def name(self) -> str: ...

    @property
    def files(self) -> tuple[Path, ...]: ...

    def load(self) -> np.ndarray:
        """Both pictures as 8-bit (2, h, w, 3), the reference second."""


@dataclass(frozen=True)
class FilePair:
    name: str
    files: tuple[Path, Path]

    def load(self) -> np.ndarray:
        images = [read_rgb(path) for path in self.files]
        if images[0].shape != images[1].shape:
            sizes = [f"{path} is {x.shape[1]}x{x.shape[0]}" for path, x in zip(self.files, images, strict=True)]
            raise LowlightError(f"unequal sizes: {sizes[0]} but {sizes[1]}")
        return np.stack(images)


def images_by_name(folder: Path) -> dict[str, Path]:
    """A name is the path below the folder, less its suffix, its letter case and the "low" of LOL-v2's low00001."""
    found: dict[str, Path] = {}
    for path in list_images(folder):
        stem = re.sub(r"^(low|normal|high)[-_]?(?=\d)", "", path.stem.lower())
        name = unicodedata.normalize("NFC", (path.parent.relative_to(folder) / stem).as_posix().lower())
        if found.setdefault(name, path) != path:
            raise LowlightError(f"{found[name]} and {path} have the same name, so they cannot be told apart")
    return found


def match_folders(first: Path, second: Path) -> list[FilePair]:
    """Every image of one folder with its namesake in the other."""
    left, right = images_by_name(first), images_by_name(second)
    for mine, theirs, folder in ((left, right, second), (right, left, first)):
        if alone := [path for name, path in mine.items() if name not in theirs]:
            more = f" (nor have {len(alone) - 1} more)" if len(alone) > 1 else ""
            raise LowlightError(f"{alone[0]} has no partner in {folder}{more}")
    return [FilePair(name, (path, right[name])) for name, path in left.items()]


def fingerprint(files: Iterable[Path]) -> str:
    """A hash of the files' contents in order, wherever they lie."""
    total = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()
