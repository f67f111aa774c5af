"""Networks: an image in, its layers and the enhanced image out."""

from lowlight.models.layers import Layers, RetinexModel
from lowlight.models.retinex_net.network import RetinexNet
from lowlight.models.retinex_plus.network import RetinexPlus
from lowlight.models.weights import load_model, save_model

__all__ = ["Layers", "RetinexModel", "RetinexNet", "RetinexPlus", "load_model", "save_model"]
