"""Showing how a stage goes: the progress bar, the log and validation."""

import math
import sys
from typing import Any

import lightning
from tqdm import tqdm

from lowlight.data.store import StoredPair
from lowlight.evaluation.metrics import describe, means
from lowlight.training.history import History
from lowlight.training.ranks import Ranks
from lowlight.training.scoring import score_model
from lowlight.training.stage import Stage


class Reporter(lightning.Callback):
    def __init__(
        self, stage: Stage, history: History, ranks: Ranks, validation: list[StoredPair], every_steps: int
    ) -> None:
        self._stage, self._history, self._ranks = stage, history, ranks
        self._validation, self._every_steps = validation, every_steps
        self._validated = self._validations_due()
        self._bar = tqdm(
            desc=stage.name,
            total=stage.budget,
            initial=int(stage.spent),
            unit=stage.unit.removesuffix("s"),
            smoothing=0,
            mininterval=0.2 if sys.stderr.isatty() else 30,
            maxinterval=math.inf,
            miniters=1,
            disable=ranks.rank > 0,
        )

    def _validations_due(self) -> int:
        return math.floor(self._stage.progress * self._stage.validations)

    def on_train_batch_end(self, _trainer: Any, _module: Any, outputs: Any, *_: Any) -> None:
        stage, step = self._stage, self._stage.estimator.step
        self._bar.set_postfix(step=step, loss=outputs["loss/total"], refresh=False)
        self._bar.update(min(int(stage.spent), stage.budget) - self._bar.n)
        if step == 1 or step % self._every_steps == 0 or stage.progress == 1:
            self._history.add(stage, outputs)
        if self._validations_due() > self._validated:
            self._validated = self._validations_due()
            self._validate()

    def on_train_end(self, *_: Any) -> None:
        self._bar.close()

    def on_exception(self, *_: Any) -> None:
        self._bar.close()

    def _validate(self) -> None:
        stage = self._stage
        with stage.output_weights():
            scores = means(score_model(stage.model, self._validation, self._ranks))
            shares = self._ranks.on_first(stage.gradient_shares)
        values = {f"validation/{name}": value for name, value in scores.items()}
        self._history.add(stage, values | {f"gradient_share/{name}": share for name, share in shares.items()})
        if self._ranks.rank == 0:
            self._bar.write(f"{stage.name}, step {stage.estimator.step}: validation {describe(scores)}", sys.stderr)
