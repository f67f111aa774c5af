"""What the shipped weights have learned."""

import numpy as np
import pytest
import skimage
from PIL import Image, ImageDraw

from lowlight.data.synthetic import Camera
from lowlight.inference import Enhancer

ROOM = skimage.data.stereo_motorcycle()[0][::2, ::2]
DARK = Camera(5, 5, 20_000, 3).darken(ROOM, np.random.default_rng(0))


@pytest.fixture(scope="module")
def enhance():
    return Enhancer(precision="float32")


@pytest.mark.parametrize("name", ["astronaut", "chelsea", "coffee"])
def test_a_well_lit_photo_comes_back_at_40_db_or_better(enhance, name):
    photo = getattr(skimage.data, name)()[::2, ::2]
    assert np.square(enhance(photo) - photo.astype(float)).mean() <= 255**2 / 10**4


def test_exposure_acts_on_a_photo_that_the_model_leaves_alone(enhance):
    photo = skimage.data.coffee()[::2, ::2]
    darker, brighter = (Enhancer(precision="float32", exposure=stops)(photo).mean() for stops in (-1, 1))
    assert darker < enhance(photo).mean() == photo.mean() < brighter


@pytest.mark.parametrize("change", ["border", "letterbox", "caption", "lamp", "crop"])
def test_the_frame_does_not_decide_the_exposure(enhance, change):
    image, inside = Image.fromarray(DARK), np.s_[70:200, 40:330]
    draw = ImageDraw.Draw(image)
    if change == "border":
        draw.rectangle((0, 0, image.width - 1, image.height - 1), outline="white", width=8)
    elif change == "letterbox":
        draw.rectangle((-40, 0, image.width + 40, image.height - 1), outline="black", width=35)
    elif change == "caption":
        draw.text((60, 215), "The garage at night", "white", font_size=26)
    elif change == "lamp":
        draw.ellipse((250, 10, 300, 60), (255, 240, 210))
    cut = 12 * (change == "crop")
    output = np.pad(enhance(np.asarray(image)[cut:, cut:]), ((cut, 0), (cut, 0), (0, 0)))
    assert output[inside].mean() == pytest.approx(enhance(DARK)[inside].mean(), rel=0.15)


def test_a_subject_against_the_sky_is_lifted_and_keeps_its_contrast(enhance):
    photo = ROOM // 5
    photo[:90] = (225, 235, 250)
    output = enhance(photo)
    assert output[100:].mean() > 2 * photo[100:].mean()
    assert output[100:].std() > 2 * photo[100:].std()
    assert output[:85].mean() > 0.95 * photo[:85].mean()
    assert np.ptp(output[:85], axis=(0, 1)).max() <= 5  # no halo


def test_an_underexposed_flat_photo_gets_its_blacks_whites_and_colour_back(enhance):
    def chroma(pixels):
        return np.hypot(*skimage.color.rgb2lab(pixels)[..., 1:].T).mean()

    flat = (12 + 0.4 * (0.8 * ROOM + 0.2 * ROOM.mean(2, keepdims=True))).astype(np.uint8)
    output, multiplied = enhance(flat), (flat * (ROOM.mean() / flat.mean())).astype(np.uint8)
    assert np.percentile(output, 1) < np.percentile(multiplied, 1)
    assert np.percentile(output, 99) > np.percentile(multiplied, 99)
    assert chroma(output) > chroma(multiplied)


def test_a_tint_in_nearly_black_shadows_is_not_brought_out(enhance):
    photo = ROOM // 3
    photo[:, :100] = (5, 2, 6)
    assert np.hypot(*skimage.color.rgb2lab(enhance(photo)[:, :80].mean((0, 1)) / 255)[1:]) < 5


def test_a_floodlit_wall_at_night_keeps_its_colour_and_its_sky(enhance):
    night = np.full((200, 300, 3), 2, np.uint8)
    night[80:130, 70:230] = np.random.default_rng(0).integers(90, 130, (50, 160, 1))
    output = enhance(night)
    wall, sky = (skimage.color.rgb2lab(part.mean((0, 1)) / 255) for part in (output[90:120, 80:220], output[:60]))
    assert max(np.hypot(*wall[1:]), np.hypot(*sky[1:])) < 5  # below Munsell's first step of chroma, so still gray
    assert output[90:120, 80:220].mean() >= night[90:120, 80:220].mean()
    assert output.max() < 255  # nothing has clipped
    assert sky[0] < 20  # the lightness of a colour checker's black patch


def test_a_sensors_tint_is_not_brought_out_of_a_black_frame(enhance):
    frame = np.random.default_rng(0).poisson((0.5, 0.2, 1.5), (200, 300, 3)).astype(np.uint8)
    assert np.abs(enhance(frame).astype(int) - frame).max() <= 1
