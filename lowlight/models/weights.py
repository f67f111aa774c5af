"""Weights files: safetensors, with the architecture in the metadata. Loading one runs no code from it."""

import json
from pathlib import Path

import safetensors
import safetensors.torch
import torch

from lowlight.errors import LowlightError, first_line
from lowlight.files import check_format, write_atomically
from lowlight.models.layers import RetinexModel

FORMAT_VERSION = 1


def save_model(model: RetinexModel, path: Path) -> None:
    about = {"format_version": FORMAT_VERSION, "architecture": type(model).__name__, "arguments": model.arguments}
    tensors = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
    # One metadata entry: several are written in random order, and equal weights should make equal files.
    write_atomically(path, safetensors.torch.save(tensors, {"lowlight": json.dumps(about)}))


def load_model(path: str | Path) -> RetinexModel:
    """The network in a weights file, on the CPU and in eval mode."""
    path = Path(path)
    if not path.is_file():
        raise LowlightError(f"{path}: no such weights file")
    architectures = {cls.__name__: cls for cls in RetinexModel.__subclasses__()}
    try:
        with safetensors.safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {})["lowlight"])
            check_format(path, about["format_version"], FORMAT_VERSION)
            tensors = {name: file.get_tensor(name).float().clone() for name in file.keys()}  # noqa: SIM118
        with torch.device("meta"):  # the metadata cannot claim more memory than the file's tensors fill
            model = architectures[about["architecture"]](**about["arguments"])
        model.load_state_dict(tensors, assign=True)
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise LowlightError(f"{path} is not a lowlight weights file (.safetensors): {first_line(error)}") from error
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise LowlightError(f"{path} holds weights that are not finite")
    return model.eval()
