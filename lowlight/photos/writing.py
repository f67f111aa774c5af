"""The one writer of image files. A photo goes back into the form that it was read from."""

import io
import zlib
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms

from lowlight.errors import LowlightError, first_line
from lowlight.files import write_atomically
from lowlight.photos.photo import Photo
from lowlight.photos.reading import convert_profile

_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "PNG": {"compress_level": 3},
    "WEBP": {"lossless": True, "exact": True, "method": 1, "quality": 20},
    "HEIF": {"quality": 85},
    "BMP": {},
}
_Tag = ExifTags.Base
# The tags that say how a TIFF's pixels are laid out, or that point into the old file.
_LAYOUT_TAGS = {*range(254, 267), 273, 277, 278, 279, 280, 281, 284, 317, 320, *range(322, 326), 330, 338, 339, 347}
_LAYOUT_TAGS |= {*range(512, 533), 34377, 37724}


def write_photo(path: Path, photo: Photo) -> None:
    try:
        content = _encode(photo, _channels(photo))
    except Exception as error:  # each encoder has its own kinds for metadata that it cannot store
        raise LowlightError(f"cannot write {path}: {first_line(error)}") from error
    write_atomically(path, content)


def _channels(photo: Photo) -> np.ndarray:
    """(h, w, c), in the file's colours and with its alpha."""
    channels = photo.pixels
    if photo.colours == "L":
        gray = sum(channels[..., band] * np.float32(share) for band, share in enumerate((0.299, 0.587, 0.114)))
        channels = np.rint(gray).astype(channels.dtype)[..., None]
    elif photo.colours == "CMYK":
        image, profile = Image.fromarray(channels), photo.info.get("icc_profile")
        if profile:
            image = convert_profile(image, ImageCms.createProfile("sRGB"), io.BytesIO(profile), "CMYK")
        channels = np.asarray(image.convert("CMYK"))
    return np.ascontiguousarray(channels if photo.alpha is None else np.dstack([channels, photo.alpha]))


def _encode(photo: Photo, channels: np.ndarray) -> bytes:
    if photo.format == "TIFF":
        return _tiff(photo, channels)
    mode, size = photo.colours + "A" * (photo.alpha is not None), (channels.shape[1], channels.shape[0])
    if photo.format == "BMP" and photo.alpha is not None:  # Pillow would not mark the fourth channel as alpha
        return bytes(imagecodecs.bmp_encode(channels))
    if photo.bits == 8:
        return _save(Image.frombuffer(mode, size, channels, "raw", mode, 0, 1), photo)
    if photo.format == "HEIF":
        pillow_heif.options.SAVE_HDR_TO_12_BIT = photo.bits > 10
        file, buffer = pillow_heif.from_bytes(f"{mode};16", size, channels.tobytes()), io.BytesIO()
        file.info.update(_metadata(photo))
        file.save(buffer, **_OPTIONS["HEIF"])
        return buffer.getvalue()
    # A 16-bit PNG: imagecodecs' header and pixels, around the metadata chunks that Pillow writes for one pixel.
    deep = bytes(imagecodecs.png_encode(channels[..., 0] if mode == "L" else channels, level=3))
    carrier = _save(Image.new(mode, (1, 1)), photo)
    return deep[:33] + carrier[33 : carrier.rindex(b"IDAT") - 4] + deep[33:]


def _metadata(photo: Photo) -> dict[str, Any]:
    return photo.info | ({"exif": photo.exif.tobytes()} if photo.exif else {})


def _save(image: Image.Image, photo: Photo) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, photo.format, **_OPTIONS[photo.format], **_metadata(photo))
    return buffer.getvalue()


def _tiff(photo: Photo, channels: np.ndarray) -> bytes:
    """An EXIF block is a TIFF without pixels. Adding them keeps what TIFF writers drop: EXIF beside deep colour."""
    height, width, count = channels.shape
    tags = Image.Exif()
    tags.endian = "<"
    tags.update({tag: value for tag, value in photo.exif.items() if tag not in _LAYOUT_TAGS})
    for directory in {ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo} & set(tags):
        tags[directory] = {
            tag: value for tag, value in photo.exif.get_ifd(directory).items() if tag != ExifTags.IFD.Interop
        }
    strip = zlib.compress(channels.astype(channels.dtype.newbyteorder("<"), copy=False).data, 3)
    tags.update(
        {
            _Tag.ImageWidth: width,
            _Tag.ImageLength: height,
            _Tag.BitsPerSample: (photo.bits,) * count,
            _Tag.Compression: 8,  # deflate
            _Tag.PhotometricInterpretation: {"L": 1, "RGB": 2, "CMYK": 5}[photo.colours],
            _Tag.SamplesPerPixel: count,
            _Tag.RowsPerStrip: height,
            _Tag.StripOffsets: 0,  # Pillow counts it from the end of the tags
            _Tag.StripByteCounts: len(strip),
        }
    )
    if photo.alpha is not None:
        tags[_Tag.ExtraSamples] = 2  # not premultiplied
    return tags.tobytes().removeprefix(b"Exif\0\0") + strip
