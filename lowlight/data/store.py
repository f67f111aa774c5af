"""Decoded pairs, kept for the length of a run."""

import io
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np

from lowlight.errors import LowlightError

Draw = Callable[[str], np.ndarray]


@dataclass(frozen=True, eq=False)
class StoredPair:
    name: str
    height: int
    width: int
    pictures: int  # 2, or 1 without a reference
    dtype: np.dtype
    _file: IO[bytes]
    _offset: int
    files: Sequence[Path] = ()  # that it was decoded from
    draw: Draw | None = None  # of an item of a random Dataset: its pixels under another seed

    def redrawn(self, key: str) -> "StoredPair":
        """The pair itself, unless it is random."""
        if self.draw is None:
            return self
        pixels = self.draw(key)
        rows = io.BytesIO(pixels.swapaxes(0, 1).tobytes())
        return replace(self, height=pixels.shape[1], width=pixels.shape[2], dtype=pixels.dtype, _file=rows, _offset=0)

    def read(self, top: int = 0, rows: int | None = None) -> np.ndarray:
        """Some rows, or all, as (images, rows, width, 3)."""
        row_bytes = self.pictures * self.width * 3 * self.dtype.itemsize
        self._file.seek(self._offset + top * row_bytes)
        data = self._file.read((rows or self.height) * row_bytes)
        return np.frombuffer(data, self.dtype).reshape(-1, self.pictures, self.width, 3).swapaxes(0, 1)


class Store:
    """Raw pixels in memory, which move to a nameless file in the temporary folder once they pass `memory_gb`.

    The rows of a pair's two images alternate, so a crop is one read, however large the data set is.
    """

    def __init__(self, memory_gb: float) -> None:
        self._file = tempfile.SpooledTemporaryFile(max(1, int(memory_gb * 1e9)))  # noqa: SIM115

    def add(self, name: str, pair: np.ndarray, files: Sequence[Path] = (), draw: Draw | None = None) -> StoredPair:
        offset = self._file.seek(0, io.SEEK_END)
        try:
            self._file.write(pair.swapaxes(0, 1).tobytes())
        except OSError as error:
            raise LowlightError(
                f"cannot keep decoded images in {tempfile.gettempdir()}: {error.strerror}. "
                "Raise data.memory_gb, or point TMPDIR at a larger disk"
            ) from error
        return StoredPair(name, pair.shape[1], pair.shape[2], len(pair), pair.dtype, self._file, offset, files, draw)

    def close(self) -> None:
        self._file.close()
