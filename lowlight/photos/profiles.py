"""The ways in which a file says what its values mean, as ICC profiles."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import imagecodecs
import numpy as np

from lowlight.photos.metadata import Metadata, exif
from lowlight.photos.photo import to_16_bits

PQ, HLG = 16, 18
_D65 = (0.3127, 0.329)
_SRGB, _P3 = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06), (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
# By ITU-T H.273's codes. Any other transfer is shown, and so taken, as sRGB's.
_PRIMARIES = {9: (*_D65, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046), 11: (0.314, 0.351, *_P3), 12: (*_D65, *_P3)}
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
_UNSPECIFIED = 2


def is_hdr(cicp: tuple[int, int] | None) -> bool:
    return cicp is not None and cicp[1] in (PQ, HLG)


def profile_of(about: Metadata) -> bytes:
    """Nothing, for sRGB. For HDR it has only the primaries."""
    if about.cicp and (_UNSPECIFIED not in about.cicp or not about.icc):
        return made_of(_PRIMARIES.get(about.cicp[0]), _GAMMAS.get(about.cicp[1]))
    return about.icc or (imagecodecs.cms_profile("adobergb") if exif.says_adobe_rgb(about.exif) else b"")


def made_of(corners: Sequence[float] | None, gamma: float | None) -> bytes:
    """From the x and y of white, red, green and blue, and a gamma. None stands for sRGB's."""
    corners = corners or (*_D65, *_SRGB)
    if gamma is None and np.allclose(corners, (*_D65, *_SRGB), atol=1e-3):
        return b""
    values = np.linspace(0, 1, 4096)
    curve = np.where(values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92)
    tone: dict[str, Any] = {"gamma": gamma} if gamma else {"transferfunction": np.rint(65535 * curve).astype(np.uint16)}
    return imagecodecs.cms_profile("rgb", whitepoint=corners[:2], primaries=corners[2:], **tone)


def transformed(values: np.ndarray, profile: bytes) -> np.ndarray:
    """(h, w, 3) values in sRGB. Floats are not clipped."""
    gray = profile[16:20] == b"GRAY"
    spaces: dict[str, Any] = {"colorspace": "gray" if gray else "rgb", "outcolorspace": "rgb"}
    stored = np.ascontiguousarray(values[..., 0] if gray else values)
    try:
        # Relative colorimetric; and 0x100 turns off a lookup table that is coarse in the shadows.
        return imagecodecs.cms_transform(
            stored, profile, imagecodecs.cms_profile("srgb"), **spaces, intent=1, flags=0x100
        )
    except (imagecodecs.CmsError, ValueError) as error:
        raise ValueError("its colour profile is damaged") from error


@lru_cache(8)
def is_srgb(profile: bytes) -> bool:
    """Its many versions differ by less than a gray level or two. A profile for other channels is ignored by viewers."""
    if not profile or profile[16:20] in (b"CMYK", b"Lab ", b"YCbr"):
        return True
    levels = np.array([0, 4, 16, 48, 96, 160, 255], np.uint8)
    lattice = np.stack(np.meshgrid(levels, levels, levels), -1).reshape(1, -1, 3)
    lattice = lattice[..., :1].repeat(3, 2) if profile[16:20] == b"GRAY" else lattice
    return bool(abs(transformed(to_16_bits(lattice), profile) / 257 - lattice).max() <= 2)
