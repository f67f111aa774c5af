"""Adan (Xie, Zhou, Li, Lin and Yan, 2024)."""

from typing import Any

import torch
from torch.optim.optimizer import ParamsT

from .checks import require, require_above, require_at_least
from .rule import Group, Rule


class Adan(Rule):
    """Adaptive Nesterov momentum, per coordinate. With d = g - (the previous g), and hats for bias correction:

    m <- b1 m + (1 - b1) g      v <- b2 v + (1 - b2) d      n <- b3 n + (1 - b3) (g + b2 d)^2
    x <- (x - lr (m_hat + b2 v_hat) / (sqrt(n_hat) + eps)) / (1 + lr weight_decay)
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        betas: tuple[float, float, float] = (0.98, 0.92, 0.99),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(params, {"lr": lr, "betas": tuple(betas), "eps": eps, "weight_decay": weight_decay})

    def _check(self, settings: dict[str, Any]) -> None:
        betas = settings["betas"]
        require(len(betas) == 3 and all(0 <= beta < 1 for beta in betas), "betas", betas, "three numbers in [0, 1)")
        require_at_least(0, lr=settings["lr"], weight_decay=settings["weight_decay"])
        require_above(0, eps=settings["eps"])

    def _update(self, groups: list[Group]) -> None:
        for group in groups:
            settings = group.settings
            (b1, b2, b3), lr, k = settings["betas"], float(settings["lr"]), settings["step"]
            m, v, n = (self._buffers(group, name) for name in ("momentum", "difference", "second_moment"))
            previous = [self.state[p].get("gradient", g) for p, g in zip(group.params, group.grads, strict=True)]
            d = torch._foreach_sub(group.grads, previous)
            ahead = torch._foreach_add(group.grads, d, alpha=b2)
            torch._foreach_lerp_(m, group.grads, 1 - b1)
            torch._foreach_lerp_(v, d, 1 - b2)
            torch._foreach_lerp_(n, torch._foreach_mul(ahead, ahead), 1 - b3)
            scale = torch._foreach_add(torch._foreach_sqrt(torch._foreach_div(n, 1 - b3**k)), settings["eps"])
            torch._foreach_addcdiv_(group.x, m, scale, -lr / (1 - b1**k))
            torch._foreach_addcdiv_(group.x, v, scale, -lr * b2 / (1 - b2**k))
            torch._foreach_div_(group.x, 1 + lr * settings["weight_decay"])
            torch._foreach_copy_(self._buffers(group, "gradient"), group.grads)
