"""A DNG's lens shading. Each file shows an evenly lit wall, which must come out as from a lens without shading."""

import struct

import numpy as np
import pytest
import tifffile

from lowlight.errors import LowlightError
from lowlight.messages import log
from lowlight.photos.reading import read_photo

HEIGHT, WIDTH, BLACK, WALL = 96, 128, 256, 3000
LIST_2, LIST_3 = 51009, 51022
SLOPES = np.array([1.5, 1.0, 0.5])  # each colour falls off in its own way
COLOURS = np.tile([[0, 1], [1, 2]], (HEIGHT // 2, WIDTH // 2))
Y, X = np.meshgrid((np.arange(HEIGHT) + 0.5) / HEIGHT, (np.arange(WIDTH) + 0.5) / WIDTH, indexing="ij")


def gain(y, x):
    """(h, w, 3), and linear, so that a map of its corners is exact."""
    return 1 + (y + 0.3 * x)[..., None] * SLOPES


def opcode(kind, body, flags=0):
    return struct.pack(">4I", kind, 0x01030000, flags, len(body)) + body


def gain_map(colours, row=0, column=0, step=1):
    corners = gain(*np.mgrid[:2, :2])[..., colours]
    area = struct.pack(">8I", row, column, HEIGHT, WIDTH, 0, len(colours), step, step)
    return opcode(9, area + struct.pack(">2I4dI", 2, 2, 1, 1, 0, 0, len(colours)) + corners.astype(">f4").tobytes())


def develop(path, falloff, tag=LIST_2, opcodes=(), margin=0):
    sensor = np.rint(BLACK + WALL / falloff).astype(np.uint16)
    data = len(opcodes).to_bytes(4) + b"".join(opcodes)
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (271, "s", 0, "Acme"), (272, "s", 0, "One"), (tag, 7, len(data), data)]
    tags += [(50714, "H", 1, BLACK), (50717, "H", 1, 16383), (50728, "2I", 3, (1,) * 6)]
    if sensor.ndim == 2:
        tags += [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
        tags.append((50829, "H", 4, (margin, margin, margin + HEIGHT, margin + WIDTH)))
        sensor = np.pad(sensor, margin)
    layout = {"photometric": 32803} if sensor.ndim == 2 else {"photometric": 34892, "planarconfig": "contig"}
    tifffile.imwrite(path, sensor, **layout, metadata=None, extratags=tags)
    return read_photo(path).pixels / 257


MOSAIC = np.take_along_axis(gain(Y, X), COLOURS[..., None], 2)[..., 0]
BAYER_MAPS = [gain_map([COLOURS[row, column]], row, column, 2) for row in (0, 1) for column in (0, 1)]
RADII = np.hypot(*(np.mgrid[:HEIGHT, :WIDTH] - np.array([0.5 * (HEIGHT - 1), 0.25 * (WIDTH - 1)])[:, None, None]))
RADIAL = 1 + 0.8 * (RADII / RADII.max()) ** 2 + 0.4 * (RADII / RADII.max()) ** 4


@pytest.mark.parametrize(
    ("falloff", "tag", "opcodes", "margin"),
    [
        (MOSAIC, LIST_2, BAYER_MAPS, 0),
        (MOSAIC, LIST_2, BAYER_MAPS, 16),
        (MOSAIC, LIST_3, [gain_map([0, 1, 2])], 0),
        (gain(Y, X), LIST_2, [gain_map([0, 1, 2])], 0),
        (RADIAL, LIST_3, [opcode(3, struct.pack(">7d", 0.8, 0.4, 0, 0, 0, 0.25, 0.5))], 0),
    ],
    ids=["phone", "masked edge", "drone", "linear", "radial"],
)
def test_lens_shading_is_corrected(tmp_path, falloff, tag, opcodes, margin):
    even = develop(tmp_path / "even.dng", np.ones_like(falloff), margin=margin)
    assert np.abs(develop(tmp_path / "bare.dng", falloff, margin=margin) - even).max() > 20
    assert np.abs(develop(tmp_path / "a.dng", falloff, tag, opcodes, margin) - even).max() < 0.5  # of an 8-bit level


def test_a_mandatory_correction_that_is_left_out_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "warning", (said := []).append)
    develop(tmp_path / "a.dng", MOSAIC, LIST_3, [opcode(1, bytes(68)), opcode(2, bytes(52), flags=1)])
    assert said == [f"{tmp_path / 'a.dng'}: these corrections that it asks for are not applied: WarpRectilinear"]


def test_a_damaged_map_is_refused(tmp_path):
    with pytest.raises(LowlightError, match=r"a\.dng: its lens corrections are damaged"):
        develop(tmp_path / "a.dng", MOSAIC, LIST_2, [BAYER_MAPS[0][:-8]])
