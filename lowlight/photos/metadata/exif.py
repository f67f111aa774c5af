"""EXIF blocks. They are patched in place, since maker notes hold offsets that only their cameras understand."""

import struct
from collections.abc import Container
from mmap import mmap

from lowlight.photos.metadata.directories import LONG, SHORT, Directories, Directory, append, header
from lowlight.photos.metadata.regions import Turn

ORIENTATION, XMP, IPTC, PHOTOSHOP, ICC = 274, 700, 33723, 34377, 34675
EXIF, GPS, _INTEROP, _MAKER_NOTE = 34665, 34853, 40965, 37500
# What says how a TIFF's pixels are laid out, points into its file, or has a field of its own in `Metadata`.
NOT_ABOUT_THE_PHOTO = {*range(254, 267), 273, *range(277, 282), 284, *range(288, 294), 297, 301, 317, *range(320, 348)}
NOT_ABOUT_THE_PHOTO |= {*range(512, 533), 37724, XMP, IPTC, PHOTOSHOP, ICC}
# The first directory's well-known tags. Others may hold a place: GeoTIFF's do.
PLAIN = {269, 270, 271, 272, ORIENTATION, 282, 283, 285, 296, 305, 306, 315, 316, 318, 319, 529, 531, 18246, 18249}
PLAIN |= {33432, *range(40091, 40096), EXIF}
_SUBJECT = {37396, 41492}  # SubjectArea and SubjectLocation
_NEAR = 2**15  # a maker note up to this far into a file keeps its offset in a copy


def without_prefix(block: bytes) -> bytes:
    return block.removeprefix(b"Exif\0\0")


def orientation(block: bytes) -> int:
    """0 if it has none."""
    tiff = Directories(block)
    return tiff.number(tiff.read(tiff.first), ORIENTATION)


def says_adobe_rgb(block: bytes) -> bool:
    """Cameras say so in EXIF alone, and embed no profile."""
    tiff = Directories(block)
    own = tiff.below(tiff.read(tiff.first), EXIF)
    index = tiff.below(own, _INTEROP).get(1)
    return tiff.number(own, 40961) != 1 and index is not None and index.value.startswith(b"R03")


def describing(block: bytes, turn: Turn) -> bytes:
    """For the upright image, and without its thumbnail."""
    patched, width, height = bytearray(block), turn.width, turn.height
    tiff = Directories(patched)
    first = tiff.read(tiff.first)
    own = tiff.below(first, EXIF)
    truths = [(first, {ORIENTATION: 1, 256: width, 257: height}), (own, {40962: width, 40963: height})]
    for directory, values in truths:
        for tag in values.keys() & directory.keys():
            kind, old, place = directory[tag]
            if kind in (SHORT, LONG) and len(old) <= 4:
                kind = kind if values[tag] < 2**16 else LONG
                struct.pack_into(f"{tiff.order}HI4s", patched, place - 6, kind, 1, tiff.entry(kind, values[tag]).value)
    for tag in _SUBJECT & own.keys():
        kind, old, place = own[tag]
        if kind == SHORT and len(old) in (4, 6, 8):
            numbers = _turned_subject(struct.unpack(f"{tiff.order}{len(old) // 2}H", old), turn)
            patched[place : place + len(old)] = tiff.entry(SHORT, *numbers).value

    if offset := tiff.following(tiff.first):
        small = tiff.read(offset)
        start, length = (
            tiff.number(small, jpeg) or tiff.number(small, strip) for jpeg, strip in ((513, 273), (514, 279))
        )
        struct.pack_into("I", patched, tiff.link(tiff.first), 0)
        others = [entry for part in (first, own, tiff.below(first, GPS)) for entry in part.values()]
        if start > 8 and not any(start < place + len(value) and place < start + length for _, value, place in others):
            patched[start : start + length] = bytes(len(patched[start : start + length]))
            if not any(patched[start:]):
                del patched[start:]
    return bytes(patched)


def _turned_subject(numbers: tuple[int, ...], turn: Turn) -> list[int]:
    """A centre in pixels; and after it nothing, a diameter, or a width and a height."""
    centre, size = turn.box(numbers[0], numbers[1], pixels=True)[:2], numbers[2:]
    return [*(min(max(0, int(each)), 2**16 - 1) for each in centre), *(size[::-1] if turn.swaps else size)]


def without_orientation(block: bytes) -> bytes:
    tiff = Directories(block)
    if ORIENTATION not in (first := tiff.read(tiff.first)):
        return block
    append(patched := bytearray(block), {tag: first[tag] for tag in first if tag != ORIENTATION}, first=True)
    return bytes(patched)


def copied(source: bytes | mmap, location: bool = True, only: Container[int] | None = None) -> bytes:
    """A new block with what a TIFF file or a block says about its photo, and with none of its other bytes."""
    tiff = Directories(source)
    only = only if location else PLAIN
    first = {
        tag: entry
        for tag, entry in tiff.read(tiff.first).items()
        if tag not in NOT_ABOUT_THE_PHOTO and (only is None or tag in only)
    }
    own = {
        tag: entry for tag, entry in tiff.below(first, EXIF).items() if location or tag not in (_MAKER_NOTE, GPS, XMP)
    }
    return joined(tiff, first, own, tiff.below(first, GPS), tiff.below(own, _INTEROP))


def joined(tiff: Directories, first: Directory, own: Directory, gps: Directory, interop: Directory) -> bytes:
    """A block of these directories, whose values are in the byte order of `tiff`."""
    block = header(tiff.order)
    if (note := own.get(_MAKER_NOTE)) and 8 <= note.place < _NEAR:
        block += bytes(note.place - 8) + note.value
    for parent, tag, child in ((own, _INTEROP, interop), (first, EXIF, own), (first, GPS, gps)):
        parent.pop(tag, None)
        if child:
            parent[tag] = tiff.entry(LONG, append(block, child))
    return bytes(block) if first and append(block, first, first=True) else b""
