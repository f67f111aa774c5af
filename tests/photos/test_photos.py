"""Photos as they come: each is read to the right pixels, and written back in its own form."""

import struct
import zlib
from dataclasses import replace

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import skimage
import tifffile
from helpers import picture, save, with_chunks
from PIL import ExifTags, Image, ImageCms, ImageOps

from lowlight.errors import LowlightError
from lowlight.photos.photo import Photo
from lowlight.photos.reading import read_photo, read_rgb
from lowlight.photos.writing import write_photo

RGB = picture(0, 33, 47)
DEEP = RGB.astype(np.uint16) * 256 + picture(1, 33, 47)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
TAG = ExifTags.Base
LOSSY_ERROR = np.abs(np.diff(RGB.astype(int), axis=1)).mean()  # less than a shift by one pixel makes
pillow_heif.register_heif_opener()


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
    + [(suffix, mode) for suffix in ("webp", "heic", "avif") for mode in ("RGB", "RGBA")],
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
        assert error.mean() <= (LOSSY_ERROR if suffix in ("jpg", "heic", "avif", "webp") else 0)


def test_a_32_bit_bmp_keeps_its_alpha(tmp_path):
    (tmp_path / "a.bmp").write_bytes(imagecodecs.bmp_encode(np.dstack([RGB, RGB[..., 0]])))
    assert np.array_equal(read_photo(copy(tmp_path / "a.bmp")).alpha, RGB[..., 0])


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif"])
def test_profile_and_exif_survive_and_the_picture_stands_upright(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", np.rot90(RGB), exif=camera_exif(6), icc_profile=PROFILE)
    target = copy(path)
    upright, upside_down = (np.abs(read_rgb(target).astype(int) - x).mean() for x in (RGB, RGB[::-1, ::-1]))
    assert upright < upside_down / 2  # a lossy format has some error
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
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_tiffs_are_turned_upright(tmp_path, orientation, dtype, compression):
    with Image.open(save(tmp_path / "a.png", RGB, exif=camera_exif(orientation))) as image:
        upright = np.asarray(ImageOps.exif_transpose(image))
    gray = RGB[..., 1] * dtype(np.iinfo(dtype).max // 255)
    tifffile.imwrite(tmp_path / "a.tif", gray, compression=compression, extratags=[(274, "H", 1, orientation)])
    assert np.array_equal(read_rgb(copy(tmp_path / "a.tif"))[..., 0], upright[..., 1])
    assert np.array_equal(read_rgb(copy(tmp_path / "a.png")), upright)


@pytest.mark.parametrize("below", [False, True])
def test_a_tiff_that_leads_with_a_thumbnail_gives_its_picture(tmp_path, below):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(RGB[::4, ::4], subfiletype=1, subifds=int(below) or None, metadata=None)
        file.write(RGB, metadata=None)
    assert np.array_equal(read_rgb(copy(tmp_path / "a.tif")), RGB)


@pytest.mark.parametrize(
    ("stored", "options", "expected"),
    [
        (RGB, {"bigtiff": True, "byteorder": ">"}, RGB),
        (RGB.transpose(2, 0, 1), {"planarconfig": "separate", "photometric": "rgb"}, RGB),
        (255 - RGB[..., 0], {"photometric": "miniswhite"}, RGB[..., :1]),
        (RGB[..., 0] > 99, {"photometric": "minisblack"}, 255 * (RGB[..., :1] > 99)),
    ],
)
def test_rarer_tiffs_are_read(tmp_path, stored, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert (read_rgb(copy(tmp_path / "a.tif")) == expected).all()


def dng(path, sensor):
    with tifffile.TiffWriter(path) as file:
        about = [(50706, "B", 4, (1, 4, 0, 0)), (271, "s", 0, "Acme"), (272, "s", 0, "One"), (274, "H", 1, 6)]
        file.write(RGB, subfiletype=1, subifds=1, metadata=None, extratags=about)
        pattern = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "H", 1, 4095)]
        file.write(sensor, photometric=32803, metadata=None, extratags=pattern)
    return path


@pytest.mark.parametrize("name", ["a.dng", "a.tif"])
def test_camera_raw_is_developed_upright_to_16_bits_and_not_brightened(tmp_path, name):
    photo = read_photo(dng(tmp_path / name, np.full((120, 160), 41, np.uint16)))
    assert (photo.format, photo.pixels.shape, photo.pixels.dtype) == ("raw", (160, 120, 3), np.uint16)
    assert photo.pixels.mean() / 65535 == pytest.approx(1.055 * 0.01 ** (1 / 2.4) - 0.055, rel=0.02)
    write_photo(tmp_path / "out.tif", photo, "tiff")
    assert read_photo(tmp_path / "out.tif").format == "tiff"
    with Image.open(tmp_path / "out.tif") as image:
        assert (image.size, image.getexif()[TAG.Make]) == ((120, 160), "Acme")


@pytest.mark.parametrize("bands", [[0], [0, 1, 2], [0, 1, 2, 0]])
@pytest.mark.parametrize("stored", [RGB, DEEP], ids=["8", "16"])
def test_lossless_jpeg_xl_keeps_every_bit(tmp_path, bands, stored):
    channels = np.ascontiguousarray(stored[..., bands]).squeeze()
    (tmp_path / "a.jxl").write_bytes(imagecodecs.jpegxl_encode(channels, lossless=True))
    assert np.array_equal(imagecodecs.jpegxl_decode(copy(tmp_path / "a.jxl").read_bytes()), channels)


@pytest.mark.parametrize("kind", ["jxl", "avif"])
def test_ten_bit_files_fill_their_range(tmp_path, kind):
    encode, options = (imagecodecs.avif_encode, {"level": 100}) if kind == "avif" else (imagecodecs.jpegxl_encode, {})
    (tmp_path / "a").write_bytes(encode(DEEP >> 6, bitspersample=10, **options))
    assert np.abs(read_photo(tmp_path / "a").pixels.astype(int) - DEEP).max() < 128


@pytest.mark.parametrize("kind", ["webp", "jxl", "tiff"])
def test_a_lossy_file_stays_lossy_and_a_lossless_one_lossless(tmp_path, kind):
    photo = Photo(skimage.data.chelsea()[:128, :128], format=kind)
    write_photo(tmp_path / "lossy", replace(photo, lossy=True))
    write_photo(tmp_path / "lossless", photo)
    assert copy(tmp_path / "lossy").stat().st_size < 1.2 * (tmp_path / "lossy").stat().st_size
    assert np.abs(read_rgb(tmp_path / "lossy").astype(int) - photo.pixels).mean() < 4
    assert np.array_equal(read_rgb(copy(tmp_path / "lossless")), photo.pixels)


def test_a_heic_keeps_all_its_pictures(tmp_path):
    first, *rest = (Image.fromarray(picture(seed)) for seed in range(3))
    first.save(tmp_path / "a.heic", save_all=True, append_images=rest)
    for seed, image in zip(range(3), pillow_heif.open_heif(copy(tmp_path / "a.heic")), strict=True):
        assert np.abs(np.asarray(image, int) - picture(seed)).mean() < 12
    with pytest.raises(LowlightError, match="PNG cannot hold its 3 images"):
        write_photo(tmp_path / "a.png", read_photo(tmp_path / "a.heic"), "png")


@pytest.mark.parametrize("stored", [RGB, RGB[..., 0], DEEP, DEEP[..., 0]], ids=["rgb", "gray", "rgb16", "gray16"])
def test_a_pngs_transparent_colour_becomes_alpha(tmp_path, stored):
    content, key = bytes(imagecodecs.png_encode(np.ascontiguousarray(stored))), stored[5, 5]
    (tmp_path / "a.png").write_bytes(with_chunks(content, {b"tRNS": np.array(key, ">u2").tobytes()}))
    clear = (np.atleast_3d(stored) == key).all(2)
    assert np.array_equal(read_photo(copy(tmp_path / "a.png")).alpha == 0, clear)


def test_premultiplied_alpha_is_divided_out(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.dstack([RGB // 3, np.full_like(RGB[..., 0], 85)]), extrasamples=[1])
    assert np.array_equal(read_rgb(copy(tmp_path / "a.tif")), RGB // 3 * 3)


@pytest.mark.parametrize("kind", ["png", "tiff", "webp", "jxl", "avif", "heic", "bmp", "gif"])
def test_gray_with_alpha_survives_in_every_format_that_has_alpha(tmp_path, kind):
    alpha = np.where(np.arange(47) < 24, 0, 255).astype(np.uint8) + 0 * RGB[..., 0]
    write_photo(tmp_path / "a", Photo(RGB[..., :1].repeat(3, 2), alpha, "L"), kind)
    photo = read_photo(tmp_path / "a")
    assert np.array_equal(photo.alpha > 127, alpha > 127)
    assert np.abs(photo.pixels.astype(int) - RGB[..., :1])[:, 24:].mean() <= LOSSY_ERROR


def test_a_format_without_transparency_takes_only_an_opaque_photo(tmp_path):
    write_photo(tmp_path / "a.jpg", Photo(DEEP, np.full_like(DEEP[..., 0], 65535)), "jpeg")
    with pytest.raises(LowlightError, match="JPEG cannot hold its transparency"):
        write_photo(tmp_path / "b.jpg", Photo(RGB, RGB[..., 0]), "jpeg")
    assert [path.name for path in tmp_path.iterdir()] == ["a.jpg"]


def test_a_ten_bit_heic_stays_ten_bits(tmp_path):
    pillow_heif.options.SAVE_HDR_TO_12_BIT = False
    pillow_heif.from_bytes("RGB;16", (47, 33), DEEP.tobytes()).save(tmp_path / "a.heic", quality=90)
    photo = read_photo(copy(tmp_path / "a.heic"))
    assert photo.bits == 10
    assert np.abs(photo.pixels.astype(int) - read_photo(tmp_path / "a.heic").pixels).mean() < 2 * 257
    assert photo.pixels.mean() == pytest.approx(DEEP.mean(), rel=0.01)


@pytest.mark.parametrize("name", ["a.png", "a.gif"])
def test_palette_transparency_becomes_alpha(tmp_path, name):
    image = Image.fromarray(RGB).quantize(8)
    image.save(tmp_path / name, transparency=3)
    assert np.array_equal(read_photo(copy(tmp_path / name)).alpha == 0, np.asarray(image) == 3)


def test_the_format_comes_from_the_content(tmp_path):
    assert read_photo(copy(save(tmp_path / "really-a-png.jpg", RGB, format="PNG"))).format == "png"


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
    tifffile.imwrite(tmp_path / "c.tif", RGB / np.float32(255))
    with pytest.raises(LowlightError, match="floating-point"):
        read_photo(tmp_path / "c.tif")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "bmp", "heic", "avif", "gif"])
def test_a_truncated_file_is_named(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", RGB)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(LowlightError, match=f"cannot read .*a.{suffix}"):
        read_photo(path)
