"""Pictures in one colour space, for scoring and training."""

from functools import cache
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np

from lowlight.errors import LowlightError, first_line
from lowlight.photos.photo import to_16_bits
from lowlight.photos.reading import read_photo


def read_srgb(path: Path) -> np.ndarray:
    """Upright (h, w, 3) sRGB, at the file's depth and without its alpha.

    A file with another profile is converted to 16 bits, so that it is not rounded twice. What sRGB lacks is clipped.
    """
    photo = read_photo(path)
    profile = photo.info.get("icc_profile")
    try:
        if not profile or photo.colours == "CMYK" or _is_srgb(profile):  # CMYK was converted on reading
            return photo.pixels
        return np.vstack(
            [_to_srgb(strip, profile) for strip in np.array_split(photo.pixels, 1 + len(photo.pixels) // 256)]
        )
    except (imagecodecs.CmsError, ValueError) as error:
        raise LowlightError(f"cannot read {path}: its colour profile is damaged ({first_line(error)})") from error


def _to_srgb(pixels: np.ndarray, profile: bytes) -> np.ndarray:
    gray = profile[16:20] == b"GRAY"
    stored = np.ascontiguousarray(to_16_bits(pixels[..., 0] if gray else pixels))
    spaces: dict[str, Any] = {"colorspace": "gray" if gray else "rgb", "outcolorspace": "rgb"}
    # Relative colorimetric; and 0x100 turns off a lookup table that is coarse in the shadows.
    return imagecodecs.cms_transform(stored, profile, imagecodecs.cms_profile("srgb"), **spaces, intent=1, flags=0x100)


@cache
def _is_srgb(profile: bytes) -> bool:
    """Its many versions differ by less than a gray level or two."""
    levels = np.array([0, 4, 16, 48, 96, 160, 255], np.uint8)
    lattice = np.stack(np.meshgrid(levels, levels, levels), -1).reshape(1, -1, 3)
    lattice = lattice[..., :1].repeat(3, 2) if profile[16:20] == b"GRAY" else lattice
    return bool(abs(_to_srgb(lattice, profile) / 257 - lattice).max() <= 2)
