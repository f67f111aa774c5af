"""An image, and all that its file says besides the colours."""

from dataclasses import dataclass, field

import numpy as np

from lowlight.photos.metadata import Metadata

MAX_PIXELS = 250_000_000
SEVERAL = "it holds several frames or pages; save them one to a file"
UNSUPPORTED = "its channels are floating-point, signed, 32-bit or Lab; save it as RGB with 8 or 16 bits"


class TooLarge(Exception):
    """A header claims more than `MAX_PIXELS`."""


@dataclass(frozen=True)
class Photo:
    pixels: np.ndarray  # upright RGB, (h, w, 3), uint8 or uint16
    alpha: np.ndarray | None = None  # (h, w), of the same type, and not multiplied in
    colours: str = "RGB"  # how the file stores them: "RGB", "L" or "CMYK"
    format: str = "png"  # from the file's content
    bits: int = 8  # a channel has 8 or 16, or in HEIC and AVIF 10 or 12
    lossy: bool = False
    metadata: Metadata = field(default_factory=Metadata)
    others: tuple["Photo", ...] = ()  # a HEIC's further images

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise TooLarge


def from_channels(
    channels: np.ndarray,
    metadata: Metadata,
    *,
    orientation: int | None = None,
    premultiplied: bool = False,
    lossy: bool = False,
) -> Photo:
    """A photo from gray or RGB channels, perhaps with alpha, that must be turned as EXIF's `orientation` says."""
    channels = upright(np.atleast_3d(channels), metadata.orientation() if orientation is None else orientation)
    alpha, gray = channels[..., -1] if channels.shape[2] in (2, 4) else None, channels.shape[2] < 3
    pixels = channels[..., :1].repeat(3, 2) if gray else channels[..., :3]
    if premultiplied and alpha is not None:
        white = np.iinfo(alpha.dtype).max
        pixels = np.rint(pixels * (np.float32(white) / alpha.clip(1)[..., None])).clip(0, white).astype(alpha.dtype)
    return Photo(pixels, alpha, "L" if gray else "RGB", bits=8 * pixels.itemsize, lossy=lossy, metadata=metadata)


def to_channels(photo: Photo) -> np.ndarray:
    """(h, w, c): gray or RGB, and its alpha."""
    channels = photo.pixels
    if photo.colours == "L":
        gray = sum(channels[..., band] * np.float32(share) for band, share in enumerate((0.299, 0.587, 0.114)))
        channels = np.rint(gray).astype(channels.dtype)[..., None]
    return np.ascontiguousarray(channels if photo.alpha is None else np.dstack([channels, photo.alpha]))


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def widened(samples: np.ndarray, bits: int) -> np.ndarray:
    """Samples of any depth up to 16 bits, scaled to fill 8 or 16."""
    dtype = np.uint8 if bits <= 8 else np.uint16
    if bits in (8, 16):
        return samples.astype(dtype, copy=False)
    return np.rint(np.linspace(0, np.iinfo(dtype).max, 2**bits)).astype(dtype).take(samples, mode="clip")


def to_8_bits(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.dtype == np.uint8 else ((pixels.astype(np.uint32) + 128) // 257).astype(np.uint8)


def to_16_bits(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.dtype == np.uint16 else pixels * np.uint16(257)
