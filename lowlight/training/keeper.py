"""Keeping a run safe: checkpoints, stop signals, and an end to runs that have diverged."""

import math
import time
from contextlib import ExitStack
from typing import Any, NoReturn

import lightning
import torch

from lowlight.data.store import StoredPair
from lowlight.errors import Diverged, Stopped
from lowlight.models import save_model
from lowlight.training.checkpoint import save_checkpoint
from lowlight.training.folder import RunFolder
from lowlight.training.health import Health, examine
from lowlight.training.history import History
from lowlight.training.ranks import Ranks
from lowlight.training.signals import on_stop_signal
from lowlight.training.stage import Stage

_GRACE_STEPS = 50  # a new network's output may be flat too, until it has learned something


class Keeper(lightning.Callback):
    """Saves only between steps, and only weights that pass its checks, so `last.ckpt` is always fit to resume."""

    stage: Stage

    def __init__(
        self, folder: RunFolder, history: History, ranks: Ranks, probes: list[StoredPair], every_seconds: float
    ) -> None:
        self._folder, self._history, self._ranks, self._probes = folder, history, ranks, probes
        self._every_seconds, self._saved_at = every_seconds, time.monotonic()
        self._signal = 0
        self._handlers = ExitStack()
        self.has_worked = False

    def note_signal(self, number: int) -> None:
        self._signal = number

    def on_train_start(self, *_: Any) -> None:
        # Lightning has just set its own SIGTERM handler, which talks to the other ranks in the middle of a step.
        self._handlers.enter_context(on_stop_signal(self.note_signal))

    def on_train_end(self, *_: Any) -> None:
        self._handlers.close()

    def on_exception(self, *_: Any) -> None:
        self._handlers.close()

    def on_train_batch_end(self, _trainer: Any, _module: Any, outputs: Any, *_: Any) -> None:
        if not math.isfinite(outputs["loss/total"] + outputs["gradient_norm"]):
            self._give_up("the loss or its gradient is not finite")
        due = time.monotonic() - self._saved_at >= self._every_seconds or self.stage.progress == 1
        votes = torch.tensor([self._signal, bool(self._signal), due], device=self._ranks.device)
        signal_sum, signalled, due = self._ranks.sum(votes).tolist()
        if due or signalled:
            self.save()
        if signalled:
            raise Stopped(signal_sum // signalled)

    def save(self) -> None:
        self._ranks.on_first(self._check_and_write)
        self._saved_at = time.monotonic()

    def _check_and_write(self) -> None:
        stage = self.stage
        with stage.output_weights():
            if not all(param.isfinite().all() for param in stage.params):
                self._give_up("the weights are not finite")
            health = examine(stage.model, self._probes) if stage.makes_pictures else Health.UNCLEAR
            self.has_worked |= health is Health.WORKING
            should_work = self.has_worked or stage.estimator.step > _GRACE_STEPS
            if health is Health.SATURATED or (health is Health.FLAT and should_work):
                self._give_up("the output has collapsed to a black or constant image")
            save_model(stage.model, self._folder.path / "last_good.safetensors")
        state = {"state_dict": stage.model.state_dict(), "stage": stage.state_dict(), "history": self._history.rows}
        save_checkpoint(self._folder.checkpoint, state | {"has_worked": self.has_worked})
        self._history.write_csv()

    def _give_up(self, cause: str) -> NoReturn:
        raise Diverged(
            f"training diverged in stage {self.stage.name} by step {self.stage.estimator.step}: {cause}. The last good "
            f"weights are in {self._folder.path / 'last_good.safetensors'}. Try a lower learning rate in a new run_dir"
        )
