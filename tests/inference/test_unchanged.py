"""A file that the model leaves as it is gets copied."""

from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from helpers import save
from PIL import Image
from skimage import data

from lowlight.cli import main
from lowlight.photos.reading import read_rgb

BRIGHT = np.asarray(Image.fromarray(data.coffee()).reduce(2))
CLIP = b"\0\0\0\x18ftypmp42\0\0\0\0isommp42"  # as a motion photo has after its image


@pytest.fixture(autouse=True)
def _photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(Path("in/a.jpg"), BRIGHT, quality=90)
    Path("in/a.jpg").write_bytes(Path("in/a.jpg").read_bytes() + CLIP)


def enhance(*arguments):
    main(["enhance", "--precision=float32", *arguments])


def test_well_lit_photos_are_copied_and_counted(capsys):
    save(Path("in/b.webp"), BRIGHT, quality=90)
    save(Path("in/wide.jpg"), BRIGHT, quality=90, icc_profile=imagecodecs.cms_profile("adobergb"))
    save(Path("in/dark.jpg"), BRIGHT // 8)
    Path("in/a.jpg").chmod(0o600)
    enhance("in", "-o", "out", "--compare")
    same = {path.name for path in Path("in").iterdir() if path.read_bytes() == Path("out", path.name).read_bytes()}
    assert same == {"a.jpg", "b.webp", "wide.jpg"}
    assert capsys.readouterr().err.strip() == "1 enhanced, 3 copied unchanged"
    assert Path("out/a.jpg").stat().st_mode & 0o777 == 0o600
    assert np.array_equal(read_rgb(Path("out/compare/a.jpg.png")), np.hstack([read_rgb(Path("in/a.jpg"))] * 2))


@pytest.mark.parametrize("option", ["--strip-location", "--quality=50", "--format=png", "--exposure=1"])
def test_an_option_that_asks_for_a_change_gets_it(option, capsys):
    enhance("in", "-o", "out", option)
    assert CLIP not in next(Path("out").iterdir()).read_bytes()
    assert capsys.readouterr().err.strip() == "1 enhanced"
