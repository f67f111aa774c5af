"""Networks: an image in, its layers and the enhanced image out."""

from lowlight.models.layers import Layers, RetinexModel
from lowlight.models.retinex_net import RetinexNet

__all__ = ["Layers", "RetinexModel", "RetinexNet"]
