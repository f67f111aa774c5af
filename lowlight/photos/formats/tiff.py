"""TIFF: read by tifffile, and written as an EXIF block with one strip, which keeps EXIF beside deep colour."""

import logging
import mmap
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from lowlight.photos.formats import pillow
from lowlight.photos.metadata import Metadata, exif, iptc
from lowlight.photos.metadata.directories import (
    BYTE,
    LONG,
    RATIONAL,
    SHORT,
    UNDEFINED,
    Directories,
    Entry,
    append,
    header,
)
from lowlight.photos.photo import SEVERAL, UNSUPPORTED, Photo, check_size, from_channels, to_channels, widened

DNG_VERSION, _JPEG_SIDE = 50706, 65500
_COUNTS = {"MINISWHITE": 1, "MINISBLACK": 1, "PALETTE": 1, "RGB": 3, "YCBCR": 3, "SEPARATED": 4}  # of colour samples

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # on tags that it does not need


def all_pages(file: tifffile.TiffFile) -> list[Any]:
    pages = [page.aspage() for page in file.pages]
    return pages + [below.aspage() for page in pages for below in page.pages or ()]


def holds_sensor_data(path: Path) -> bool:
    with tifffile.TiffFile(path) as file:
        sensors = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
        return any(page.photometric in sensors or DNG_VERSION in page.tags for page in all_pages(file))


def read(path: Path) -> Photo:
    with tifffile.TiffFile(path) as file:
        if not (pages := all_pages(file)):
            raise ValueError("it is cut short, or holds no image")
        page = max(pages, key=lambda page: (not page.is_mask, page.imagewidth * page.imagelength))
        if page.imagedepth > 1 or any(not (p is page or p.is_reduced or p.is_mask) for p in pages):
            raise ValueError(SEVERAL)
        check_size(page.imagewidth, page.imagelength)
        about, lossy = metadata(path), page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
        if page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG and page is pages[0]:
            with pillow.opened(path, "TIFF", still=False) as image:  # tifffile lacks these, and Pillow turns them
                return pillow.to_photo(image, about, orientation=1, lossy=lossy)
        colours, alpha = _samples(page)
        for mask in (other for other in pages if other.is_mask and other.shape == colours.shape[:2]):
            alpha = [(mask.asarray() > 0) * colours.dtype.type(np.iinfo(colours.dtype).max)]
    if colours.shape[2] == 4:
        if alpha or colours.dtype != np.uint8:
            raise ValueError("it is CMYK with alpha or with 16 bits; save it as RGB")
        return pillow.to_photo(Image.frombytes("CMYK", colours.shape[1::-1], colours.tobytes()), about, lossy=lossy)
    premultiplied = page.extrasamples[:1] == (EXTRASAMPLE.ASSOCALPHA,)
    return from_channels(np.dstack([colours, *alpha]), about, premultiplied=premultiplied, lossy=lossy)


def _samples(page: Any) -> tuple[np.ndarray, list[np.ndarray]]:
    """The colours in 8 or 16 bits, and the alpha if there is one."""
    kind, bits = getattr(page.photometric, "name", ""), np.max(page.bitspersample)
    if kind not in _COUNTS or page.dtype is None or page.dtype.kind not in "ub" or bits > 16:
        raise ValueError(UNSUPPORTED)
    if page.samplesperpixel > _COUNTS[kind] + 1:
        raise ValueError(f"it has {page.samplesperpixel} channels; save it with its colours and one alpha")
    stored = page.asarray()
    stored = np.atleast_3d(np.moveaxis(stored, 0, -1) if page.axes == "SYX" else stored)
    stored = stored.view(np.uint8) if stored.dtype == bool else stored
    samples = widened(stored, 8 * stored.itemsize if isinstance(page.bitspersample, tuple) else bits)
    colours = samples[..., : _COUNTS[kind]]
    if kind == "PALETTE":
        palette = page.colormap.T >> 8 if page.colormap.max() > 255 else page.colormap.T
        colours = palette.astype(np.uint8)[stored[..., 0]]
    alpha = [samples[..., -1].astype(colours.dtype)] if samples.shape[2] > _COUNTS[kind] else []
    return ~colours if kind == "MINISWHITE" else colours, alpha


def metadata(path: Path, only: set[int] | None = None) -> Metadata:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        tiff = Directories(content)
        values = {tag: entry.value for tag, entry in tiff.read(tiff.first).items()}
        block = exif.copied(content, only=only)
    resources, records = values.get(exif.PHOTOSHOP, b""), values.get(exif.IPTC)
    if records:
        resources = iptc.from_records(records) + iptc.without_records(resources)
    return Metadata(icc=values.get(exif.ICC, b""), exif=block, xmp=values.get(exif.XMP, b""), photoshop=resources)


def encode(photo: Photo, quality: int | None) -> bytes:
    about, (width, height) = photo.metadata, photo.size
    block = bytearray(about.exif) if Directories(about.exif).valid else header("<")
    tiff = Directories(bytes(block))
    tags = {tag: entry for tag, entry in tiff.read(tiff.first).items() if tag not in exif.NOT_ABOUT_THE_PHOTO}
    channels = np.asarray(pillow.to_image(photo)) if photo.colours == "CMYK" else to_channels(photo)
    count, kind = channels.shape[2], {"L": 1, "RGB": 2, "CMYK": 5}[photo.colours]
    shorts = {258: [photo.bits] * count, 262: [kind], 277: [count]} | ({} if photo.alpha is None else {338: [2]})
    if photo.lossy and photo.bits == 8 and count in (1, 3) and max(photo.size) <= _JPEG_SIDE:
        strip = pillow.saved(replace(photo, metadata=Metadata()), "JPEG", quality=quality or 95, subsampling=0)
        shorts |= {259: [7]} | ({262: [6], 530: [1, 1]} if count == 3 else {})
    else:
        steps = channels.copy()
        steps[:, 1:] -= channels[:, :-1]
        strip = zlib.compress(steps.astype(steps.dtype.newbyteorder(tiff.order), copy=False).data, 1)  # type: ignore[arg-type]
        shorts |= {259: [8], 317: [2]}  # deflate, of each pixel's difference from the last
    block += bytes(len(block) % 2)
    longs = {256: width, 257: height, 273: len(block), 278: height, 279: len(strip)}
    block += strip
    tags |= {tag: tiff.entry(SHORT, *numbers) for tag, numbers in shorts.items()}
    tags |= {tag: tiff.entry(LONG, number) for tag, number in longs.items()}
    if about.dpi and 282 not in tags:
        tags |= {282 + axis: tiff.entry(RATIONAL, round(100 * dots), 100) for axis, dots in enumerate(about.dpi)}
    records = iptc.records(about.photoshop)
    blobs = {
        exif.ICC: Entry(UNDEFINED, about.icc),
        exif.XMP: Entry(BYTE, about.xmp_with_the_rest(with_iptc=False)),
        exif.IPTC: Entry(LONG, records + bytes(-len(records) % 4)),
        exif.PHOTOSHOP: Entry(BYTE, iptc.without_records(about.photoshop)),
    }
    append(block, tags | {tag: entry for tag, entry in blobs.items() if entry.value}, first=True)
    return bytes(block)
