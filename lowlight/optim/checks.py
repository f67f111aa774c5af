"""Argument checks that quote the bad value."""

import math
from numbers import Integral, Real
from typing import Any

from torch import Tensor


def require(holds: bool, name: str, value: object, rule: str) -> None:
    if not holds:
        raise ValueError(f"{name} must be {rule}, not {value!r}")


def _is_finite(value: Any) -> bool:
    return (isinstance(value, Real) or (isinstance(value, Tensor) and value.ndim == 0)) and math.isfinite(value)


def require_at_least(minimum: float, **values: float) -> None:
    for name, value in values.items():
        require(_is_finite(value) and value >= minimum, name, value, f"at least {minimum}")


def require_above(minimum: float, **values: float) -> None:
    for name, value in values.items():
        require(_is_finite(value) and value > minimum, name, value, f"above {minimum}")


def require_count(**values: int) -> None:
    for name, value in values.items():
        require(isinstance(value, Integral) and value >= 1, name, value, "a whole number above 0")
