"""The one reader of image files."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lowlight.errors import LowlightError, first_line
from lowlight.photos.formats import format_of
from lowlight.photos.photo import MAX_PIXELS, Photo, TooLarge, to_8_bits

_KNOWN = "JPEG, PNG, TIFF, WebP, HEIC, AVIF, JPEG XL, GIF, BMP or camera raw"


def read_photo(path: Path) -> Photo:
    try:
        if (found := format_of(path)) is None:
            raise ValueError(f"not a {_KNOWN} file" if path.stat().st_size else "it is empty")
        return replace(found.codec().read(path), format=found.name)
    except TooLarge as error:
        raise LowlightError(f"{path} is past the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except Exception as error:  # each decoder has its own kinds for a damaged file
        raise LowlightError(f"cannot read {path}: {getattr(error, 'strerror', None) or first_line(error)}") from error


def read_rgb(path: Path) -> np.ndarray:
    """An image as upright (h, w, 3) 8-bit RGB, as it is stored and without its alpha."""
    return to_8_bits(read_photo(path).pixels)
