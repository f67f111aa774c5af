"""Finding picture files."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from lowlight.errors import LowlightError

SUFFIXES = {".bmp", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}


def is_stray(name: str) -> bool:
    """What macOS, Jupyter and network drives leave in folders."""
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def list_images(folder: Path) -> list[Path]:
    """The images in a folder and below it, with 9.png before 10.png."""
    if not folder.is_dir():
        raise LowlightError(f"{folder}: no such folder")
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not is_stray(name)]
        found += [Path(parent, name) for name in names if not is_stray(name) and Path(name).suffix.lower() in SUFFIXES]
    if not found:
        raise LowlightError(f"{folder} holds no images ({', '.join(sorted(SUFFIXES))})")
    return natural_order(found)


def natural_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)), path))
