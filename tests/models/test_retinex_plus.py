"""What Retinex+ does by its construction, whatever its weights."""

from unittest.mock import patch

import numpy as np
import pytest
import torch
from helpers import picture, result
from kornia.filters import guided_blur

from lowlight.data.crops import Crops
from lowlight.data.relighting import Relighting, RelitCrops
from lowlight.data.store import Store
from lowlight.losses import MeteredLoss
from lowlight.models import Network, RetinexPlus, load_model
from lowlight.models.retinex_plus import lighting
from lowlight.models.retinex_plus.scene import cells_of
from lowlight.photos.pixels import to_tensor

DARK = to_tensor(picture(0, 136, 160) // 6)


def disturbed(**arguments):
    """With no weight at its start of 0."""
    model = RetinexPlus(8, **arguments)
    for name, param in model.named_parameters():
        param.data += (0.01 if name.startswith("reader") else 0.05) * torch.randn_like(param)
    return model.eval()


@pytest.fixture
def model():
    return disturbed()


@pytest.mark.parametrize("blocks", [[1], [2, 3, 2], [3, 1, 4], [2, 4, 4, 2]])
def test_a_tile_needs_no_wider_margin_than_it_says(blocks):
    model, image = disturbed(blocks=blocks), (0.05 + 0.1 * torch.rand(1, 3, 16, 480)).requires_grad_()
    output = model(image, [part.detach() for part in model.survey(image)])
    [gradient] = torch.autograd.grad(output[..., 224:240].sum(), image)
    seen = gradient.abs().sum((0, 1, 2)).nonzero()
    assert 1 < max(224 - seen.min(), seen.max() - 239) <= model.reach


def test_a_training_crop_is_lit_as_its_picture_is(model):
    pixels = (picture(0, 136, 160) * np.linspace(0.05, 0.5, 160)[:, None]).astype(np.uint8)
    network = Network(model)
    whole = network.layers(to_tensor(pixels)).adjusted
    for step in range(8):
        batch = Crops([Store(1).add("a", pixels[None])], 32, 0, overviews=True).batch([0], step)
        own = network.layers(batch.low, network.survey(batch.overview, batch.places)).adjusted
        expected = torch.nn.functional.grid_sample(whole, batch.places, "nearest", align_corners=False)
        assert torch.allclose(own[..., 1:-1, 1:-1], expected[..., 1:-1, 1:-1], atol=1e-4)


def test_the_guide_is_the_guided_filter():
    cells = torch.rand(1, 3, 32, 32, dtype=torch.float64)
    z, (a, b) = lighting.log_light(cells.amax(1, keepdim=True)), lighting.guide(cells).split(1, dim=1)
    assert torch.allclose((a * z + b)[..., 4:-4, 4:-4], guided_blur(z, z, 5, 0.25)[..., 4:-4, 4:-4])


def test_it_keeps_black_and_white(model):
    image = DARK.clone()
    image[..., :40, :], image[..., 40:, 60:] = 1, 0
    layers = model.retinex_layers(image)
    assert torch.allclose(layers.reflectance * layers.adjusted, layers.enhanced, atol=1e-6)
    assert layers.enhanced[..., :39, :].min() > 254.5 / 255
    assert layers.enhanced[..., 88:, 108:].max() < 0.5 / 255


def test_every_contrast_curve_rises_from_black_to_white():
    reader, ramp = RetinexPlus(2).reader.eval(), torch.linspace(0, 1, 256).expand(1, 3, 1, -1)
    for spread in [0.1, 1, 100] * 10:
        torch.nn.init.normal_(reader.look.weight, std=spread)
        curves = lighting.contrasted(ramp, reader(cells_of(DARK)).thumbnail.reading)
        assert (curves.diff() >= 0).all()
        assert (255 * curves[..., [0, -1]]).round().flatten().tolist() == [0, 255] * 3


def test_the_colour_matrix_keeps_grays_and_means(model):
    reading = model.reader(cells_of(DARK)).thumbnail.reading._replace(colour=torch.randn(1, 9, 1, 1))
    gray = DARK[:, :1].repeat(1, 3, 1, 1)
    assert torch.allclose(lighting.recoloured(gray, reading), gray, atol=1e-6)
    assert torch.allclose(lighting.recoloured(DARK, reading).mean(1), DARK.mean(1), atol=1e-6)


def test_an_image_that_needs_no_light_is_unchanged_and_skips_the_restorer(model):
    judgement = model.reader(cells_of(DARK))
    survey = judgement._replace(need=torch.full((1, 1, 1, 1), -3.0)).verdict().packed(), model.survey(DARK)[1]
    with patch.object(model.restorer, "forward", side_effect=AssertionError), torch.no_grad():
        assert torch.allclose(model(DARK, survey), DARK, atol=2e-6)
    assert model(DARK).mean() < model(DARK, exposure=1).mean()


def test_the_lift_for_a_mean_is_the_one_that_made_it(model):
    small = model.reader(0.2 * torch.rand(4, 3, 32, 32)).thumbnail
    lift = torch.tensor([0, 0.3, 2, 4.0]).view(4, 1, 1, 1)
    assert torch.allclose(small.lift_for(small.mean(small.at(lift))), lift, atol=0.01)


@pytest.mark.parametrize(("balance", "mean"), [(1, 0), (0, 0.1)])
def test_the_lifts_gradient_is_that_of_solving_for_it_again(model, balance, mean):
    small = model.reader(0.2 * torch.rand(1, 3, 32, 32)).thumbnail

    def lift(step):
        reading = small.reading._replace(balance=(balance * step).expand(1, 3, 1, 1))
        return small._replace(reading=reading).lift_for((0.4 + mean * step).view(1, 1, 1, 1))

    zero = torch.zeros((), requires_grad=True)
    [slope] = torch.autograd.grad(lift(zero), zero)
    assert slope.item() == pytest.approx((lift(zero + 0.2) - lift(zero - 0.2)).item() / 0.4, rel=0.05)


@pytest.mark.parametrize("level", [0.25, 0.7])
def test_any_loss_can_teach_it_another_exposure(level):
    model = RetinexPlus(2)
    optimizer = torch.optim.Adam(model.reader.parameters(), 3e-3)
    for _ in range(60):
        optimizer.zero_grad()
        (model(DARK[..., :32, :32]).mean() - level).square().backward()
        optimizer.step()
    assert model(DARK[..., :32, :32]).mean().item() == pytest.approx(level, abs=0.03)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_flat_pictures_give_finite_gradients(model, level):
    pairs = [Store(1).add("flat", np.full((2, 40, 40, 3), level, np.uint8))]
    batch = RelitCrops(pairs, 32, 0, 1, Relighting()).batch([0], 0)
    loss = MeteredLoss(dict.fromkeys(MeteredLoss.TERMS, 1.0) | {"perceptual": 0})
    sum(loss(Network(model), batch).values()).backward()
    assert all(param.grad.isfinite().all() for param in model.parameters())


@pytest.mark.slow
def test_the_loss_of_a_batch_is_the_mean_of_its_samples(model):
    pairs = [Store(1).add("a", np.stack([picture(seed) // 6, picture(seed)])) for seed in range(4)]
    crops = RelitCrops(pairs, 32, 0, 1, Relighting(dimmed=0.3, night=0.3, cluttered=0.5))
    loss = MeteredLoss(dict.fromkeys(MeteredLoss.TERMS, 1.0), perceptual_share=0.5)
    together, apart = (
        loss(Network(model), crops.batch(range(4), 0)),
        [loss(Network(model), crops.batch([i], 0)) for i in range(4)],
    )
    assert all(terms["perceptual"].item() > 0 for terms in apart)
    for name, value in together.items():
        assert value.item() == pytest.approx(sum(terms[name].item() for terms in apart) / 4, rel=1e-3), name


def test_it_trains_on_the_papers_loss_with_the_papers_optimizer(run):
    folder = run("model=retinex_plus", "optimizer=stnadam_sarah", "+data.variations={well_lit:0.2}")
    assert result(folder)["stages"].keys() == {"finetune"}
    assert load_model(folder / "model.safetensors").reader.look.weight.any()
