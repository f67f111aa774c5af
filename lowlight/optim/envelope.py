"""The update rule of MBSGA and VRSGA (Metel and Takeda, ICML 2019)."""

from typing import Any

from torch import Tensor
from torch.optim.optimizer import ParamsT

from .checks import require_above
from .output import SeparateOutput
from .prox import Penalty
from .rule import Group, widen


class EnvelopeSGD(SeparateOutput):
    """Gradient descent with the penalty replaced by its Moreau envelope. `output_weights` shows the result, z.

        z  = prox(x, smoothing)
        x <- x - lr (g + (x - z) / smoothing)

    With `MiniBatch` gradients it is MBSGA, and with `SVRG`'s it is VRSGA. Keep `lr` below 1 / (L + 1 / smoothing).
    """

    def __init__(self, params: ParamsT, lr: float = 0.01, prox: Penalty | None = None, smoothing: float = 0.1) -> None:
        super().__init__(params, {"lr": lr, "prox": prox, "smoothing": smoothing})

    def _check(self, settings: dict[str, Any]) -> None:
        super()._check(settings)
        require_above(0, smoothing=settings["smoothing"])

    def _update(self, groups: list[Group]) -> None:
        for group in groups:
            lr, penalty, smoothing = (group.settings[key] for key in ("lr", "prox", "smoothing"))
            for x, grad in zip(group.x, group.grads, strict=True):
                x.sub_(
                    grad if penalty is None else grad + (x - penalty.prox(x, smoothing)) / smoothing, alpha=float(lr)
                )

    def _outputs(self) -> dict[Tensor, Tensor]:
        return {
            param: group["prox"].prox(widen(param.detach()), group["smoothing"])
            for group in self.param_groups
            if group["prox"] is not None
            for param in group["params"]
            if param.requires_grad
        }
