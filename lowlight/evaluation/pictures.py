"""The images in the folder of a run or an evaluation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lowlight.photos.photo import Photo
from lowlight.photos.writing import write_photo


def save_pictures(folder: Path, name: str, pair: np.ndarray, output: np.ndarray, files: Sequence[Path]) -> None:
    """The output; and the input, the output and any reference side by side. As private as the pair's `files`."""
    for kind, pixels in (("enhanced", output), ("pictures", np.hstack([pair[0], output, *pair[1:]]))):
        write_photo(folder / kind / f"{name}.png", Photo(pixels), source=files)
