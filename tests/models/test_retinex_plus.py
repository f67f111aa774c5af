"""What Retinex+ does by its construction, whatever its weights."""

import numpy as np
import pytest
import torch
from helpers import picture, result
from kornia.filters import guided_blur

from lowlight.data.crops import Crops
from lowlight.data.relighting import Relighting, RelitCrops
from lowlight.data.store import Store
from lowlight.losses import MeteredLoss
from lowlight.losses.metered import true_lift
from lowlight.models import Network, RetinexPlus, load_model
from lowlight.models.retinex_plus import lighting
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
def test_it_sees_no_further_than_it_says(blocks):
    model, image = disturbed(blocks=blocks), (0.05 + 0.1 * torch.rand(1, 3, 16, 320)).requires_grad_()
    output = model(image, [part.detach() for part in model.survey(image)])
    for column in range(144, 160):
        [gradient] = torch.autograd.grad(output[..., column].sum(), image, retain_graph=True)
        seen = gradient.abs().sum((0, 1, 2)).nonzero()
        assert 1 < (seen - column).abs().max() <= model.reach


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


def test_it_darkens_nothing_and_keeps_black_and_white(model):
    image = DARK.clone()
    image[..., :40, :], image[..., 40:, 60:] = 1, 0
    layers = model.retinex_layers(image)
    assert torch.allclose(layers.reflectance * layers.adjusted, layers.enhanced, atol=1e-6)
    assert (layers.enhanced >= image).all()
    assert torch.allclose(layers.enhanced[..., :39, :], image[..., :39, :])
    assert layers.enhanced[..., 88:, 108:].max() < 0.5 / 255


def test_without_a_lift_it_changes_nothing(model):
    reading, maps = model.survey(DARK)
    none = lighting.Reading.of(reading)._replace(lift=torch.zeros(1, 1, 1, 1))
    assert torch.allclose(model(DARK, (none.packed(), maps)), DARK)
    assert model(DARK).mean() < model(DARK, exposure=1).mean()


def test_the_true_lift_is_the_one_that_made_the_reference():
    cells, shares, lift = 0.2 * torch.rand(4, 3, 8, 8), torch.rand(4, 1, 8, 8) + 0.5, torch.tensor([0, 0.3, 2, 5.0])
    light = cells.amax(1, keepdim=True)
    wanted = lighting.relight(cells, light, lift.view(4, 1, 1, 1) * shares)
    assert torch.allclose(true_lift(cells, light, shares, wanted).flatten(), lift, atol=0.01)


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
