"""LPIPS v0.1 (Zhang et al., 2018), always with trained weights."""

import warnings

import lpips
import safetensors
import torch
import torchvision
from huggingface_hub import hf_hub_download
from torch import Tensor

from lowlight.errors import LowlightError, first_line
from lowlight.messages import log


def _vgg_trunk() -> dict[str, Tensor]:
    """torchvision's VGG-16, as timm publishes it."""
    with safetensors.safe_open(hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors"), "pt") as file:
        return {name: file.get_tensor(name) for name in file.keys() if name.startswith("features.")}  # noqa: SIM118


def _alex_trunk() -> dict[str, Tensor]:
    return dict(torchvision.models.AlexNet_Weights.IMAGENET1K_V1.get_state_dict(check_hash=True, weights_only=True))


_TRUNKS = {"vgg": _vgg_trunk, "alex": _alex_trunk}


MAX_PIXELS = 4_000_000  # the trunk's features of a whole picture must fit in memory


class LPIPS:
    """Not a Module, so that it stays out of checkpoints and DDP."""

    def __init__(self, backbone: str, trunk: dict[str, Tensor], device: torch.device | str = "cpu") -> None:
        self.name, self.device = f"lpips_{backbone}", device
        with warnings.catch_warnings(action="ignore"):  # lpips calls torchvision by a deprecated argument
            self._network = lpips.LPIPS(net=backbone, pnet_rand=True, verbose=False)
        # lpips calls torchvision's features.N "sliceK.N". Loading is strict, so no random weight can remain.
        names = self._network.net.state_dict()
        self._network.net.load_state_dict({name: trunk["features." + name.partition(".")[2]] for name in names})
        self._network.to(device)

    @torch.no_grad()
    def __call__(self, output: Tensor, reference: Tensor) -> float:
        """For (1, 3, h, w) images in [0, 1]."""
        return self._network(output.to(self.device), reference.to(self.device), normalize=True).item()


def load_lpips(backbone: str, device: torch.device | str = "cpu") -> LPIPS | None:
    """None for "none"; and None, with a warning, if the weights cannot be had."""
    if backbone == "none":
        return None
    if backbone not in _TRUNKS:
        raise LowlightError(f"lpips must be vgg, alex or none, not {backbone!r}")
    try:
        trunk = _TRUNKS[backbone]()
    except Exception as error:  # the two hubs' clients share no narrower base class
        log.warning(f"LPIPS will be left out: cannot get its {backbone} weights ({first_line(error)})")
        return None
    return LPIPS(backbone, trunk, device)
