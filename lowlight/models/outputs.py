"""What a model returns: one tensor, or a tuple, list or dict of which one item is the enhanced image."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor

OutputKey = int | str


def item_of(outputs: Any, key: OutputKey) -> Any:
    """An item by its index, its key, or its name in a named tuple. Raises a LookupError that lists the choices."""
    if isinstance(outputs, Mapping):
        if key in outputs:
            return outputs[key]
    elif isinstance(outputs, (tuple, list)):  # torch 2.8 cannot compile a union
        if isinstance(key, int) and -len(outputs) <= key < len(outputs):
            return outputs[key]
        if key in getattr(outputs, "_fields", ()):
            return getattr(outputs, str(key))
    raise LookupError(f"{describe(outputs)} has no item {key!r}")


def describe(outputs: Any) -> str:
    if isinstance(outputs, Tensor):
        return str(tuple(outputs.shape))
    if isinstance(outputs, Mapping):
        return f"a dict of {', '.join(map(str, outputs))}"
    return f"a {type(outputs).__name__}" + (f" of {len(outputs)}" if isinstance(outputs, tuple | list) else "")


def with_tensors(outputs: Any, change: Callable[[Tensor], Tensor]) -> Any:
    """The same containers, with each tensor in them changed."""
    if isinstance(outputs, Tensor):
        return change(outputs)
    if isinstance(outputs, Mapping):
        return {key: with_tensors(item, change) for key, item in outputs.items()}
    if isinstance(outputs, (tuple, list)):  # torch 2.8 cannot compile a union
        items = [with_tensors(item, change) for item in outputs]
        return type(outputs)(*items) if hasattr(outputs, "_fields") else type(outputs)(items)
    return outputs


def parse_key(text: str) -> OutputKey:
    return int(text) if text.removeprefix("-").isdecimal() else text
