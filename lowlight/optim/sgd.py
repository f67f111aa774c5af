"""Proximal stochastic gradient descent."""

import torch
from torch.optim.optimizer import ParamsT

from .prox import Penalty
from .rule import Group, Rule, apply_prox


class ProxSGD(Rule):
    """x <- prox(x - lr g, lr). Without a penalty it is plain SGD."""

    def __init__(self, params: ParamsT, lr: float = 0.1, prox: Penalty | None = None) -> None:
        super().__init__(params, {"lr": lr, "prox": prox})

    def _update(self, groups: list[Group]) -> None:
        for group in groups:
            torch._foreach_sub_(group.x, group.grads, alpha=float(group.settings["lr"]))
            apply_prox(group, group.x, group.settings["lr"])
