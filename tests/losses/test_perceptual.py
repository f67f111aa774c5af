import pytest
import torch
import torch.nn.functional as F
from torchvision.models.vgg import cfgs, make_layers
from torchvision.transforms.functional import normalize

from lowlight.losses.perceptual import FeatureDistance, vgg_features

pytestmark = pytest.mark.slow  # they download VGG-16


def test_the_distance_is_that_of_torchvisions_features():
    vgg = make_layers(cfgs["D"])
    vgg.load_state_dict({name.removeprefix("features."): value for name, value in vgg_features().items()})
    pictures = torch.rand(2, 2, 3, 16, 20)
    x, y = (normalize(side, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)) for side in pictures)
    cosines = [F.cosine_similarity(vgg[:end](x), vgg[:end](y)).mean().item() for end in (4, 9, 16)]
    assert FeatureDistance()(*pictures).item() == pytest.approx(2 - 2 * sum(cosines) / 3, rel=1e-4)


def test_making_it_draws_no_random_numbers():
    before = torch.get_rng_state()
    FeatureDistance()
    assert torch.equal(torch.get_rng_state(), before)
