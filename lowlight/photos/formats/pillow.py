"""What the formats that go through Pillow share."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, UnidentifiedImageError

from lowlight.photos.metadata import Metadata, exif
from lowlight.photos.photo import MAX_PIXELS, SEVERAL, Photo, TooLarge, check_size, from_channels, to_channels

Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, MAX_PIXELS)
warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # `check_size` refuses those images
warnings.filterwarnings("ignore", category=UserWarning, module="PIL")  # on metadata, which we read ourselves


@contextmanager
def opened(path: Path, kind: str, still: bool = True) -> Iterator[Any]:
    try:
        with path.open("rb") as file, Image.open(file, formats=[kind]) as image:
            check_size(*image.size)
            if still and getattr(image, "is_animated", False):
                raise ValueError(SEVERAL)
            yield image
    except Image.DecompressionBombError as error:
        raise TooLarge from error
    except UnidentifiedImageError as error:
        raise ValueError(f"it is a damaged {kind} file, or one of a rare kind") from error


def metadata_of(info: dict[str, Any]) -> Metadata:
    block = exif.without_prefix(info.get("exif") or b"")
    return Metadata(icc=info.get("icc_profile") or b"", exif=block, xmp=info.get("xmp") or b"", dpi=info.get("dpi"))


def to_photo(image: Image.Image, metadata: Metadata, **options: Any) -> Photo:
    """CMYK becomes sRGB, through its profile if it has one."""
    if image.mode == "CMYK":
        rgb = _converted(image, metadata.icc, b"", "RGB") if metadata.icc else image.convert("RGB")
        return replace(from_channels(np.asarray(rgb), metadata, **options), colours="CMYK")
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * image.has_transparency_data
    return from_channels(np.asarray(image if image.mode == mode else image.convert(mode)), metadata, **options)


def to_image(photo: Photo) -> Image.Image:
    if photo.colours == "CMYK":
        image = Image.fromarray(photo.pixels)
        return _converted(image, b"", photo.metadata.icc, "CMYK") if photo.metadata.icc else image.convert("CMYK")
    channels = to_channels(photo)
    return Image.fromarray(channels[..., 0] if channels.shape[2] == 1 else channels)


def saved(photo: Photo, kind: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    to_image(photo).save(buffer, kind, **{name: value for name, value in options.items() if value not in (None, b"")})
    return buffer.getvalue()


def _converted(image: Image.Image, source: bytes, target: bytes, mode: str) -> Image.Image:
    from PIL import ImageCms

    profiles = (io.BytesIO(profile) if profile else ImageCms.createProfile("sRGB") for profile in (source, target))
    intent, flags = ImageCms.Intent.RELATIVE_COLORIMETRIC, ImageCms.Flags.BLACKPOINTCOMPENSATION
    return ImageCms.profileToProfile(image, *profiles, intent, mode, flags=flags)  # type: ignore
