"""Files through `enhance`: their colours, their transparency, their names, and who may read them."""

import os
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from helpers import picture, save, with_chunks
from PIL import ExifTags, Image

from lowlight.cli import main
from lowlight.inference import Enhancer
from lowlight.photos import finding, profiles
from lowlight.photos.colour import read_srgb
from lowlight.photos.encoding import encoding_of
from lowlight.photos.metadata import Metadata
from lowlight.photos.photo import Photo, to_16_bits
from lowlight.photos.pixels import to_pixels, to_tensor
from lowlight.photos.reading import read_photo, read_rgb
from lowlight.photos.writing import write_photo

DARK = picture(0, 96, 128) // 6
PROPHOTO = profiles.made_of((0.3457, 0.3585, 0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001), 1.8)
PROFILES = {
    "adobe": imagecodecs.cms_profile("adobergb"),
    "linear": imagecodecs.cms_profile("linearrgb"),
    "pro": PROPHOTO,
}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def enhance(*arguments):
    main(["enhance", "--precision=float32", *map(str, arguments)])


def names(folder):
    return {path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file()}


def encoded(pixels, profile):
    spaces = {"colorspace": "rgb", "outcolorspace": "rgb", "intent": 1, "flags": 0x100}
    return imagecodecs.cms_transform(to_16_bits(pixels), imagecodecs.cms_profile("srgb"), profile, **spaces)


@pytest.mark.parametrize("name", PROFILES)
def test_a_scene_looks_the_same_in_any_encoding(name):
    write_photo(Path("a.png"), Photo(encoded(DARK, PROFILES[name]), metadata=Metadata(icc=PROFILES[name])))
    enhance("a.png", "-o", "b.png")
    assert read_photo(Path("b.png")).metadata.icc == PROFILES[name]
    assert np.abs(read_srgb(Path("b.png")) / 257 - Enhancer(precision="float32")(DARK)).mean() < 1


def test_a_pngs_own_ways_to_say_linear_light_count_too():
    linear = bytes(imagecodecs.png_encode(encoded(DARK, PROFILES["linear"])))
    for chunks in ({b"gAMA": (100000).to_bytes(4)}, {b"cICP": bytes([1, 8, 0, 1])}):
        Path("a.png").write_bytes(with_chunks(linear, chunks))
        enhance("a.png", "-o", "b.tif", "--overwrite")
        assert np.abs(read_srgb(Path("b.tif")) / 257 - Enhancer(precision="float32")(DARK)).mean() < 1


def test_a_cameras_word_for_adobe_rgb_counts_as_its_profile():
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {40961: 65535, ExifTags.IFD.Interop: {1: "R03"}}
    about = read_photo(save(Path("a.jpg"), DARK, exif=exif)).metadata
    assert np.array_equal(encoding_of(about).matrix, encoding_of(Metadata(icc=PROFILES["adobe"])).matrix)


@pytest.mark.parametrize("about", [Metadata(icc=PROPHOTO), Metadata(cicp=(9, 16)), Metadata(cicp=(9, 18))])
def test_colours_beyond_srgb_come_back_as_they_were(about):
    stored, encoding = np.random.default_rng(0).integers(64, 256, (20, 20, 3), np.uint8), encoding_of(about)
    shown = encoding.to_srgb(to_tensor(stored))
    assert ((shown == 0) | (shown > 0.999)).float().mean() > 0.2
    assert np.abs(to_pixels(encoding.from_srgb(shown, to_tensor(stored))).astype(int) - stored).max() <= 1


@pytest.mark.parametrize(("transfer", "white"), [(16, 0.58), (18, 0.75)])  # ITU-R BT.2408
def test_hdr_has_its_reference_white(transfer, white):
    assert encoding_of(Metadata(cicp=(9, transfer))).light[1, round(white * 65535)] == pytest.approx(1, rel=0.02)


def test_what_cannot_be_seen_has_no_say_and_stays_as_it_is():
    edge = ((40, 40), (40, 40), (0, 0))
    alpha = np.pad(np.full_like(DARK[..., :1], 255), edge)
    for hidden in (0, 255):
        save(Path(f"in/{hidden}.png"), np.dstack([np.pad(DARK, edge, constant_values=hidden), alpha]))
    enhance("in", "-o", "out")
    black, white = (read_photo(Path(f"out/{hidden}.png")) for hidden in (0, 255))
    assert np.array_equal(black.pixels[40:-40, 40:-40], white.pixels[40:-40, 40:-40])
    assert black.pixels[40:-40, 40:-40].mean() == pytest.approx(Enhancer(precision="float32")(DARK).mean(), rel=0.03)
    assert (black.pixels[:40].max(), white.pixels[:40].min()) == (0, 255)
    assert np.array_equal(white.alpha, alpha[..., 0])


@pytest.mark.parametrize("stops", [-1, 1, 3])
def test_exposure_is_in_stops_and_clips_nothing(stops):
    pixels = to_16_bits(DARK)
    plain, wished = (Enhancer(precision="float32", exposure=own)(pixels).max(2) / 65535 for own in (0, stops))
    light, more, inside = plain**2.2, wished**2.2, (plain > 0.05) & (plain < 0.9)
    assert np.allclose((more / (1 - more))[inside], 2.0**stops * (light / (1 - light))[inside], rtol=0.01)


def test_every_file_is_enhanced_or_accounted_for(capsys, monkeypatch):
    for name, kind in {
        "a.jpe": "JPEG",
        "b.avif": "AVIF",
        "c.gif": "GIF",
        "d": "PNG",
        ".e.png": "PNG",
        "shut/f.png": "PNG",
    }.items():
        save(Path("in", name), DARK, format=kind)
    Path("in/notes.txt").write_text("BM is how this starts")
    os.mkfifo("in/pipe.png")
    for link, target in {"in/self": ".", "in/again": ".", "in/loop": "loop"}.items():
        Path(link).symlink_to(target)

    def scandir(folder, real=os.scandir):
        if Path(folder).name == "shut":
            raise PermissionError(13, "Permission denied")
        return real(folder)

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="in/shut: Permission denied"):  # noqa: PT012
        patch.setattr(finding.os, "scandir", scandir)
        enhance("in", "-o", "out")
    assert names("out") == {"a.jpe", "b.avif", "c.gif", "d"}
    said = capsys.readouterr().err
    assert all(count in said for count in ("4 enhanced", "1 .txt", "1 .png", "1 hidden", "1 without a suffix"))


@pytest.mark.parametrize("output", ["out", "in/bright"])
def test_skip_existing_finishes_a_batch(output, capsys):
    for name in ("in/a.png", "in/b.png", f"{output}/a.png"):
        save(Path(name), DARK)
    enhance("in", "-o", output, "--skip-existing")
    assert names(output) == {"a.png", "b.png"}
    assert np.array_equal(read_rgb(Path(output, "a.png")), DARK)
    enhance("in", "-o", output, "--skip-existing")
    enhance(*Path("in").iterdir(), "-o", output, "--skip-existing")
    assert names(output) == {"a.png", "b.png"}
    assert "0 enhanced, 2 there already" in capsys.readouterr().err


def test_a_format_brings_its_suffix_and_loses_no_namesake():
    for name in ("a.png", "a.tif", "b.png", "c.JPEG"):
        save(Path("in", name), DARK)
    enhance("in", "-o", "out", "--format", "jpg")
    assert names("out") == {"a.png.jpg", "a.tif.jpg", "b.jpg", "c.JPEG"}
    enhance("in/b.png", "-o", "small.jpg", "--quality", "30")
    assert read_photo(Path("small.jpg")).format == "jpeg"
    assert Path("small.jpg").stat().st_size < Path("out/b.jpg").stat().st_size / 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-o a.png --overwrite", "is an input"),
        ("-o b.png --format jpeg", "disagree"),
        ("-o b.dng", "format must be one of"),
        ("-o b.mp4", "a photo a photo"),
        ("-o out --quality 0", "quality must be"),
        ("-o out --exposure nan", "exposure must be"),
    ],
)
def test_a_wrong_wish_is_refused(arguments, cause):
    save(Path("a.png"), DARK)
    with pytest.raises(SystemExit, match=cause):
        enhance("a.png", *arguments.split())
    assert names(".") == {"a.png"}


@pytest.mark.parametrize(
    ("mode", "folder_mode", "expected"),
    [(0o600, 0o755, 0o600), (0o640, 0o755, 0o640), (0o666, 0o755, 0o644), (0o644, 0o700, 0o600)],
)
def test_an_output_is_no_more_readable_than_its_input(mode, folder_mode, expected):
    save(Path("in/a.jpg"), DARK).chmod(mode)
    Path("in").chmod(folder_mode)
    before = os.umask(0o022)
    try:
        enhance("in", "-o", "out", "--compare", "--layers")
    finally:
        os.umask(before)
    assert [Path("out", name).stat().st_mode & 0o777 for name in names("out")] == [expected] * 4


def test_a_missing_extra_is_named_with_its_command(monkeypatch):
    Path("a.nef").write_bytes(b"raw")
    monkeypatch.setitem(sys.modules, "rawpy", None)
    monkeypatch.delitem(sys.modules, "lowlight.photos.formats.raw", raising=False)
    with pytest.raises(SystemExit, match=r"a\.nef: this needs rawpy.*pip install '\.\[raw\]'"):
        enhance("a.nef", "-o", "out")


@pytest.mark.slow
def test_one_photo_imports_nothing_slow():
    save(Path("a.jpg"), DARK)
    slow = "hydra lightning kornia scipy sympy torchvision tifffile pydantic torch._dynamo"
    code = "import sys; from lowlight.cli import main; main('enhance a.jpg -o out'.split()); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not set(loaded.split()) & set(slow.split())
