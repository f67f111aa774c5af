"""The LightningModule. One `fit` trains all the stages, and each stage is an epoch."""

import math
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import lightning
import numpy as np
import torch

from lowlight.data.store import StoredPair
from lowlight.evaluation.pictures import save_pictures
from lowlight.evaluation.scoring import Scorer, Scores, means
from lowlight.training.gradient_shares import gradient_shares
from lowlight.training.history import History
from lowlight.training.scoring import score_pair
from lowlight.training.stage import Stage
from lowlight.training.step import take_step


class Enhancement(lightning.LightningModule):
    """Logs `loss/total`, each `loss/TERM`, `lr`, `gradient_norm`, `gradients`, `validation/METRIC` and `test/METRIC`.

    While it validates, `model` holds the weights that are the result: x~, for a rule with two tracks.
    """

    def __init__(
        self, stages: list[Stage], history: History, scorer: Scorer, every_steps: int, watched: bool = True
    ) -> None:
        """Unless it is `watched` by a user's callbacks, it saves the time of `self.log` between logged steps."""
        super().__init__()
        self.automatic_optimization = False
        self.stages, self.stage, self.model, self.ranks = stages, stages[0], stages[0].model, stages[0].ranks
        self.history, self._every_steps, self._watched = history, every_steps, watched
        self.per_image: dict[str, Scores] = {}  # of the latest validation or test
        self.scorer = self.test_scorer = scorer
        self.picture_folder: Path | None = None  # for the test's outputs
        self._showing_output = ExitStack()
        self.unvalidated_step: dict[str, float] | None = None  # the latest step's values, while its validation is due
        self._has_probed = False

    @property
    def steps(self) -> int:
        """Those of all stages, since the run began."""
        return self.history.steps_before(self.stage) + self.stage.estimator.step

    def steps_left(self) -> int:
        """In this stage. A validation that was interrupted takes one, which trains nothing."""
        return self.stage.steps_left() + (self.unvalidated_step is not None)

    @property
    def finished(self) -> bool:
        return self.stage is self.stages[-1] and self.stage.progress == 1

    def next_stage_if_due(self) -> None:
        if self.stage.progress == 1 and not self.finished and self.unvalidated_step is None:
            self.stage.keep_output_weights()
            self.stage.estimator.memory = {}  # SAGA's table is large
            self.stage = self.stages[self.stages.index(self.stage) + 1]
        self.stage.freeze_the_rest()

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.stage.network(image)

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        return [stage.optimizer for stage in self.stages]

    def training_step(self, _: int) -> dict[str, Any]:
        if self.unvalidated_step is not None:
            self._log(self.unvalidated_step)
            return self.unvalidated_step
        stage, validations = self.stage, self.stage.settings.validations
        before = math.floor(stage.progress * validations)
        optimizers: Any = self.optimizers()
        values = take_step(stage, (optimizers[self.stages.index(stage)] if self.stages[1:] else optimizers).step)
        if math.floor(stage.progress * validations) > before:
            self.unvalidated_step = values
        self._has_probed = "estimator/error" in values
        if self._watched or self._logs_this_step():
            self._log(values)
        return values

    def on_train_batch_end(self, outputs: Any, *_: Any) -> None:
        # A budget in gradients fixes no interval in steps, so Lightning is told after each step what is due.
        trainer: Any = self.trainer
        if self.is_cut_short() and self.stage.settings.validations > 0:
            self.unvalidated_step = outputs
        trainer.limit_val_batches = float(self.unvalidated_step is not None)
        trainer.log_every_n_steps = int(self._logs_this_step())
        if self._logs_this_step():
            self.history.add(self.stage, outputs)

    def on_train_epoch_end(self) -> None:
        if self.finished:
            self.trainer.should_stop = True
        elif not self.is_cut_short():
            self.next_stage_if_due()

    def on_validation_start(self) -> None:
        self._showing_output.enter_context(self.stage.output_weights())
        self.per_image = {}

    def validation_step(self, batch: list[StoredPair], batch_idx: int) -> dict[str, Any]:
        return self._score(batch, self.scorer, None)

    def on_validation_epoch_end(self) -> None:
        scores = self._defined_means()
        shares = self.ranks.on_first(partial(gradient_shares, self.stage))
        values = {f"validation/{name}": value for name, value in scores.items()}
        values |= {f"gradient_share/{name}": share for name, share in shares.items()}
        self.history.add(self.stage, values)
        self.stage.scheduler.after_validation(scores)
        self._log(values)

    def on_validation_end(self) -> None:
        self.restore_training_weights()
        self.unvalidated_step = None

    def restore_training_weights(self) -> None:
        self._showing_output.close()

    def on_test_start(self) -> None:
        self.per_image = {}

    def test_step(self, batch: list[StoredPair], batch_idx: int) -> dict[str, Any]:
        return self._score(batch, self.test_scorer, self.picture_folder)

    def on_test_epoch_end(self) -> None:
        self._log({f"test/{name}": value for name, value in self._defined_means().items()})

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """A user's ModelCheckpoint gets the result too."""
        with self.stage.output_weights():
            checkpoint["state_dict"] = {name: tensor.clone() for name, tensor in self.state_dict().items()}

    def _score(self, batch: list[StoredPair], scorer: Scorer, folder: Path | None) -> dict[str, Any]:
        """Scores this rank's pair, if it has one. Every rank learns all the scores, and rank 0 saves the images."""
        mine = [(pair, *score_pair(self.stage, pair, scorer)) for pair in batch]
        shared = [(pair.name, scores, None if folder is None else output) for pair, scores, output in mine]
        for name, scores, output in (item for items in self.ranks.gather(shared) for item in items):
            self.per_image[f"{name}.png"] = scores
            if folder is not None and output is not None:
                self.ranks.on_first(partial(self._save_pictures, folder, name, output))
        return {"scores": mine[0][1], "enhanced": mine[0][2]} if mine else {}

    def _save_pictures(self, folder: Path, name: str, output: np.ndarray) -> None:
        shard: Any = self.trainer.test_dataloaders
        pair = next(pair for pair in shard.pairs if pair.name == name)
        save_pictures(folder, name, pair.read(), output, pair.files)

    def _defined_means(self) -> Scores:
        return {name: value for name, value in means(self.per_image).items() if value is not None}

    def is_cut_short(self) -> bool:
        return self.trainer.should_stop or 0 <= self.trainer.max_steps <= self.steps

    def _logs_this_step(self) -> bool:
        step = self.stage.estimator.step
        is_last = self.stage.progress == 1 or self.is_cut_short()
        return step == 1 or step % self._every_steps == 0 or self._has_probed or is_last

    def _log(self, values: dict[str, float]) -> None:
        place = {"step": self.steps, "gradients": self.stage.gradients, "seconds": self.stage.seconds}
        place["stage"] = self.stages.index(self.stage)
        self.log_dict({key: float(value) for key, value in (values | place).items()}, batch_size=1)
