"""PNG: libpng's pixels, which have every depth and kind of transparency, and the file's own chunks."""

import logging
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import imagecodecs

from lowlight.photos import profiles
from lowlight.photos.formats import pillow
from lowlight.photos.metadata import Metadata, exif, iptc
from lowlight.photos.photo import SEVERAL, Photo, check_size, from_channels, to_channels

_XMP, _RAW = "XML:com.adobe.xmp", "Raw profile type "
_PIXELS, _COLOURS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND"), (b"gAMA", b"cHRM", b"sRGB", b"mDCV")
_TEXTS = (b"tEXt", b"zTXt", b"iTXt")
_INCH, _LARGEST_TEXT = 0.0254, 2**26

logging.getLogger("imagecodecs").setLevel(logging.ERROR)  # libpng remarks on every interlaced file


def read(path: Path) -> Photo:
    content = path.read_bytes()
    check_size(*struct.unpack_from(">II", content.ljust(24, b"\0"), 16))
    chunks = list(_chunks(content))
    if any(kind == b"acTL" and int.from_bytes(data[:4]) > 1 for kind, data, _ in chunks):
        raise ValueError(SEVERAL)
    if all(kind != b"IDAT" for kind, _, _ in chunks):
        raise ValueError("it is cut short, or holds no pixels")
    bare = content[:8] + b"".join(whole for kind, _, whole in chunks if kind in _PIXELS)
    return from_channels(imagecodecs.png_decode(bare), _metadata([item for item in chunks if item[0] not in _PIXELS]))


def _metadata(chunks: list[tuple[bytes, bytes, bytes]]) -> Metadata:
    named = {kind: data for kind, data, _ in chunks}
    texts = [_text(kind, data) for kind, data, _ in chunks if kind in _TEXTS]
    raw = {key.removeprefix(_RAW).lower(): _from_hex(text) for key, text in texts if key.startswith(_RAW)}
    older = raw.get("8bim") or raw.get("iptc", b"")  # ImageMagick's and ExifTool's way
    block = named.get(b"eXIf") or raw.get("exif") or raw.get("app1", b"")
    across, down, unit = struct.unpack(">IIB", named.get(b"pHYs", b"").ljust(9, b"\0")[:9])
    taken = {_XMP.lower(), *(f"{_RAW}{name}".lower() for name in ("8bim", "iptc", "exif", "app1", "xmp"))}
    return Metadata(
        icc=_inflate(named[b"iCCP"].partition(b"\0")[2][1:]) if b"iCCP" in named else _implied_profile(named),
        cicp=(named[b"cICP"][0], named[b"cICP"][1]) if b"cICP" in named else None,
        dpi=(across * _INCH, down * _INCH) if unit else None,
        exif=exif.without_prefix(block),
        xmp=dict(texts).get(_XMP, "").encode() or raw.get("xmp", b""),
        photoshop=iptc.from_records(older) if older.startswith(b"\x1c") else older,
        texts=tuple(item for item in texts if item[0].lower() not in taken),
        colour_chunks=tuple(whole for kind, _, whole in chunks if kind in (*_COLOURS, b"iCCP")),
        native=tuple(  # a small last letter says that a chunk does not depend on the pixels
            whole
            for kind, _, whole in chunks
            if (kind[3:].islower() or kind == b"tIME") and kind not in (*_TEXTS, b"eXIf", b"pHYs" if unit else b"")
        ),
    )


def _implied_profile(named: dict[bytes, bytes]) -> bytes:
    """Programs write a gamma of 2.2 when they mean sRGB."""
    if b"sRGB" in named or not (stored := int.from_bytes(named.get(b"gAMA", b"")) or 45455 * (b"cHRM" in named)):
        return b""
    corners = [value / 1e5 for value in struct.unpack(">8I", named[b"cHRM"])] if b"cHRM" in named else None
    return profiles.made_of(corners, None if abs(stored - 45455) < 500 else 1e5 / stored)


def encode(photo: Photo, _quality: int | None) -> bytes:
    about, channels = photo.metadata, to_channels(photo)
    if photo.bits == 8:
        bare = pillow.saved(photo, "PNG", compress_level=3)
    else:
        bare = bytes(imagecodecs.png_encode(channels[..., 0] if channels.shape[2] == 1 else channels, level=3))
    chunks = [*about.colour_chunks, *about.native]
    if about.icc and not about.colour_chunks:
        chunks.append(_chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(about.icc)))
    if about.cicp:
        chunks.append(_chunk(b"cICP", bytes([*about.cicp, 0, 1])))
    if about.dpi:
        chunks.append(_chunk(b"pHYs", struct.pack(">IIB", *(round(dots / _INCH) for dots in about.dpi), 1)))
    if about.exif:
        chunks.append(_chunk(b"eXIf", about.exif))
    texts = [*about.texts, *[(_XMP, iptc.as_text(about.xmp))] * bool(about.xmp)]
    if about.photoshop:
        texts.append(
            (f"{_RAW}iptc", f"\nIPTC profile\n{len(about.photoshop):8}\n{about.photoshop.hex(chr(10), -36)}\n")
        )
    for key, text in texts:
        plain = text.isascii() and key != _XMP and "\0" not in text
        heading = key.encode("latin-1") + (b"\0" if plain else bytes(5))
        chunks.append(_chunk(b"tEXt" if plain else b"iTXt", heading + text.encode()))
    return bare[:33] + b"".join(chunks) + bare[33:]


def _chunks(content: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    """Each one's kind, its data, and all its bytes. A damaged one that the image can do without is left out."""
    start, kind = 8, b""
    while kind != b"IEND" and start + 12 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, start)
        whole, start = content[start : start + length + 12], start + length + 12
        if kind in _PIXELS or whole == _chunk(kind, whole[8:-4]):
            yield kind, whole[8:-4], whole


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def _text(kind: bytes, data: bytes) -> tuple[str, str]:
    key, _, rest = data.partition(b"\0")
    if kind == b"zTXt":
        rest = _inflate(rest[1:])
    elif kind == b"iTXt":
        text = rest[2:].split(b"\0", 2)[-1]
        rest = _inflate(text) if rest[:1] == b"\1" else text
    return key.decode("latin-1"), iptc.as_text(rest)


def _inflate(data: bytes) -> bytes:
    inflater = zlib.decompressobj()
    whole = inflater.decompress(data, _LARGEST_TEXT)
    if inflater.unconsumed_tail:
        raise ValueError(f"a text or profile in it is past the limit of {_LARGEST_TEXT >> 20} MB")
    return whole


def _from_hex(text: str) -> bytes:
    try:
        return bytes.fromhex("".join(text.strip().split("\n")[2:]))
    except ValueError:
        return b""
