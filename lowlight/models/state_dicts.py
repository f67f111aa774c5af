"""Tensors from a weights file, as people save them. No code in a file is run."""

import json
import pickle
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from lowlight.errors import LowlightError, first_line

Tensors = dict[str, Tensor]

_WRAPPERS = ("state_dict", "params", "model_state_dict", "model", "net", "params_ema")  # the first that is there
_COUNTERS = ("total_ops", "total_params")  # which counting operations with thop leaves in a model
_BYSTANDERS = ("numpy.", "argparse.", "pathlib.")  # scores and options, often saved beside the weights


class _Ignored:
    """Stands in for a bystander, so that its class is never imported."""

    def __init__(self, *_: Any) -> None: ...

    def __setstate__(self, _: Any) -> None: ...


def read_tensors(path: Path) -> tuple[Tensors, dict[str, str]]:
    """The tensors of a safetensors or `torch.save` file, and a safetensors file's metadata."""
    if not path.is_file():
        raise LowlightError(f"{path}: no such weights file")
    try:
        with path.open("rb") as file:
            start = file.read(9)
        tensors, metadata = _read_safetensors(path) if start[8:] == b"{" else (_unwrap(_unpickle(path)), {})
    except pickle.UnpicklingError as error:
        if "not in the zipfile format" in str(error):
            raise LowlightError(
                f"{path} has the format from before torch 1.6, which torch {torch.__version__} cannot load safely. "
                "If you trust it, save it again: torch.save(torch.load(OLD, weights_only=False), NEW)"
            ) from error
        raise LowlightError(
            f"{path} is not a weights file of plain tensors, and loading more could run code. Save model.state_dict()"
        ) from error
    except Exception as error:  # each reader has its own kinds for a damaged file
        raise LowlightError(f"{path} is not a weights file: {first_line(error)}") from error
    return tensors, metadata


def _read_safetensors(path: Path) -> tuple[Tensors, dict[str, str]]:
    content = path.read_bytes()  # the library's own `safe_open` refuses a path that is not UTF-8
    tensors = {name: tensor.clone() for name, tensor in safetensors.torch.load(content).items()}
    return tensors, json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")]).get("__metadata__") or {}


def _unpickle(path: Path) -> Any:
    named = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipfile.is_zipfile(path) else []
    stand_ins: Any = [(_Ignored, name) for name in named if name.startswith(_BYSTANDERS)]
    with torch.serialization.safe_globals(stand_ins), warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        return torch.load(file, map_location="cpu", weights_only=True)


def _unwrap(saved: Any) -> Tensors:
    if not isinstance(saved, Mapping) or not saved:
        raise ValueError("it holds no state dict")
    if "stage" in saved and "history" in saved:
        raise ValueError("it is a run's checkpoint, whose weights are not its result. Take last_good.safetensors")
    if all(isinstance(value, Tensor) for value in saved.values()):
        return dict(saved)
    for key in _WRAPPERS:
        if isinstance(saved.get(key), Mapping):
            return _unwrap(saved[key])
    raise ValueError(f"it holds no state dict, bare or under {', '.join(_WRAPPERS)}")


def fill(model: nn.Module, tensors: Tensors, path: Path, assign: bool = False) -> None:
    """Loads all of the model's weights, from under whatever prefix DDP, `torch.compile` or Lightning gave them."""
    first = next(iter(model.state_dict()), "")
    prefixes = [name.removesuffix(first) for name in tensors if name == first or name.endswith(f".{first}")]
    parts = {p: {name.removeprefix(p): t for name, t in tensors.items() if name.startswith(p)} for p in prefixes}
    needed = {name for name, _ in model.named_parameters()}
    fitting = [prefix for prefix, part in parts.items() if needed <= part.keys()]
    if len(fitting) > 1 and "" not in fitting:
        raise LowlightError(f"{path} holds several such models, under {' and '.join(fitting)} Save one alone")
    part = parts[min(fitting, key=len)] if fitting else tensors
    counters = {name for name in part if name.endswith(_COUNTERS)} - model.state_dict().keys()
    part = {name: tensor for name, tensor in part.items() if name not in counters}
    try:
        model.load_state_dict(part, assign=assign)
    except RuntimeError as error:
        cause = " ".join(str(error).splitlines()[1].split())[:200]
        raise LowlightError(f"{path} does not fit {type(model).__name__}: {cause}") from error
    if not all(part[name].isfinite().all() for name in needed):
        raise LowlightError(f"{path} holds weights that are not finite")
