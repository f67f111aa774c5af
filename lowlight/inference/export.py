"""A network as an ONNX file."""

import logging
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from lowlight.errors import LowlightError, first_line
from lowlight.files import write_atomically
from lowlight.inference.methods import load_network
from lowlight.models import Network
from lowlight.models.outputs import OutputKey
from lowlight.models.weights import find_weights


class _ImageToImage(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.model, self._network = network.model, network

    def forward(self, image: Tensor) -> Tensor:
        return self._network(image).clamp(0, 1)


def export_onnx(
    weights: Path | None,
    output: Path,
    overwrite: bool = False,
    model: str | None = None,
    output_key: OutputKey | None = None,
) -> None:
    """One file, denoiser included: "image" (1, 3, height, width) in [0, 1] to "enhanced", at any height and width."""
    network = _ImageToImage(load_network(weights, model, "float32", "cpu", output_key)).eval()
    if output.exists() and output.samefile(find_weights(weights)):
        raise LowlightError(f"{output} is the weights file, and would be overwritten")
    if output.exists() and not overwrite:
        raise LowlightError(f"{output} exists; --overwrite replaces it")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            program = torch.onnx.export(
                network,
                (torch.zeros(1, 3, 267, 293),),
                input_names=["image"],
                output_names=["enhanced"],
                dynamic_shapes=({2: "height", 3: "width"},),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise LowlightError(f"torch cannot export this model: {first_line(error.__cause__ or error)}") from error
    assert program is not None
    proto = program.model_proto
    if not all(side.dim_param for side in proto.graph.input[0].type.tensor_type.shape.dim[2:]):
        raise LowlightError("torch can export this model for one size only: it turns a side into a Python number")
    for node in proto.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of this machine
    write_atomically(output, proto.SerializeToString())
