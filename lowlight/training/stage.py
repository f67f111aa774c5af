"""One stage of training: which weights, which loss, which optimizer, and for how long."""

import math
import zlib
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor

from lowlight.data.crops import Crops
from lowlight.data.store import StoredPair
from lowlight.data.variations import Variations
from lowlight.errors import LowlightError
from lowlight.losses import Objective
from lowlight.models import RetinexModel
from lowlight.optim import Estimator
from lowlight.training.ranks import Ranks
from lowlight.training.settings import Settings, blame, build


class Stage:
    """Making one checks its settings and changes nothing in the model."""

    def __init__(
        self, name: str, settings: Settings, model: RetinexModel, pairs: Sequence[StoredPair], ranks: Ranks
    ) -> None:
        own, where = settings["stages"][name], f"stages.{name}"
        self.name, self.model, self.device = name, model, ranks.device
        self.budget, self.warmup, self.tolerance = own["gradients"], own["warmup"], own["tolerance"]
        self.unit = own.get("counts", "gradients")  # of the budget
        self.clip = own.get("clip")  # the gradient's largest norm
        self.validations, self.makes_pictures = own["validations"], own["makes_pictures"]
        self.params = [param for key, param in model.named_parameters() if key.startswith(own["trains"] or "")]
        if not self.params:
            raise LowlightError(f"{where}.trains: the model has no part called {own['trains']!r}")

        seed = zlib.crc32(f"{settings['seed']}/{name}".encode())  # the same whichever stages ran before
        with blame("data.variations"):
            variations = Variations(**settings["data"].get("variations", {}))
        self.crops = Crops(pairs, own["crop"], seed, settings["data"]["hold_crops"], variations)
        self._needs_context = model.SURVEYS or variations != Variations()
        self.objective: Objective = build(f"{where}.loss", own["loss"])
        rule = {key: value for key, value in own["optimizer"].items() if key not in ("name", "estimator")}
        self.optimizer: torch.optim.Optimizer = build(f"{where}.optimizer", rule, self.params)
        self.estimator: Estimator = build(
            f"{where}.optimizer.estimator",
            own["optimizer"]["estimator"],
            self.params,
            len(pairs),
            min(own["batch_size"], len(pairs)),
            seed=seed,
            process_group=ranks.group,
        )
        self.peak_lr = self.optimizer.defaults["lr"]
        self.seconds = 0.0
        self.converged = False
        with blame(f"{where}.loss"), torch.no_grad():  # what it cannot do with these crops shows now, not hours later
            self.terms([0], 0)

    @property
    def spent(self) -> float:
        return self.estimator.step if self.unit == "steps" else self.estimator.gradients

    @property
    def progress(self) -> float:
        return 1.0 if self.converged else min(1.0, self.spent / self.budget)

    @property
    def lr(self) -> float:
        """A linear warm-up over steps, times a cosine decay over the budget."""
        warm = min(1.0, (self.estimator.step + 1) / max(1, self.warmup))
        return self.peak_lr * warm * (1 + math.cos(math.pi * self.progress)) / 2

    def terms(self, indices: Sequence[int], step: int) -> dict[str, Tensor]:
        if not self._needs_context:
            return self.objective(self.model, *self.crops.batch(indices, step, self.device))
        low, high, thumbnails = self.crops.batch_in_context(indices, step, self.device)
        return self.objective(self.model, low, high, self.model.survey(thumbnails))

    def freeze_the_rest(self) -> None:
        """Frozen layers build no graph."""
        self.model.requires_grad_(False)
        for param in self.params:
            param.requires_grad_(True)

    def check_stop_rule(self) -> None:
        if converged := getattr(self.optimizer, "converged", None):
            self.converged = converged(self.tolerance)

    def output_weights(self) -> AbstractContextManager[None]:
        """The model holds the stage's result inside the block: x~ for a rule with two tracks."""
        return getattr(self.optimizer, "output_weights", nullcontext)()

    def keep_output_weights(self) -> None:
        with self.output_weights():
            result = {name: tensor.clone() for name, tensor in self.model.state_dict().items()}
        self.model.load_state_dict(result)

    def gradient_shares(self) -> dict[str, float]:
        """The norm of each term's gradient, as a part of the sum of those norms, on crops of 32 evenly spaced pairs."""
        count = len(self.crops.pairs)
        indices = range(0, count, math.ceil(count / 32))
        sums: dict[str, Tensor] = {}
        for start in range(0, len(indices), 8):
            chunk = indices[start : start + 8]
            for name, term in self.terms(chunk, 0).items():
                term = len(chunk) * term.requires_grad_()  # a model may have a layer that no weight moves
                grads = torch.autograd.grad(term, self.params, retain_graph=True, materialize_grads=True)
                sums[name] = sums.get(name, 0) + torch.cat([grad.flatten() for grad in grads])
        norms = {name: gradient.norm().item() for name, gradient in sums.items()}
        return {name: norm / (sum(norms.values()) or 1) for name, norm in norms.items()}

    def state_dict(self) -> dict[str, Any]:
        parts = {"optimizer": self.optimizer.state_dict(), "estimator": self.estimator.state_dict()}
        return {"name": self.name, "seconds": self.seconds, "converged": self.converged} | parts

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.seconds, self.converged = state["seconds"], state["converged"]
        self.optimizer.load_state_dict(state["optimizer"])
        self.estimator.load_state_dict(state["estimator"])
