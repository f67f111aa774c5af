"""A DNG's corrections for lens shading, which LibRaw leaves out. The file gives them as opcodes."""

import mmap
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from lowlight.photos.formats import tiff
from lowlight.photos.metadata.directories import Directories

_ACTIVE_AREA, _LIST_1, _LIST_2, _LIST_3 = 50829, 51008, 51009, 51022
_VIGNETTE, _GAIN_MAP, _OPTIONAL = 3, 9, 1
_OPCODES = (
    "WarpRectilinear WarpFisheye FixVignetteRadial FixBadPixelsConstant FixBadPixelsList TrimBounds MapTable "
    "MapPolynomial GainMap DeltaPerRow DeltaPerColumn ScalePerRow ScalePerColumn WarpRectilinear2"
)


def correct_shading(path: Path, raw: Any) -> list[str]:
    """Multiplies rawpy's sensor values in place. Returns the names of the other corrections that the file demands.

    List 2 is for the sensor's values, and list 3 for their demosaiced colours. A smooth gain is the same before
    demosaicing as after it, so both are applied here.
    """
    tags = _sensor_tags(path)
    try:
        return _correct(tags, raw)
    except (struct.error, ValueError, IndexError) as error:
        raise ValueError("its lens corrections are damaged") from error


def _correct(tags: dict[int, Any], raw: Any) -> list[str]:
    opcodes = [(tag, *opcode) for tag in (_LIST_1, _LIST_2, _LIST_3) for opcode in _opcodes(tags.get(tag, b""))]
    shading = [opcode for opcode in opcodes if opcode[0] != _LIST_1 and opcode[1] in (_VIGNETTE, _GAIN_MAP)]
    if shading:
        top, left, bottom, right = tags.get(_ACTIVE_AREA, (0, 0, *raw.raw_image.shape[:2]))
        sensor = np.atleast_3d(raw.raw_image)[top:bottom, left:right]
        is_mosaic = raw.raw_image.ndim == 2
        channels = raw.raw_colors[top:bottom, left:right, None] if is_mosaic else np.arange(sensor.shape[2])
        black = np.array(raw.black_level_per_channel, np.float32)[channels]
        light = sensor - black
        for tag, kind, _, body in shading:
            if kind == _VIGNETTE:
                light *= _vignette(body, *sensor.shape[:2])[..., None]
            elif tag == _LIST_3 and is_mosaic:
                _apply_gain_map(body, light, np.where(channels == 3, 1, channels))  # LibRaw's 3 is the second green
            else:
                _apply_gain_map(body, light, np.arange(sensor.shape[2]))
        sensor[:] = np.rint(light + black).clip(0, raw.white_level)
    names = dict(enumerate(_OPCODES.split(), 1))
    left_out = [opcode[1] for opcode in opcodes if opcode not in shading and not opcode[2] & _OPTIONAL]
    return list(dict.fromkeys(names.get(kind, f"opcode {kind}") for kind in left_out))


def _sensor_tags(path: Path) -> dict[int, Any]:
    """Those of the largest image, if the file is a DNG."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        directories = Directories(content)  # tifffile refuses most other raw files
        if tiff.DNG_VERSION not in directories.read(directories.first):
            return {}
    with tifffile.TiffFile(path) as dng:
        page = max(tiff.all_pages(dng), key=lambda page: (not page.subfiletype, page.imagewidth * page.imagelength))
        return {tag: page.tags[tag].value for tag in (_ACTIVE_AREA, _LIST_1, _LIST_2, _LIST_3) if tag in page.tags}


def _opcodes(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each one's kind, flags and parameters."""
    start = 4
    for _ in range(int.from_bytes(data[:4])):
        kind, _version, flags, length = struct.unpack_from(">4I", data, start)
        yield kind, flags, data[start + 16 : start + 16 + length]
        start += 16 + length


def _apply_gain_map(body: bytes, light: np.ndarray, planes: np.ndarray) -> None:
    """`planes` says which of the map's planes each value of the (h, w, c) `light` belongs to."""
    top, left, bottom, right, first, count, row_step, column_step, *size = struct.unpack_from(">10I", body)
    row_spacing, column_spacing, row_origin, column_origin, depth = struct.unpack_from(">4dI", body, 40)
    gains = np.frombuffer(body, ">f4", size[0] * size[1] * depth, 76).reshape(*size, depth).astype(np.float32)
    part = np.s_[top : bottom or None : row_step, left : right or None : column_step]  # an empty area is the whole
    rows = _weights(light.shape[0], row_origin, row_spacing, size[0])[part[0]]
    columns = _weights(light.shape[1], column_origin, column_spacing, size[1])[part[1]]
    values, owners = light[part], np.broadcast_to(planes, light.shape)[part]
    for index, plane in enumerate(range(first, min(first + count, 4))):
        gain = rows @ gains[..., min(index, depth - 1)] @ columns.T
        np.multiply(values, gain[..., None], out=values, where=owners == plane)


def _weights(length: int, origin: float, spacing: float, points: int) -> np.ndarray:
    """(length, points): linear interpolation between a map's points, at the centre of each pixel of one side."""
    places = (((np.arange(length) + 0.5) / length - origin) / (spacing or 1)).clip(0, points - 1)
    return (1 - np.abs(places[:, None] - np.arange(points))).clip(0).astype(np.float32)


def _vignette(body: bytes, height: int, width: int) -> np.ndarray:
    """1 + k0 r^2 + ... + k4 r^10, where r is 1 at the corner that is farthest from the optical centre."""
    *factors, x, y = struct.unpack_from(">7d", body)
    across, down = np.arange(width) - x * (width - 1), np.arange(height) - y * (height - 1)
    squares = np.add.outer(down**2, across**2, dtype=np.float32)
    return np.polyval(np.array([*factors[::-1], 1], np.float32), squares / squares.max())
