"""What a file says about its image. It is carried as bytes: a library that parses it also lays it out anew."""

from dataclasses import dataclass, replace

from lowlight.photos.metadata import exif, iptc, xmp
from lowlight.photos.metadata.regions import Turn


@dataclass(frozen=True)
class Metadata:
    icc: bytes = b""
    cicp: tuple[int, int] | None = None  # ITU-T H.273's codes for the primaries and the transfer; they outrank `icc`
    dpi: tuple[float, float] | None = None
    exif: bytes = b""  # from its TIFF header on
    xmp: bytes = b""
    photoshop: bytes = b""  # Photoshop's resources, which hold IPTC
    texts: tuple[tuple[str, str], ...] = ()  # PNG's texts and JPEG's comments, as keyword and value
    # Whole chunks or segments that only the file's own format can hold.
    colour_chunks: tuple[bytes, ...] = ()  # PNG's other ways to say what `icc` says
    native: tuple[bytes, ...] = ()
    container_orientation: int = 0  # if the format has its own, which outranks EXIF's

    def orientation(self) -> int:
        return self.container_orientation or exif.orientation(self.exif) or xmp.orientation(self.xmp) or 1

    def describing(self, width: int, height: int) -> "Metadata":
        """For an upright image of that size, which has no thumbnail, gain map, depth map or clip."""
        turn = Turn(self.orientation(), width, height)
        return replace(
            self,
            exif=exif.describing(self.exif, turn),
            xmp=xmp.describing(self.xmp, turn),
            photoshop=iptc.without_thumbnails(self.photoshop),
            container_orientation=0,
        )

    def without_location(self) -> "Metadata":
        """What we cannot read may hold a position too, so maker notes and makers' own segments go as well."""
        return replace(
            self,
            exif=exif.copied(self.exif, location=False),
            xmp=xmp.without_location(self.xmp),
            photoshop=iptc.without_location(self.photoshop),
            texts=tuple((key, value) for key, value in self.texts if not xmp.LOCATION.search(key)),
            native=(),
        )

    def xmp_with_the_rest(self, with_iptc: bool = True) -> bytes:
        """For a format that has no other place for texts, or for IPTC."""
        return xmp.with_fields(self.xmp, [*(iptc.fields(self.photoshop) if with_iptc else ()), *self.texts])

    def colours_only(self) -> "Metadata":
        return Metadata(self.icc, self.cicp, self.dpi)
