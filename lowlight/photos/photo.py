"""A picture, and all that its file says besides the colours."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image


@dataclass(frozen=True)
class Photo:
    pixels: np.ndarray  # upright RGB, (h, w, 3), uint8 or uint16
    alpha: np.ndarray | None = None  # (h, w), of the same type
    colours: str = "RGB"  # how the file stores them: "RGB", "L" or "CMYK"
    format: str = "PNG"  # by Pillow's name, from the file's content
    bits: int = 8  # a channel has 8 or 16, or in HEIC 10 or 12
    exif: Image.Exif = field(default_factory=Image.Exif)
    info: dict = field(default_factory=dict)  # the colour profile, resolution and XMP, by Pillow's names


def to_8_bits(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.dtype == np.uint8 else ((pixels.astype(np.uint32) + 128) // 257).astype(np.uint8)


def to_16_bits(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.dtype == np.uint16 else pixels * np.uint16(257)
