"""Weights files: safetensors, with the architecture in the metadata. A file can choose only among our own networks."""

import ast
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from lowlight.config.importing import locate
from lowlight.errors import LowlightError, first_line
from lowlight.files import check_format, write_atomically
from lowlight.models.outputs import OutputKey
from lowlight.models.retinex import RetinexModel
from lowlight.models.state_dicts import Tensors, fill, read_tensors

FORMAT_VERSION = 1

_MODELS = "lowlight.models."
_SHIPPED = {path.stem: path for path in (Path(__file__).parents[1] / "weights").glob("*.safetensors")}


class Weights(NamedTuple):
    tensors: Tensors
    architecture: str | None  # None in a file that lowlight did not write
    arguments: dict[str, Any]
    output_key: OutputKey | None = None

    @property
    def built_in(self) -> type[RetinexModel] | None:
        if self.architecture == "RetinexPlus" and self.arguments.get("revision") in (1, 2):
            from lowlight.compat.retinex_plus import RetinexPlus

            return RetinexPlus
        if self.architecture == "RetinexPlus" and self.arguments.get("revision") == 3:
            from lowlight.compat import retinex_plus_3

            return retinex_plus_3.RetinexPlus
        ours = {cls.__name__: cls for cls in RetinexModel.__subclasses__() if cls.__module__.startswith(_MODELS)}
        return ours.get(str(self.architecture))

    @property
    def target(self) -> str:
        """The `_target_` of the `built_in` class, in the package that exports it."""
        module = self.built_in.__module__ if self.built_in else ""
        package = module.rpartition(".")[0] if module.startswith("lowlight.compat.") else "lowlight.models"
        return f"{package}.{self.architecture}"


def find_weights(weights: str | Path | None) -> Path:
    """A file; a run folder's final weights; or else the name of shipped weights."""
    if weights is None:
        return _SHIPPED["retinex_plus"]
    for path in (Path(weights), Path(weights, "model.safetensors")):
        if path.is_file():
            return path
    return _SHIPPED.get(str(weights), Path(weights))


def save_model(model: nn.Module, path: Path, arguments: Mapping[str, Any] | None = None) -> None:
    """`arguments` are the constructor's. Our own networks know theirs."""
    own: Any = model.arguments if _is_ours(type(model)) or arguments is None else arguments
    about = {"format_version": FORMAT_VERSION, "architecture": _architecture(type(model)), "arguments": own}
    if (output_key := getattr(model, "output_key", None)) is not None:
        about["output_key"] = output_key
    # Copies, since tied weights share their memory.
    tensors = {name: t.cpu().clone(memory_format=torch.contiguous_format) for name, t in model.state_dict().items()}
    # One metadata entry: several are written in random order, and equal weights should make equal files.
    write_atomically(path, safetensors.torch.save(tensors, {"lowlight": json.dumps(about)}))


def read_weights(path: Path) -> Weights:
    tensors, metadata = read_tensors(path)
    if "lowlight" not in metadata:
        return Weights(tensors, None, {})
    try:
        about = json.loads(metadata["lowlight"])
        check_format(path, about["format_version"], FORMAT_VERSION)
        if not isinstance(output_key := about.get("output_key"), OutputKey | None):
            raise ValueError(f"its output key is {output_key!r}")
        return Weights(tensors, about["architecture"], dict(about["arguments"]), output_key)
    except (KeyError, TypeError, ValueError) as error:
        raise LowlightError(f"{path} is not a lowlight weights file: {first_line(error)}") from error


class _Uninitialised(TorchFunctionMode):
    """Skips `nn.init`. On the meta device it would import torch's compiler, which takes a second."""

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(function, "__module__", None) == nn.init.__name__:
            return args[0] if args else kwargs["tensor"]
        return function(*args, **kwargs or {})


def load_model(path: str | Path, model: str | nn.Module | None = None) -> Any:
    """The network in a weights file, on the CPU and in eval mode.

    `model` names any class but ours: "mynet.Net", "mynet.Net(width=16)", or a YAML file with its recipe. Or it is a
    module to fill, which stays on its device. The network gets the file's `output_key`, if that has one.
    """
    path, weights = Path(path), read_weights(Path(path))
    if model is not None:
        network = model if isinstance(model, nn.Module) else _build(model, weights.arguments)
        fill(network, weights.tensors, path)
    elif weights.built_in is not None:
        try:
            # The metadata cannot claim more memory than the file's tensors fill.
            with torch.device("meta"), _Uninitialised():
                network = weights.built_in(**weights.arguments)
        except (TypeError, ValueError, RuntimeError) as error:
            raise LowlightError(f"{path} is not a lowlight weights file: {first_line(error)}") from error
        fill(network, {name: tensor.float() for name, tensor in weights.tensors.items()}, path, assign=True)
    else:
        held = (
            "does not say which model it is for" if weights.architecture is None else f"is for {weights.architecture!r}"
        )
        raise LowlightError(f"{path} {held}, and a file cannot choose code to run. Name the class: --model FILE.CLASS")
    set_output_key(network, weights.output_key)
    return network.eval()


def set_output_key(model: Any, key: OutputKey | None) -> None:
    """The key then goes wherever the model does, and into its files. None leaves the model's own."""
    if key is not None:
        model.output_key = key


def _build(text: str, stored: dict[str, Any]) -> nn.Module:
    if text.endswith((".yaml", ".yml")):
        from lowlight.config.building import build  # Hydra is slow to import
        from lowlight.config.composing import plain
        from lowlight.config.sources import read_yaml

        config = read_yaml(Path(text))[0]
        recipe = plain(config.get("model", config))
        if "_target_" not in recipe:
            raise LowlightError(f"--model: {text} has no _target_")
        network = build("model", recipe)
        set_output_key(network, config.get("output_key") if "model" in config else None)
    else:
        name, opening, rest = text.partition("(")
        make = locate(name.strip(), "--model")
        try:
            call: Any = ast.parse(f"_({rest}" if opening else "_()", mode="eval").body
            args = [ast.literal_eval(arg) for arg in call.args]
            given = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
            if "_target_" in str(stored) and not opening:
                raise ValueError("its arguments name other classes, so give --model its run's config.yaml")
            network = make(*args, **(given if args else stored | given))
        except Exception as error:  # a constructor can raise anything
            raise LowlightError(f"--model {text}: {first_line(error)}") from error
    if not isinstance(network, nn.Module):
        raise LowlightError(f"--model {text} is not a torch.nn.Module")
    return network


def _is_ours(cls: type) -> bool:
    return cls.__module__.startswith((_MODELS, "lowlight.compat.")) and issubclass(cls, RetinexModel)


def _architecture(cls: type) -> str:
    return cls.__name__ if _is_ours(cls) else f"{cls.__module__}.{cls.__qualname__}"
