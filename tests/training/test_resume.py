"""Stopping, resuming and refusing, in this process. test_processes.py does the same with real ones."""

import csv
import errno
import os
import signal

import pytest
import torch
from filelock import FileLock
from helpers import weights

from lowlight.errors import LowlightError, Stopped
from lowlight.training import keeper
from lowlight.training.stage import Stage


def signal_at_each_step(monkeypatch, number=signal.SIGTERM):
    monkeypatch.setattr(Stage, "check_stop_rule", lambda _: signal.raise_signal(number))


def history(folder):
    return [row | {"seconds": None} for row in csv.DictReader((folder / "history.csv").read_text().splitlines())]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def stopped(run, tmp_path, monkeypatch):
    """The folder of a run that was stopped after one step."""
    with monkeypatch.context() as patch:
        signal_at_each_step(patch)
        with pytest.raises(Stopped):
            run()
    return tmp_path / "run"


@pytest.mark.parametrize(
    ("optimizer", "number"),
    [
        ("stnadam_saga", signal.SIGTERM),
        ("stnadam_sarah", signal.SIGUSR1),
        ("stnadam_svrg", signal.SIGINT),
        ("adan", signal.SIGTERM),
    ],
)
def test_a_run_stopped_after_every_step_ends_on_the_same_bits(run, monkeypatch, optimizer, number):
    overrides = f"optimizer={optimizer}", "logging.checkpoint_seconds=999", "stages.finetune.validations=2"
    unbroken = run(*overrides, name="unbroken")
    signal_at_each_step(monkeypatch, number)
    for _ in history(unbroken):
        with pytest.raises(Stopped) as stop:
            run(*overrides)
        assert stop.value.signal_number == number
    folder = run(*overrides)
    assert torch.equal(weights(folder), weights(unbroken))
    assert history(folder) == history(unbroken)


def test_a_finished_run_is_printed_and_left_alone(run, capsys):
    before, printed = snapshot(folder := run()), capsys.readouterr().out
    run("data.workers=1")
    assert capsys.readouterr().out == printed
    with pytest.raises(LowlightError, match="seed was 0 and is now 1"):
        run("seed=1")
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    "change",
    ["optimizer=sgd", "optimizer.lr=0.5", "data.crop=40", "stages.finetune.gradients=13", "precision=bfloat16"],
)
def test_a_change_to_the_result_is_refused(run, stopped, change):
    before = snapshot(stopped)
    with pytest.raises(LowlightError, match=f"different run: {change.partition('=')[0]}"):
        run(change)
    assert snapshot(stopped) == before


def test_data_counts_by_content_and_not_by_path(run, stopped, pairs_root, tmp_path):
    moved = tmp_path / "moved"
    for path in pairs_root.rglob("*.png"):
        copy = moved / path.relative_to(pairs_root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(path.read_bytes())
    run(f"data.root={moved}", "data.memory_gb=0", "logging.every_steps=5")
    assert torch.equal(weights(stopped), weights(run(name="unbroken")))
    (moved / "our485/low/0.png").write_bytes((moved / "our485/high/0.png").read_bytes())
    with pytest.raises(LowlightError, match=r"fingerprints\.data was"):
        run(f"data.root={moved}")


def test_a_folder_in_use_is_refused(run, stopped):
    with FileLock(stopped / ".lock"), pytest.raises(LowlightError, match="another live process"):
        run()


@pytest.mark.parametrize("name", ["config.yaml", "model.safetensors", "metrics.json", "tensorboard/events"])
def test_someone_elses_files_are_not_overwritten(run, tmp_path, name):
    path = tmp_path / "run" / name
    path.parent.mkdir(parents=True)
    path.write_text("mine: 1")
    with pytest.raises(LowlightError, match="Choose another run_dir"):
        run()
    assert path.read_text() == "mine: 1"


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:900] + bytes(9000) + b[9900:]]
)
def test_a_damaged_checkpoint_is_named_and_kept(run, stopped, damage):
    path = stopped / "last.ckpt"
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(LowlightError, match=r"last\.ckpt is damaged"):
        run()
    assert path.read_bytes() == damaged


def test_a_full_disk_leaves_the_checkpoint_whole(run, stopped, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def save_on_full_disk(*arguments, save=keeper.save_checkpoint):
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fail)
            save(*arguments)

    before = (stopped / "last.ckpt").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(keeper, "save_checkpoint", save_on_full_disk)
        with pytest.raises(LowlightError, match=r"cannot write .*last\.ckpt: No space left"):
            run()
    assert (stopped / "last.ckpt").read_bytes() == before
    assert not list(stopped.glob(".*.partial"))
    assert torch.equal(weights(run()), weights(run(name="unbroken")))


@pytest.mark.parametrize(
    ("bias", "cause"), [(float("nan"), "not finite"), (-1e4, "black or constant"), (1e4, "black or constant")]
)
def test_divergence_stops_the_run_and_keeps_the_last_good_weights(run, tmp_path, monkeypatch, bias, cause):
    def spoil(stage):
        if stage.name == "finetune":
            stage.model.enhance_net.last.bias.data.fill_(bias)

    monkeypatch.setattr(Stage, "check_stop_rule", spoil)
    with pytest.raises(LowlightError, match=f"diverged in stage finetune.*{cause}"):
        run("optimizer=sadam")
    folder = tmp_path / "run"
    assert torch.equal(weights(folder, "last_good.safetensors"), weights(folder, "stages/enhance.safetensors"))
    assert not (folder / "model.safetensors").exists()
    monkeypatch.undo()
    assert torch.equal(weights(run("optimizer=sadam")), weights(run("optimizer=sadam", name="unbroken")))


def test_a_flat_output_is_a_collapse_only_once_the_network_has_had_time(run, monkeypatch):
    def flatten(stage):
        for layer in (stage.model.decom_net.last, stage.model.enhance_net.last):
            layer.weight.data.zero_()

    monkeypatch.setattr(Stage, "check_stop_rule", flatten)
    overrides = "optimizer=sadam", "first_stage=finetune", "logging.checkpoint_seconds=999", "optimizer.lr=1e-3"
    monkeypatch.setattr("lowlight.training.health._CLEAR", 60)  # more than this untrained network shows
    assert (run(*overrides) / "model.safetensors").exists()
    with pytest.raises(LowlightError, match="black or constant"):
        run(*overrides, "stages.finetune.gradients=60", name="longer")


def test_a_huge_learning_rate_is_caught(run):
    with pytest.raises(LowlightError, match="diverged"):
        run("optimizer=sgd", "optimizer.lr=1e9", "logging.checkpoint_seconds=999", "stages.finetune.validations=12")
