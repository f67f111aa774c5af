"""A distance between images in the early features of VGG-16 (Simonyan and Zisserman, 2015; Johnson et al., 2016)."""

import safetensors
import torch
import torchvision
from huggingface_hub import hf_hub_download
from torch import Tensor, nn

from lowlight.errors import downloading

_VGG = {"repo_id": "timm/vgg16.tv_in1k", "revision": "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"}
_BLOCKS = (slice(0, 4), slice(4, 9), slice(9, 16))  # the layers up to relu1_2, relu2_2 and relu3_3
_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's
_WITHOUT = "loss.weights.perceptual=0, or stages.finetune.late=null if the term comes in late"


def vgg_features() -> dict[str, Tensor]:
    """torchvision's ImageNet VGG-16, as timm publishes it."""
    with safetensors.safe_open(hf_hub_download(filename="model.safetensors", **_VGG), "pt") as file:  # type: ignore[call-overload]
        return {name: file.get_tensor(name) for name in file.keys() if name.startswith("features.")}  # noqa: SIM118


class FeatureDistance(nn.Module):
    """The squared distance between features of length 1, as a mean over the images, the places and the blocks."""

    def __init__(self) -> None:
        super().__init__()
        with torch.device("meta"):  # which allocates nothing, and draws no random numbers
            layers = torchvision.models.vgg16().features
        with downloading("VGG-16 for the loss's perceptual term", _WITHOUT):
            stored = {name.removeprefix("features."): value for name, value in vgg_features().items()}
        layers.load_state_dict(stored, assign=True)
        self.mean, self.spread = (nn.Buffer(torch.tensor(values).view(3, 1, 1)) for values in (_MEAN, _SPREAD))
        self.blocks = nn.ModuleList(layers[block].to(memory_format=torch.channels_last) for block in _BLOCKS)
        self.requires_grad_(False)

    def forward(self, output: Tensor, reference: Tensor) -> Tensor:
        pairs = zip(self._features(output), self._features(reference), strict=True)
        return torch.stack([(x - y).square().sum(1).float().mean() for x, y in pairs]).mean()

    def _features(self, image: Tensor) -> list[Tensor]:
        features: list[Tensor] = []
        x = ((image - self.mean) / self.spread).contiguous(memory_format=torch.channels_last)
        for block in self.blocks:
            x = block(x)
            features.append(x * (x.square().sum(1, keepdim=True) + 1e-6).rsqrt())
        return features
