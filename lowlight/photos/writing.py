"""The one writer of image files."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lowlight.errors import LowlightError, first_line
from lowlight.files import Sources, write_atomically
from lowlight.photos import profiles
from lowlight.photos.colour import in_srgb
from lowlight.photos.formats import FORMATS, Format
from lowlight.photos.photo import Photo, to_8_bits, to_16_bits


def write_photo(
    path: Path, photo: Photo, format: str | None = None, quality: int | None = None, source: Sources = None
) -> None:
    """By default in the form that it was read from. The file is no more readable than its `source`."""
    target = FORMATS[format or photo.format]
    try:
        content = target.codec().encode(_fitted(photo, target), quality)
    except Exception as error:  # each encoder has its own kinds for what it cannot store
        raise LowlightError(f"cannot write {path}: {first_line(error)}") from error
    write_atomically(path, content, source)


def _fitted(photo: Photo, target: Format) -> Photo:
    """The photo as the format can hold it. What would lose a part of the image is refused."""
    deep = photo.pixels.itemsize > 1 and target.can_hold("deep")
    name, about = target.name.upper(), photo.metadata.describing(*photo.size)
    if photo.others and not target.can_hold("others"):
        raise ValueError(f"{name} cannot hold its {1 + len(photo.others)} images. Use --format heic")
    if profiles.is_hdr(about.cicp) and not target.can_hold("cicp"):
        raise ValueError(f"we cannot write HDR as {name}. Use --format png or heic")
    if photo.alpha is not None and not target.can_hold("alpha"):
        if photo.alpha.min() < np.iinfo(photo.alpha.dtype).max:
            raise ValueError(f"{name} cannot hold its transparency. Choose another --format")
        photo = replace(photo, alpha=None)
    if target.name != photo.format:
        about = replace(
            about, icc=about.icc or profiles.profile_of(replace(about, cicp=None)), colour_chunks=(), native=()
        )
        photo = replace(photo, lossy=photo.lossy and target.name != "tiff")
    if not target.can_hold("cicp") and about.cicp:
        about = replace(about, icc=profiles.profile_of(about), cicp=None)
    colours = {"L": "gray" if photo.alpha is None else "gray+alpha", "CMYK": "cmyk"}.get(photo.colours)
    if colours and not target.can_hold(colours):
        photo, about = replace(photo, pixels=in_srgb(photo), colours="RGB"), replace(about, icc=b"")
    elif not target.can_hold("icc"):
        photo = replace(photo, pixels=in_srgb(photo))
    elif photo.colours == "L" and about.icc[16:20] == b"RGB " and target.name != photo.format:
        photo = replace(photo, colours="RGB")  # as from a gray PNG's gamma
    to_depth = to_16_bits if deep else to_8_bits
    photo = replace(photo, pixels=to_depth(photo.pixels), alpha=None if photo.alpha is None else to_depth(photo.alpha))
    bits = photo.bits if target.name == "heic" else 8 * photo.pixels.itemsize
    others = tuple(_fitted(other, target) for other in photo.others)
    return replace(photo, metadata=about, bits=bits, others=others)
