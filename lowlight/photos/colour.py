"""Images in one colour space, for scoring and training."""

from pathlib import Path

import numpy as np

from lowlight.errors import LowlightError
from lowlight.photos import profiles
from lowlight.photos.photo import Photo, to_16_bits
from lowlight.photos.reading import read_photo


def read_srgb(path: Path) -> np.ndarray:
    try:
        return in_srgb(read_photo(path))
    except ValueError as error:
        raise LowlightError(f"cannot read {path}: {error}") from error


def in_srgb(photo: Photo) -> np.ndarray:
    """(h, w, 3) sRGB, at the file's depth and without its alpha.

    A file with another profile is converted to 16 bits, so that it is not rounded twice. What sRGB lacks is clipped.
    """
    if profiles.is_hdr(photo.metadata.cicp):
        raise ValueError("it is HDR; save it as sRGB")
    if profiles.is_srgb(profile := profiles.profile_of(photo.metadata)):  # CMYK was converted on reading
        return photo.pixels
    strips = np.array_split(photo.pixels, 1 + len(photo.pixels) // 256)
    return np.vstack([profiles.transformed(to_16_bits(strip), profile) for strip in strips])
