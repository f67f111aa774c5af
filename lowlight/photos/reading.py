"""The one reader of image files. Pillow decodes them, but for channels deeper than 8 bits, which it would cut."""

import io
import warnings
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import tifffile
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from lowlight.errors import LowlightError, first_line
from lowlight.photos.photo import Photo, to_8_bits

MAX_PIXELS = 250_000_000
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "HEIF")
_KEPT_INFO = ("icc_profile", "nclx_profile", "dpi", "xmp")
_GRAY_MODES = ("1", "L", "LA")

Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, MAX_PIXELS)
warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # `read_photo` refuses those pictures
pillow_heif.register_heif_opener()


def read_photo(path: Path) -> Photo:
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            return _decode(image, path)
    except Image.DecompressionBombError as error:
        raise LowlightError(f"{path} is past the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise LowlightError(f"cannot read {path}: not a JPEG, PNG, TIFF, WebP, BMP or HEIC image") from error
    except Exception as error:  # each decoder has its own kinds for a damaged file
        raise LowlightError(f"cannot read {path}: {first_line(error)}") from error


def read_rgb(path: Path) -> np.ndarray:
    """An image as upright (h, w, 3) 8-bit RGB, without its alpha."""
    return to_8_bits(read_photo(path).pixels)


def _decode(image: Image.Image, path: Path) -> Photo:
    kind = "JPEG" if image.format == "MPO" else str(image.format)  # a phone's JPEG with a preview or depth map
    if kind in ("PNG", "TIFF", "WEBP") and _frames(image, path) > 1:
        raise ValueError("it holds several frames or pages; save them one to a file")
    bits = _bits(image, path)
    if bits > 16 or image.mode in ("F", "LAB"):
        raise ValueError("its channels are floating-point, 32-bit or Lab; save it as RGB with 8 or 16 bits")
    exif = image.getexif()
    for directory in (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo):  # a TIFF's are out of reach once it is decoded
        if directory in exif:
            exif.get_ifd(directory)
    orientation = exif.get(ExifTags.Base.Orientation)
    if bits > 8:
        channels = _upright(np.atleast_3d(_deep_channels(kind, path)), orientation)
        colours = "L" if channels.shape[2] < 3 else "RGB"
    ImageOps.exif_transpose(image, in_place=True)  # also takes the orientation out of the metadata
    if bits == 8:
        colours = "L" if image.mode in _GRAY_MODES else "CMYK" if image.mode == "CMYK" else "RGB"
        channels = np.atleast_3d(np.asarray(_as_gray_or_rgb(image)))
    alpha = channels[..., -1] if channels.shape[2] in (2, 4) else None
    pixels = channels[..., :1].repeat(3, 2) if colours == "L" else channels[..., :3]
    info = {key: image.info[key] for key in _KEPT_INFO if image.info.get(key)}
    return Photo(pixels, alpha, colours, kind, bits, image.getexif(), info)


def _frames(image: Image.Image, path: Path) -> int:
    if image.format != "TIFF":
        return getattr(image, "n_frames", 1)
    with tifffile.TiffFile(path) as file:
        return sum(not page.aspage().is_reduced for page in file.pages)  # a thumbnail is no page


def _bits(image: Image.Image, path: Path) -> int:
    if image.format == "PNG":
        with path.open("rb") as file:
            return max(8, file.read(25)[24])  # in the header, which comes first
    if image.format == "TIFF":
        return max(8, int(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8))))
    return image.info.get("bit_depth", 8)


def _as_gray_or_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        return convert_profile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), "RGB")
    mode = ("L" if image.mode in _GRAY_MODES else "RGB") + "A" * image.has_transparency_data
    return image if image.mode == mode else image.convert(mode)


def convert_profile(image: Image.Image, source: object, target: object, mode: str) -> Image.Image:
    intent, flags = ImageCms.Intent.RELATIVE_COLORIMETRIC, ImageCms.Flags.BLACKPOINTCOMPENSATION
    return ImageCms.profileToProfile(image, source, target, intent, mode, flags=flags)  # type: ignore


def _deep_channels(kind: str, path: Path) -> np.ndarray:
    """Gray or RGB, perhaps with alpha, scaled to 16 bits."""
    if kind == "PNG":
        return imagecodecs.png_decode(path.read_bytes())
    if kind == "HEIF":
        return np.array(pillow_heif.open_heif(path, convert_hdr_to_8bit=False))
    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        if page.photometric not in (1, 2) or page.bitspersample != 16 or page.dtype != np.uint16:
            raise ValueError("a deep TIFF must be gray or RGB, with 16 unsigned bits a channel")
        channels = np.moveaxis(page.asarray(), 0, -1) if page.axes == "SYX" else page.asarray()
        if page.extrasamples == (tifffile.EXTRASAMPLE.ASSOCALPHA,):
            channels[..., :-1] = np.minimum(channels[..., :-1] * (65535 / np.maximum(channels[..., -1:], 1)), 65535)
        return channels


def _upright(pixels: np.ndarray, orientation: int | None) -> np.ndarray:
    """What `ImageOps.exif_transpose` does, for an array."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
