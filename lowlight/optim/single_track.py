"""The paper's single-track rivals. Like STNAdam they divide by one scalar, so a step is about `lr` long in all."""

from typing import Any

from torch import Tensor
from torch.optim.optimizer import ParamsT

from .checks import require
from .moments import ScalarMomentRule
from .prox import Penalty
from .rule import Group, descend


class SAdam(ScalarMomentRule):
    """x <- P_g(x, m_hat, lr / (sqrt(pi_hat) + eps)): the x track of STNAdam, alone."""

    def __init__(
        self,
        params: ParamsT,
        lr: float = 0.1,
        betas: tuple[float, float] = (0.7, 0.999),
        eps: float = 1e-8,
        prox: Penalty | None = None,
    ) -> None:
        super().__init__(params, {"lr": lr, "betas": tuple(betas), "eps": eps, "prox": prox})

    def _move(self, group: Group, m: list[Tensor], debias: float, scale: Tensor) -> None:
        descend(group, group.x, [(debias, m)], group.settings["lr"] / scale)


class SNAdam(ScalarMomentRule):
    """SAdam along the twice-corrected momentum gamma m_hat + (1 - gamma) g. `gamma=None` means mu."""

    def __init__(
        self,
        params: ParamsT,
        lr: float = 0.1,
        betas: tuple[float, float] = (0.7, 0.999),
        eps: float = 1e-8,
        prox: Penalty | None = None,
        gamma: float | None = None,
    ) -> None:
        super().__init__(params, {"lr": lr, "betas": tuple(betas), "eps": eps, "prox": prox, "gamma": gamma})

    def _check(self, settings: dict[str, Any]) -> None:
        super()._check(settings)
        require(settings["gamma"] is None or 0 <= settings["gamma"] <= 1, "gamma", settings["gamma"], "in [0, 1]")

    def _move(self, group: Group, m: list[Tensor], debias: float, scale: Tensor) -> None:
        settings = group.settings
        gamma = settings["betas"][0] if settings["gamma"] is None else settings["gamma"]
        descend(group, group.x, [(gamma * debias, m), (1 - gamma, group.grads)], settings["lr"] / scale)
