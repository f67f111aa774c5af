"""The Lightning module: one step of one stage."""

import itertools
import time
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import lightning
import torch
from torch import Tensor

from lowlight.training.ranks import Ranks
from lowlight.training.stage import Stage


class StageModule(lightning.LightningModule):
    """The estimator draws the batches, since it may want one, two or all of them. The loader only counts steps."""

    def __init__(self, stage: Stage, ranks: Ranks) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.stage, self.ranks, self.model = stage, ranks, stage.model

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.stage.optimizer

    def train_dataloader(self) -> Iterable[int]:
        return itertools.count()

    def training_step(self, _: int) -> dict[str, Any]:
        stage, started = self.stage, time.perf_counter()
        step, lr = stage.estimator.step, stage.lr
        totals = torch.zeros(len(stage.objective.weights) + 1, device=self.device)  # each term's sum, and the count
        seen: set[int] = set()

        def loss(indices: Sequence[int]) -> Tensor:
            terms = torch.stack(list(stage.terms(indices, step).values()))
            if seen.isdisjoint(indices):  # a second look at a batch is at older weights
                seen.update(indices)
                totals[:-1] += len(indices) * terms.detach()
                totals[-1] += len(indices)
            return terms.sum()

        stage.estimator.backward(loss)
        norm = torch.nn.utils.get_total_norm([param.grad for param in stage.params if param.grad is not None])
        if stage.clip is not None:
            torch.nn.utils.clip_grads_with_norm_(stage.params, stage.clip, norm)
        for group in stage.optimizer.param_groups:
            group["lr"] = lr
        self.optimizers().step()  # type: ignore[union-attr]
        stage.check_stop_rule()

        *sums, count = self.ranks.sum(totals).tolist()
        terms = {f"loss/{name}": total / count for name, total in zip(stage.objective.weights, sums, strict=True)}
        stage.seconds += time.perf_counter() - started
        self.trainer.should_stop = stage.progress == 1
        return {"lr": lr, "gradient_norm": norm.item(), "loss/total": sum(terms.values()), **terms}


def fit(stage: Stage, ranks: Ranks, callbacks: list[lightning.Callback]) -> None:
    """Trains until the stage's budget is spent."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")  # advice on loaders and launchers that do not apply
        trainer = lightning.Trainer(
            **ranks.lightning_arguments(),
            callbacks=callbacks,
            max_epochs=1,
            logger=False,
            enable_checkpointing=False,
            enable_model_summary=False,
            enable_progress_bar=False,
            use_distributed_sampler=False,
        )
        trainer.fit(StageModule(stage, ranks))
    stage.model.to(ranks.device)  # Lightning leaves it on the CPU
