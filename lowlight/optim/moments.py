"""Table 1 of the paper: a momentum vector, and one scalar second moment for the whole gradient."""

import math
from typing import Any

import torch
from torch import Tensor

from .checks import require, require_above
from .rule import Group, Rule


class ScalarMomentRule(Rule):
    """The base of SAdam, SNAdam and STNAdam, which differ only in `_move`."""

    def _check(self, settings: dict[str, Any]) -> None:
        super()._check(settings)
        require(len(settings["betas"]) == 2, "betas", settings["betas"], "a pair (mu, nu)")
        mu, nu = settings["betas"]
        require(0 <= mu < math.sqrt(0.5), "betas[0] (mu)", mu, "in [0, 1/sqrt(2))")
        require(0 <= nu < 1, "betas[1] (nu)", nu, "in [0, 1)")
        require_above(0, eps=settings["eps"])

    def _move(self, group: Group, m: list[Tensor], debias: float, scale: Tensor) -> None:
        """Take the step, given m_hat = debias * m and scale = sqrt(pi_hat) + eps."""
        raise NotImplementedError

    def _update(self, groups: list[Group]) -> None:
        norms = torch._foreach_norm([grad for group in groups for grad in group.grads])
        require(len({norm.device for norm in norms}) == 1, "params", "on several", "on one device")
        squared_norm = torch.stack(norms).square().sum()
        for group in groups:
            settings = group.settings
            (mu, nu), k = settings["betas"], settings["step"]
            m = self._buffers(group, "momentum")
            torch._foreach_lerp_(m, group.grads, 1 - mu)
            state = self.state[settings["params"][0]]  # the group's scalar lives with its first parameter
            pi = state["second_moment"] = nu * state.get("second_moment", 0.0) + (1 - nu) * squared_norm
            self._move(group, m, 1 / (1 - mu**k), (pi / (1 - nu**k)).sqrt() + settings["eps"])
