"""The file formats. Each one's module has `read(path)` and `encode(photo, quality)`, and is imported when needed."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lowlight.errors import import_extra


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: str  # the first is the usual one
    signature: bytes  # a pattern for a file's first bytes
    holds: str = ""  # of: alpha, deep (over 8 bits), gray, gray+alpha, cmyk, icc, cicp, others (further images)
    extra: str = ""  # which has its library

    @property
    def suffix(self) -> str:
        return self.suffixes.split()[0]

    def can_hold(self, feature: str) -> bool:
        return feature in self.holds.split()

    def codec(self) -> Any:
        return import_extra(f"{__name__}.{self.name}", self.extra)


_RAW_SUFFIXES = ".dng .3fr .arw .cr2 .cr3 .crw .dcr .erf .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef .raf .rw2 .rwl "
FORMATS = {
    each.name: each
    for each in (
        Format("jpeg", ".jpg .jpeg .jpe .jfif .mpo", rb"\xff\xd8\xff", "gray cmyk icc"),
        Format("png", ".png", rb"\x89PNG", "alpha deep gray gray+alpha icc cicp"),
        Format(
            "raw",
            _RAW_SUFFIXES + ".sr2 .srf .srw",
            rb"II\*\0.{4}CR|IIR[OS]|MMOR|IIU\0|FUJIFILM|\0MRM|II.{4}HEAPCCDR|.{4}ftypcrx ",
            extra="raw",
        ),
        Format("tiff", ".tif .tiff", rb"II[*+]\0|MM\0[*+]", "alpha deep gray gray+alpha cmyk icc"),
        Format("webp", ".webp", rb"RIFF.{4}WEBP", "alpha icc"),
        Format("avif", ".avif", rb".{4}ftyp(.{4}){0,7}?avi[fs]", "alpha gray icc"),
        Format(
            "heic", ".heic .heif .hif", rb".{4}ftyp(he[iv][cxms]|m[is]f1)", "alpha deep gray gray+alpha icc cicp others"
        ),
        Format("jxl", ".jxl", rb"\xff\x0a|\0\0\0\x0cJXL ", "alpha deep gray icc", extra="jxl"),
        Format("gif", ".gif", rb"GIF8[79]a", "alpha gray"),
        Format("bmp", ".bmp", rb"BM.{12}[\x0c-\x7c]\0\0\0", "alpha gray"),
    )
}
BY_SUFFIX = {suffix: each for each in FORMATS.values() for suffix in each.suffixes.split()}
VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".3gp", ".mts", ".m2ts")


def format_of(path: Path) -> Format | None:
    """By its content. Most raw files are TIFFs that lead with a preview, so for those the suffix counts too."""
    with path.open("rb") as file:
        start = file.read(48)
    found = next((each for each in FORMATS.values() if re.match(each.signature, start, re.DOTALL)), None)
    if found in (None, FORMATS["tiff"]) and BY_SUFFIX.get(path.suffix.lower()) is FORMATS["raw"]:
        return FORMATS["raw"]
    return FORMATS["raw"] if found is FORMATS["tiff"] and found.codec().holds_sensor_data(path) else found
