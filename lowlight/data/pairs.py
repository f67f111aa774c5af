"""Pairs of image files, matched by name."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from lowlight.errors import LowlightError
from lowlight.photos.colour import read_srgb
from lowlight.photos.finding import SUFFIXES, is_stray, list_images, natural_order
from lowlight.photos.photo import to_16_bits

# What folders of dark images and of references are called, and what marks their files' names.
LOW = ("low", "input", "lq", "dark")
HIGH = ("high", "normal", "target", "gt", "hq")
_MARKS = "|".join(LOW + HIGH)
_MARKED = re.compile(rf"(?:^|(?<=/))({_MARKS})[-_. ](?=[^/]+$)|[-_. ]({_MARKS})$")


class Pair(Protocol):
    """A dark image and its well-lit reference, if it has one."""

    @property
    def name(self) -> str: ...

    @property
    def files(self) -> tuple[Path, ...]: ...

    def load(self) -> np.ndarray:
        """Both images as (2, h, w, 3) sRGB of 8 or 16 bits, the reference second; or (1, h, w, 3)."""


@dataclass(frozen=True)
class FilePair:
    name: str
    files: tuple[Path, ...]

    def load(self) -> np.ndarray:
        images = [read_srgb(path) for path in self.files]
        if images[0].shape != images[-1].shape:
            sizes = [f"{path} is {x.shape[1]}x{x.shape[0]}" for path, x in zip(self.files, images, strict=True)]
            raise LowlightError(f"unequal sizes: {sizes[0]} but {sizes[1]}")
        return np.stack(images if images[0].dtype == images[-1].dtype else list(map(to_16_bits, images)))


def images_by_name(folder: Path) -> dict[str, Path]:
    """A name is the path below the folder, less its suffix, its letter case and the "low" of LOL-v2's low00001."""
    return by_name(list_images(folder), folder)


def by_name(paths: Iterable[Path], folder: Path) -> dict[str, Path]:
    return distinct((_name(path, folder), path) for path in paths)


def unmarked(name: str) -> str:
    """x, for x_low or x_gt."""
    return _MARKED.sub("", name, 1)


def is_marked_as_reference(name: str) -> bool:
    mark = _MARKED.search(name)
    return mark is not None and (mark[1] or mark[2]) in HIGH


def _name(path: Path, folder: Path) -> str:
    stem = re.sub(r"^(low|normal|high)[-_]?(?=\d)", "", path.stem.lower())
    return _as_text((path.parent.relative_to(folder) / stem).as_posix())


def _as_text(name: str) -> str:
    """Bytes that are not UTF-8 are spelled as in a URL, so that tables and figures can hold the name."""
    text = re.sub("[\udc80-\udcff]", lambda byte: f"%{os.fsencode(byte[0]).hex()}", name)
    return unicodedata.normalize("NFC", text.lower())


def distinct(named: Iterable[tuple[str, Path]]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for name, path in named:
        if found.setdefault(name, path) != path:
            raise LowlightError(f"{found[name]} and {path} have the same name, so they cannot be told apart")
    return found


def match_folders(first: Path, second: Path, sides: Sequence[dict[str, Path]] = ()) -> list[FilePair]:
    """Every image of one folder with its namesake in the other. x_low is a namesake of x_gt, and of x.

    `sides` has the two folders' images by name, if they are known.
    """
    sides = sides or [images_by_name(first), images_by_name(second)]
    if sides[0].keys() != sides[1].keys():
        shared = sides[0].keys() & sides[1].keys()
        sides = [
            distinct((name if name in shared else unmarked(name), path) for name, path in side.items())
            for side in sides
        ]
    return _match(sides[0], sides[1], first, second)


def match_in_one_folder(folder: Path) -> list[FilePair]:
    """Files such as x_low.jpg and x_gt.jpg, side by side. Empty if the folder lacks either kind."""
    files = natural_order(
        path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and not is_stray(path.name)
    )
    marked = [(mark, path) for path in files if (mark := _MARKED.search(_as_text(path.stem)))]
    left, right = (
        distinct((unmarked(mark.string), path) for mark, path in marked if (mark[1] or mark[2]) in words)
        for words in (LOW, HIGH)
    )
    return _match(left, right, folder, folder) if left and right else []


def _match(left: dict[str, Path], right: dict[str, Path], first: Path, second: Path) -> list[FilePair]:
    for mine, theirs, folder in ((left, right, second), (right, left, first)):
        require_partners([path for name, path in mine.items() if name not in theirs], folder)
    return [FilePair(name, (path, right[name])) for name, path in left.items()]


def require_partners(alone: Sequence[Path], folder: Path) -> None:
    if alone:
        more = f" (nor have {len(alone) - 1} more)" if len(alone) > 1 else ""
        raise LowlightError(f"{alone[0]} has no partner in {folder}{more}")


def file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def fingerprint(files: Iterable[Path]) -> str:
    """A hash of the files' contents in order, wherever they lie."""
    return hashlib.sha256(b"".join(map(file_digest, files))).hexdigest()
