"""LPIPS v0.1 (Zhang et al., 2018), always with trained weights."""

import itertools
import warnings
from collections.abc import Iterator
from functools import cache

import lpips
import torch
import torchvision
from torch import Tensor
from tqdm import tqdm

from lowlight.errors import downloading
from lowlight.losses.perceptual import vgg_features

TILE, MARGIN = 576, 96  # multiples of the trunks' largest stride. Neither sees past the margin, so tiles are exact.


def _alex_trunk() -> dict[str, Tensor]:
    return dict(torchvision.models.AlexNet_Weights.IMAGENET1K_V1.get_state_dict(check_hash=True, weights_only=True))


_TRUNKS = {
    "vgg": (vgg_features, (1, 2, 4, 8, 16)),
    "alex": (_alex_trunk, (4, 8, 16, 16, 16)),
}  # with each layer's stride


@cache
def _network(backbone: str) -> lpips.LPIPS:
    with downloading(f"the {backbone} weights of the LPIPS metric", "lpips=none, or --lpips none"):
        trunk = _TRUNKS[backbone][0]()
    with warnings.catch_warnings(action="ignore"), torch.random.fork_rng([]):  # it calls torchvision in an old way
        network = lpips.LPIPS(net=backbone, pnet_rand=True, verbose=False)
    # lpips calls torchvision's features.N "sliceK.N". Loading is strict, so no random weight can remain.
    network.net.load_state_dict(
        {name: trunk["features." + name.partition(".")[2]] for name in network.net.state_dict()}
    )
    return network


class LPIPS:
    """Not a Module, so that it stays out of checkpoints and DDP. A large image goes through in tiles."""

    def __init__(self, backbone: str) -> None:
        self._network, self._strides = _network(backbone), _TRUNKS[backbone][1]

    def to(self, device: torch.device) -> None:
        self._network.to(device)

    @torch.no_grad()
    def __call__(self, output: Tensor, reference: Tensor) -> float:
        height, width = output.shape[2:]
        tile = max(height, width) if height * width <= TILE**2 else TILE
        totals = torch.zeros(len(self._strides), 2, dtype=torch.float64)  # each layer's sum, and its count
        corners = list(itertools.product(range(0, height, tile), range(0, width, tile)))
        for top, left in tqdm(corners, "LPIPS", unit="tile", leave=False, delay=2, disable=None):
            above, before = min(top, MARGIN), min(left, MARGIN)
            part = ..., slice(top - above, top + tile + MARGIN), slice(left - before, left + tile + MARGIN)
            for total, stride, errors in zip(
                totals, self._strides, self._maps(output[part], reference[part]), strict=True
            ):
                inside = errors[above // stride :, before // stride :][: -(-tile // stride), : -(-tile // stride)]
                total += torch.tensor([inside.double().sum().item(), inside.numel()])
        return (totals[:, 0] / totals[:, 1]).sum().item()

    def _maps(self, *pair: Tensor) -> Iterator[Tensor]:
        """Each layer's distances. The package's own forward pass would hold all layers of both images at once."""
        network = self._network
        features = [network.scaling_layer(2 * image.to(network.scaling_layer.shift.device) - 1) for image in pair]
        for layers, head in zip(network.net.children(), network.lins, strict=True):
            features = [layers(x) for x in features]
            x, y = (x / (torch.linalg.vector_norm(x, dim=1, keepdim=True) + 1e-10) for x in features)
            yield head(x.sub_(y).square_())[0, 0]
            del x, y
