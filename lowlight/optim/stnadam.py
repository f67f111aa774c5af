"""Algorithm 1 of the paper. Its steps 3 and 5 are `STNAdam._move`; step 4 is in `moments`."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from .intervals import Interval, PaperIntervals, as_bounds, draw
from .moments import ScalarMomentRule
from .output import SeparateOutput
from .prox import Penalty
from .rule import Group, descend


class STNAdam(SeparateOutput, ScalarMomentRule):
    """Stochastic two-track Nesterov-accelerated adaptive moment estimation.

    The parameters hold x, where gradients are taken. The result is the second track, x~: see `output_weights`.

        m   <- mu m + (1 - mu) g                m_hat  = m / (1 - mu^k)
        pi  <- nu pi + (1 - nu) ||g||^2         scale  = sqrt(pi / (1 - nu^k)) + eps
        x~  <- P_g(lambda x + (1 - lambda) x~,  gamma m_hat + (1 - gamma) g,  alpha_k / scale)
        x   <- P_g(x,  m_hat,  alpha / scale)

    Args:
        lr: alpha. pi is one scalar for all groups' gradients together, so a step is about `lr` long in all.
        betas: (mu, nu), with mu below 1/sqrt(2).
        prox: the penalty g.
        gamma, mix, lr_ratio: gamma, lambda and alpha_k / alpha, each a number or an interval to draw from uniformly.
        seed: fixes the draws.
        intervals: the paper's (6)-(8), in place of `gamma`, `mix` and `lr_ratio`.

    Example:
        >>> w = torch.zeros(2, requires_grad=True)
        >>> optimizer = STNAdam([w], lr=0.1)
        >>> while not optimizer.converged():
        ...     optimizer.zero_grad()
        ...     (w - 1).square().sum().backward()
        ...     optimizer.step()
        >>> with optimizer.output_weights():
        ...     print(w.detach().round(decimals=3))
        tensor([1., 1.])
    """

    _last_move: tuple[tuple[Tensor, Tensor], ...] = ()  # x~ before and after the latest step

    def __init__(
        self,
        params: ParamsT,
        lr: float = 0.1,
        betas: tuple[float, float] = (0.7, 0.999),
        eps: float = 1e-8,
        prox: Penalty | None = None,
        gamma: Interval = (0.7, 0.95),
        mix: Interval = (0.5775, 0.8225),
        lr_ratio: Interval = (0.5, 1.0),
        seed: int = 0,
        intervals: PaperIntervals | None = None,
    ) -> None:
        draws = {"gamma": gamma, "mix": mix, "lr_ratio": lr_ratio, "seed": seed, "intervals": intervals}
        super().__init__(params, {"lr": lr, "betas": tuple(betas), "eps": eps, "prox": prox} | draws)

    def _check(self, settings: dict[str, Any]) -> None:
        super()._check(settings)
        for name, limit in (("gamma", 1), ("mix", 1), ("lr_ratio", math.inf)):
            as_bounds(name, settings[name], limit)

    def _move(self, group: Group, m: list[Tensor], debias: float, scale: Tensor) -> None:
        x, g, alpha = group.x, group.grads, group.settings["lr"]
        previous = self._buffers(group, "output", start=torch.clone)
        gamma, mix, alpha_k = draw(group.settings, scale)

        output = [before.lerp(point, mix) for before, point in zip(previous, x, strict=True)]  # x_bar
        descend(group, output, [(gamma * debias, m), (1 - gamma, g)], alpha_k / scale)
        descend(group, x, [(debias, m)], alpha / scale)

        for param, tensor in zip(group.params, output, strict=True):
            self.state[param]["output"] = tensor
        self._last_move += tuple(zip(previous, output, strict=True))

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        self._last_move = ()
        return super().step(closure)

    def last_move(self) -> Tensor | None:
        """||x~_{k+1} - x~_k|| for the latest step, on the device."""
        if not self._last_move:
            return None
        before, after = zip(*self._last_move, strict=True)
        return torch.stack(torch._foreach_norm(torch._foreach_sub(after, before))).norm()

    def converged(self, tolerance: float = 1e-6) -> bool:
        """The stop rule: whether the `last_move` was at most `tolerance`. Waits for the device."""
        move = self.last_move()
        return move is not None and bool(move <= tolerance)
