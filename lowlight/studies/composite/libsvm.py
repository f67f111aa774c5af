"""Reading LIBSVM files: a label and index:value pairs on each line."""

import bz2
import codecs
import gzip
import io
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_file

from lowlight.errors import LowlightError, first_line

MAX_ENTRIES = 100_000_000  # samples times features, which are held dense
_UNPACK: dict[str, Callable[[bytes], bytes]] = {".bz2": bz2.decompress, ".gz": gzip.decompress, ".xz": lzma.decompress}


def read_libsvm(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """(samples, features) and the labels."""
    try:
        content = _UNPACK.get(path.suffix.lower(), bytes)(path.read_bytes())
    except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error) as error:
        raise LowlightError(f"cannot read {path}: {getattr(error, 'strerror', None) or first_line(error)}") from error
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if wide else "utf-8-sig", errors="replace")
    lines = [" ".join(line.split()) for line in text.splitlines()]
    try:
        features, labels = _parse(lines)
    except ValueError:
        raise LowlightError(
            f"{path} is not in LIBSVM's format, `label index:value ...`: {_first_fault(lines)}"
        ) from None
    if len(labels) < 2 or not features.count_nonzero():
        raise LowlightError(f"{path} needs at least two samples, and a feature that is not 0")
    if (entries := features.shape[0] * features.shape[1]) > MAX_ENTRIES:
        raise LowlightError(f"{path} has {entries:,} samples times features, and the limit is {MAX_ENTRIES:,}")
    return features.toarray(), labels


def _parse(lines: list[str]) -> tuple[Any, np.ndarray]:
    try:
        features, labels = load_svmlight_file(io.BytesIO("\n".join(lines).encode(errors="replace")))
    except OverflowError:
        raise ValueError("an index is too large") from None
    if not (np.all(abs(features.data) < 1e100) and np.all(abs(labels) < 1e100)):
        raise ValueError("a value is not a finite number below 1e100")
    return features, labels


def _first_fault(lines: list[str], before: int = 0) -> str:
    """By bisection, since scikit-learn does not say where."""
    middle = max(1, len(lines) // 2)
    try:
        _parse(lines[:middle])
    except ValueError as error:
        return f"line {before + 1}: {first_line(error)}" if middle == 1 else _first_fault(lines[:middle], before)
    return _first_fault(lines[middle:], before + middle)
