import random
from dataclasses import astuple

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import picture

from lowlight.data.relighting import Relighting, RelitCrops
from lowlight.data.relighting.camera import ToneCurve
from lowlight.data.store import Store

Y, X = np.mgrid[:192, :256]
SMOOTH = (130 + 60 * np.sin(X[..., None] / 40 + [0, 1, 2]) + 50 * np.cos(Y / 30)[..., None]).astype(np.uint8)
PAIRS = [Store(1).add("smooth", np.stack([SMOOTH // 5, SMOOTH]))]


def samples(count=40, folder=(), **shares):
    crops = RelitCrops(PAIRS, 48, 0, 1, Relighting(**shares), folder)
    return [crops.batch([0], step) for step in range(count)]


@pytest.mark.parametrize(
    "kind", ["well_lit", "dimmed", "backlit", "night", "flat", "portrait", "cluttered", "compressed"]
)
def test_a_crop_is_its_thumbnail_at_its_places(kind):
    errors = []
    for batch in samples(**{kind: 1}):
        assert all(0 <= part.min() <= part.max() <= 1 for part in (batch.low, batch.high, batch.overview))
        for crop, whole in ((batch.low, batch.overview), (batch.high, batch.reference_overview)):
            there = F.grid_sample(whole, batch.places, padding_mode="border", align_corners=False)
            errors.append(F.avg_pool2d(crop - there, 12).abs().mean())
    assert np.percentile(errors, 90) < 0.01  # the image changes by 0.03 from one of those squares to the next


def test_only_well_lit_samples_need_no_light():
    assert all(torch.equal(batch.low, batch.high) for batch in samples(well_lit=1))
    for batch in samples(dimmed=1):
        assert batch.overview.mean() < 0.7 * batch.reference_overview.mean()


def test_flat_samples_are_darker_and_paler_than_their_references():
    def saturation(image):
        return (image.amax(1) - image.amin(1)).mean() / image.mean()

    batches = samples(flat=1)
    assert all(batch.overview.mean() < 0.76 * batch.reference_overview.mean() for batch in batches)
    assert np.median([saturation(batch.overview) / saturation(batch.reference_overview) for batch in batches]) < 1


def test_a_photo_with_deep_shadows_is_not_taught_as_well_lit():
    against_the_sky = np.full((1, 96, 96, 3), 250, np.uint8)
    against_the_sky[:, :, np.arange(96) // 12 % 3 > 0] = 10
    photos = [Store(1).add("backlit", against_the_sky)]
    batches = samples(20, photos, well_lit=1, photos=1, deep_shadows=0.1)
    assert np.median([batch.reference_overview.min() / batch.overview.min() for batch in batches]) > 2
    assert all(torch.equal(batch.low, batch.high) for batch in samples(well_lit=1, deep_shadows=0.1))


def test_clutter_is_the_same_in_both_pictures_and_is_marked():
    batches = samples(cluttered=1)
    assert all(batch.scene.min() < 1 for batch in batches)
    for batch in batches:
        assert ((batch.overview - batch.reference_overview).abs() <= batch.scene + 1e-6).all()


def test_a_sample_is_a_function_of_the_step_and_the_pair():
    pairs = [Store(1).add("a", np.stack([picture(seed) // 4, picture(seed)])) for seed in range(3)]
    make = lambda: RelitCrops(pairs, 32, 0, 1, Relighting(*[0.15] * 6, 0.5, 0.5, 0.5), PAIRS)  # noqa: E731
    for step in range(10):
        whole, alone = astuple(make().batch([0, 1, 2], step)), astuple(make().batch([2], step))
        assert all(torch.equal(part[2:], own) for part, own in zip(whole, alone, strict=True))


def test_photos_take_their_share():
    white = [Store(1).add("white", np.full((1, 64, 64, 3), 255, np.uint8))]
    from_photos = [batch.high.min() > 0.999 for batch in samples(200, white, dimmed=1, photos=0.3)]
    assert sum(from_photos) == pytest.approx(60, abs=20)  # three standard deviations


def test_a_tone_curve_inverts_and_keeps_its_ends():
    values = torch.linspace(0, 1, 50)
    for curve in map(ToneCurve.draw, map(random.Random, range(20))):
        assert torch.allclose(curve.encode(curve.decode(values)), values, atol=1e-5)
        assert curve.decode(values)[[0, -1]].tolist() == pytest.approx([0, 1], abs=1e-5)


@pytest.mark.parametrize("shares", [{"night": 1.5}, {"photos": -1}, {"dimmed": 0.6, "night": 0.6}])
def test_impossible_shares_are_refused(shares):
    with pytest.raises(ValueError, match="must be"):
        Relighting(**shares)
