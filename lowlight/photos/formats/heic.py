"""HEIC, with all its images. libheif turns them upright."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif

from lowlight.photos.formats import pillow
from lowlight.photos.metadata import Metadata
from lowlight.photos.photo import Photo, check_size, from_channels, to_channels


def read(path: Path) -> Photo:
    file = pillow_heif.open_heif(path, convert_hdr_to_8bit=False)
    check_size(1, sum(image.size[0] * image.size[1] for image in file))
    first, *others = map(_photo, sorted(file, key=lambda image: not image.info["primary"]))
    return replace(first, others=tuple(others))


def _photo(image: Any) -> Photo:
    options = {"orientation": 1, "premultiplied": image.premultiplied_alpha, "lossy": True}
    photo = from_channels(np.array(image), metadata_of(image.info), **options)
    return replace(photo, bits=image.info["bit_depth"])


def metadata_of(info: dict[str, Any]) -> Metadata:
    about, codes = pillow.metadata_of(info), info.get("nclx_profile")
    return replace(about, cicp=(codes["color_primaries"], codes["transfer_characteristics"])) if codes else about


def encode(photo: Photo, quality: int | None) -> bytes:
    file, buffer = pillow_heif.HeifFile(), io.BytesIO()
    pillow_heif.options.SAVE_HDR_TO_12_BIT = photo.bits > 10
    for each in (photo, *photo.others):
        mode, about = each.colours + "A" * (each.alpha is not None), each.metadata
        image = file.add_frombytes(mode + ";16" * (each.bits > 8), each.size, to_channels(each).tobytes())
        texts = {"icc_profile": about.icc, "exif": about.exif and b"Exif\0\0" + about.exif}
        image.info.update({key: value for key, value in (texts | {"xmp": about.xmp_with_the_rest()}).items() if value})
        if about.cicp:
            codes = dict(zip(("color_primaries", "transfer_characteristics"), about.cicp, strict=True))
            codes |= {"matrix_coefficients": 9 if about.cicp[0] == 9 else 6, "full_range_flag": 1}
            image.info.update(codes, nclx_profile=codes)
    file.save(buffer, quality=quality or 85, primary_index=0, enc_params={"preset": "fast"})
    return buffer.getvalue()
