"""A network as an ONNX file."""

import logging
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from lowlight.errors import LowlightError
from lowlight.files import write_atomically
from lowlight.inference.methods import find_weights
from lowlight.models import RetinexModel, load_model


class _ImageToImage(nn.Module):
    def __init__(self, model: RetinexModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, image: Tensor) -> Tensor:
        return self.model(image).enhanced.clamp(0, 1)


def export_onnx(weights: Path | None, output: Path, overwrite: bool = False) -> None:
    """One file, denoiser included: "image" (1, 3, height, width) in [0, 1] to "enhanced", at any height and width."""
    weights = find_weights(weights)
    network = _ImageToImage(load_model(weights)).eval()
    if output.exists() and output.samefile(weights):
        raise LowlightError(f"{output} is the weights file, and would be overwritten")
    if output.exists() and not overwrite:
        raise LowlightError(f"{output} exists; --overwrite replaces it")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            network,
            (torch.zeros(1, 3, 67, 93),),
            input_names=["image"],
            output_names=["enhanced"],
            dynamic_shapes=({2: "height", 3: "width"},),
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of this machine
    write_atomically(output, model.SerializeToString())
