"""Photos as they come: each is read to the right pixels, and written back in its own form."""

import struct
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from helpers import picture, save
from PIL import ExifTags, Image, ImageCms, ImageOps

from lowlight.errors import LowlightError
from lowlight.photos.photo import Photo
from lowlight.photos.reading import read_photo, read_rgb
from lowlight.photos.writing import write_photo

RGB = picture(0, 33, 47)
DEEP = RGB.astype(np.uint16) * 256 + picture(1, 33, 47)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
TAG = ExifTags.Base


def camera_exif(orientation):
    exif = Image.Exif()
    exif.update({TAG.Make: "Acme", TAG.Orientation: orientation})
    exif[ExifTags.IFD.Exif] = {TAG.ISOSpeedRatings: 3200}
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    return exif.tobytes()


def copy(path):
    write_photo(target := path.with_name(f"copy-{path.name}"), read_photo(path))
    return target


def assert_camera_metadata(path):
    with Image.open(path) as image:
        exif = image.getexif()
        assert image.info["icc_profile"] == PROFILE
        assert (exif[TAG.Make], exif.get(TAG.Orientation, 1)) == ("Acme", 1)
        assert exif.get_ifd(ExifTags.IFD.Exif)[TAG.ISOSpeedRatings] == 3200
        assert exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] == "N"


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [("png", mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")]
    + [("tif", mode) for mode in ("L", "LA", "P", "RGB", "RGBA", "CMYK")]
    + [("jpg", mode) for mode in ("L", "RGB", "CMYK")]
    + [("bmp", mode) for mode in ("L", "P", "RGB")]
    + [(suffix, mode) for suffix in ("webp", "heic") for mode in ("RGB", "RGBA")],
)
def test_eight_bit_files_keep_their_format_colours_and_alpha(tmp_path, suffix, mode):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(np.dstack([RGB, RGB[..., 0]]) if "A" in mode else RGB).convert(mode).save(path)
    with Image.open(path) as before, Image.open(copy(path)) as after:
        assert np.array_equal(read_rgb(path), before.convert("RGB"))
        assert (after.format, after.size, after.mode) == (
            before.format,
            (47, 33),
            {"1": "L", "P": "RGB"}.get(mode, mode),
        )
        error = np.abs(np.asarray(after.convert("RGBA"), int) - np.asarray(before.convert("RGBA")))
        assert error.mean() <= (3 if suffix in ("jpg", "heic") else 0)


def test_a_32_bit_bmp_keeps_its_alpha(tmp_path):
    (tmp_path / "a.bmp").write_bytes(imagecodecs.bmp_encode(np.dstack([RGB, RGB[..., 0]])))
    assert np.array_equal(read_photo(copy(tmp_path / "a.bmp")).alpha, RGB[..., 0])


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic"])
def test_profile_and_exif_survive_and_the_picture_stands_upright(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", np.rot90(RGB), exif=camera_exif(6), icc_profile=PROFILE)
    target = copy(path)
    assert np.abs(read_rgb(target).astype(int) - RGB).mean() < 12
    assert_camera_metadata(target)


@pytest.mark.parametrize("bands", [0, [0, 1], [0, 1, 2], [0, 1, 2, 0]])
def test_sixteen_bit_pngs_keep_every_bit(tmp_path, bands):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(np.ascontiguousarray(DEEP[..., bands])))
    assert np.array_equal(imagecodecs.imread(copy(tmp_path / "a.png")), DEEP[..., bands])


@pytest.mark.parametrize("bands", [0, [0, 1, 2], [0, 1, 2, 0]])
@pytest.mark.parametrize("options", [{}, {"compression": "lzw"}, {"byteorder": ">"}, {"tile": (16, 16)}])
def test_sixteen_bit_tiffs_keep_every_bit(tmp_path, bands, options):
    tifffile.imwrite(tmp_path / "a.tif", DEEP[..., bands], **options)
    assert np.array_equal(tifffile.imread(copy(tmp_path / "a.tif")), DEEP[..., bands])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_sixteen_bit_files_turn_as_eight_bit_ones_do(tmp_path, kind, orientation):
    with Image.open(save(tmp_path / "8.tif", RGB, exif=camera_exif(orientation), icc_profile=PROFILE)) as image:
        exif = Image.Exif()
        exif.load(camera_exif(orientation))
        exif[TAG.InterColorProfile] = PROFILE
        upright = ImageOps.exif_transpose(image)
    deep = Photo(RGB.astype(np.uint16) * 257, format=kind, bits=16, exif=exif, info={"icc_profile": PROFILE})
    write_photo(tmp_path / "16", deep)
    target = copy(tmp_path / "16")
    assert np.array_equal(read_rgb(target), upright)
    assert_camera_metadata(target)


def test_a_ten_bit_heic_stays_ten_bits(tmp_path):
    pillow_heif.options.SAVE_HDR_TO_12_BIT = False
    pillow_heif.from_bytes("RGB;16", (47, 33), DEEP.tobytes()).save(tmp_path / "a.heic", quality=90)
    photo = read_photo(copy(tmp_path / "a.heic"))
    assert photo.bits == 10
    assert np.abs(photo.pixels.astype(int) - read_photo(tmp_path / "a.heic").pixels).mean() < 2 * 257
    assert photo.pixels.mean() == pytest.approx(DEEP.mean(), rel=0.01)


def test_palette_transparency_becomes_alpha(tmp_path):
    image = Image.fromarray(RGB).quantize(8)
    image.save(tmp_path / "a.png", transparency=3)
    assert np.array_equal(read_photo(copy(tmp_path / "a.png")).alpha == 0, np.asarray(image) == 3)


def test_the_format_comes_from_the_content(tmp_path):
    assert read_photo(copy(save(tmp_path / "really-a-png.jpg", RGB, format="PNG"))).format == "PNG"


def test_a_huge_picture_is_refused_from_its_header(tmp_path):
    content = bytearray(save(tmp_path / "a.png", RGB).read_bytes())
    content[16:24] = struct.pack(">II", 20_000, 15_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(LowlightError, match=r"a\.png is past the limit of 250 megapixels"):
        read_photo(tmp_path / "a.png")


def test_what_would_be_lost_is_refused(tmp_path):
    with pytest.raises(LowlightError, match="several frames"):
        read_photo(save(tmp_path / "a.tif", RGB, save_all=True, append_images=[Image.fromarray(RGB)]))
    with pytest.raises(LowlightError, match="floating-point"):
        read_photo(save(tmp_path / "b.tif", RGB[..., 0].astype(np.float32)))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "bmp", "heic"])
def test_a_truncated_file_is_named(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", RGB)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(LowlightError, match=f"cannot read .*a.{suffix}"):
        read_photo(path)
