"""Loggers, callbacks, schedules and the Trainer's own settings."""

import csv
import errno
import math
import os
import sqlite3
from contextlib import closing

import pytest
import torch
from helpers import history, result, stopping
from own_models import Recorder

from lowlight.errors import LowlightError
from lowlight.models import load_model

CALLBACKS = "lightning.pytorch.callbacks"
RECORDER = "+callbacks.mine._target_=own_models.Recorder"


def test_callbacks_see_every_step_and_resume_with_their_state(run):
    folder = run(RECORDER, name="unbroken")
    steps, scores = ([item for item in Recorder.seen if isinstance(item, kind)] for kind in (tuple, float))
    rows = history(folder)
    assert steps == [(n, n, pytest.approx(float(row["loss/total"]))) for n, row in enumerate(rows, 1)]
    assert scores == pytest.approx([float(row["validation/psnr"]) for row in rows if row["validation/psnr"]])
    with stopping(at=2):
        run(RECORDER)
    run(RECORDER)
    assert Recorder.seen[:-1] == steps[8:]


def test_early_stopping_ends_the_run_for_good(run_own):
    stop = f"callbacks.stop={{_target_:{CALLBACKS}.EarlyStopping,monitor:validation/psnr,mode:max,patience:2}}"
    overrides = stop, "optimizer.lr=0", "stages.finetune.validations=6"
    folder = run_own("Gain", *overrides)
    assert result(folder)["stages"]["finetune"]["steps"] == 6
    (folder / "metrics.json").unlink()  # as if it was killed while scoring
    assert result(run_own("Gain", *overrides))["stages"]["finetune"]["steps"] == 6
    with pytest.raises(LowlightError, match="validations was 6"):
        run_own("Gain", *overrides, "stages.finetune.validations=12")


def test_a_model_checkpoint_holds_x_tilde(run_own):
    saver = f"callbacks.saver={{_target_:{CALLBACKS}.ModelCheckpoint,dirpath:RUN_DIR/mine,every_n_train_steps:3}}"
    folder = run_own("Local", saver, "optimizer=stnadam_sgd", "schedule=constant", "steps=3")
    [path] = (folder / "mine").iterdir()
    saved, final = (load_model(file, "own_models.Local") for file in (path, folder / "model.safetensors"))
    torch.testing.assert_close(saved.state_dict(), final.state_dict(), rtol=0, atol=0)


def test_a_state_that_could_not_be_read_back_is_refused_at_once(run_own):
    with pytest.raises(LowlightError, match=r"only tensors and plain data.*numpy"):
        run_own("Gain", "callbacks.mine._target_=own_models.Unsavable")


def test_max_steps_ends_the_run_and_validates_it(run_own):
    stage = result(run_own("Gain", "+trainer.max_steps=1"))["stages"]["finetune"]
    assert stage["steps"] == 1
    assert "psnr" in stage["validation"]


def test_the_csv_logger_gets_the_historys_rows(run_own):
    folder = run_own("Gain", "+logger=csv", "logging.every_steps=5")
    logged = list(csv.DictReader((folder / "csv/version_0/metrics.csv").read_text().splitlines()))
    losses = {row["step"]: pytest.approx(float(row["loss/total"])) for row in logged if row["loss/total"]}
    assert {row["step"]: float(row["loss/total"]) for row in history(folder)} == losses
    assert list(losses) == ["1", "5", "10", "12"]
    assert float(logged[-1]["test/psnr"]) == pytest.approx(result(folder)["psnr"])
    assert not (folder / "tensorboard").exists()


@pytest.mark.slow
def test_mlflow_offline_goes_on_in_one_run(run_own, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    with stopping(at=3):
        run_own("Gain", "logger=mlflow")
    folder = run_own("Gain", "logger=mlflow")
    with closing(sqlite3.connect(folder / "mlflow/mlflow.db")) as database:
        logged = database.execute(
            "select run_uuid, step from metrics where key = 'loss/total' order by step"
        ).fetchall()
    assert logged == [(logged[0][0], step) for step in range(1, 13)]


def test_wandb_offline(run_own, monkeypatch, tmp_path):
    for name in ("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("WANDB_MODE", "offline")
    folders = [
        run_own("Gain", "logger=wandb", "logger.offline=true", f"seed={seed}", name=str(seed)) for seed in (0, 1)
    ]
    for folder in folders:  # as in a sweep, each gets a run of its own
        [log] = folder.glob("wandb/offline-run-*/*.wandb")
        assert all(key in log.read_bytes() for key in (b"loss/total", b"validation/psnr", b"test/psnr"))


@pytest.mark.parametrize(
    ("overrides", "share"),
    [
        (["schedule=cosine"], lambda k: (1 + math.cos(math.pi * k / 10)) / 2),
        (["schedule=constant"], lambda k: 1),
        (["optimizer=stnadam_matrix"], lambda k: 1),
        (["schedule=wsd", "schedule.decay=0.5"], lambda k: min(1, (10 - k) / 5)),
        (
            ["schedule=torch", "schedule._target_=torch.optim.lr_scheduler.StepLR", "schedule.step_size=3"],
            lambda k: 0.1 ** (k // 3),
        ),
        (
            ["schedule._target_=torch.optim.lr_scheduler.CosineAnnealingLR", "schedule.T_max=10"],
            lambda k: (1 + math.cos(math.pi * k / 10)) / 2,
        ),
        (
            [
                "schedule._target_=torch.optim.lr_scheduler.ReduceLROnPlateau",
                "schedule.patience=0",
                "schedule.threshold=9",
            ],
            lambda k: 0.1 ** max(0, k // 2 - 1),
        ),
    ],
)
@pytest.mark.slow
def test_a_schedule_follows_its_formula_through_a_resume(run_own, overrides, share):
    overrides = [*overrides, "steps=10", "optimizer.lr=0.01", "stages.finetune.validations=5"]
    with stopping(at=6):
        run_own("Gain", *overrides)
    rates = [float(row["lr"]) for row in history(run_own("Gain", *overrides))]
    assert rates == pytest.approx([0.01 * min(1, (k + 1) / 4) * share(k) for k in range(10)])


def test_a_log_that_fills_the_disk_is_named(run_own, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("lightning.pytorch.loggers.CSVLogger.log_metrics", fail)
    with pytest.raises(LowlightError, match=r"^cannot write .*run.csv.version_0: No space left on device$"):
        run_own("Gain", "logger=csv")
