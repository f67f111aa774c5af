"""Rules whose result is not the point at which they take gradients."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor

from .rule import Rule


class SeparateOutput(Rule):
    _showing_output = False

    def _outputs(self) -> dict[Tensor, Tensor]:
        """The result, for each parameter where it differs."""
        raise NotImplementedError

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        if self._showing_output:
            raise RuntimeError("step() was called inside output_weights(), where the parameters hold x~ and not x")
        return super().step(closure)

    @contextmanager
    def output_weights(self) -> Iterator[None]:
        """Inside the block the parameters hold the result, x~. After it they hold x again, bit for bit."""
        outputs = {} if self._showing_output else self._outputs()
        x = {param: param.detach().clone() for param in outputs}
        was_showing, self._showing_output = self._showing_output, True
        try:
            for param, value in outputs.items():
                param.detach().copy_(value)
            yield
        finally:
            for param, value in x.items():
                param.detach().copy_(value)
            self._showing_output = was_showing
