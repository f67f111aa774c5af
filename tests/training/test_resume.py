"""Stopping, resuming and refusing, in this process. test_processes.py does the same with real ones."""

import errno
import os
import shutil
import signal

import pytest
import torch
from filelock import FileLock
from helpers import history, result, snapshot, stopping, weights
from lightning.pytorch.callbacks import Timer

from lowlight.errors import LowlightError, Stopped
from lowlight.training import module
from lowlight.training.callbacks import checkpointer, health_check
from lowlight.training.health import Examination, Health
from lowlight.training.stage import Stage


@pytest.fixture
def stopped(run, tmp_path):
    """The folder of a run that was stopped after one step."""
    with stopping():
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
@pytest.mark.slow
def test_a_run_stopped_after_every_step_ends_on_the_same_bits(run, optimizer, number):
    overrides = f"optimizer={optimizer}", "logging.checkpoint_seconds=999", "stages.finetune.validations=2"
    unbroken = run(*overrides, name="unbroken")
    for _ in history(unbroken):
        with stopping(number=number):
            run(*overrides)
    folder = run(*overrides)
    assert torch.equal(weights(folder), weights(unbroken))
    assert history(folder) == history(unbroken)


@pytest.mark.slow
def test_a_finished_run_is_printed_and_left_alone(run, capsys):
    before, printed = snapshot(folder := run()), capsys.readouterr().out
    run("data.workers=1")
    again = capsys.readouterr()
    assert again.out == printed
    assert "had already finished" in again.err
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

    def save_on_full_disk(*arguments, save=checkpointer.save_checkpoint):
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fail)
            save(*arguments)

    before = (stopped / "last.ckpt").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(checkpointer, "save_checkpoint", save_on_full_disk)
        with pytest.raises(LowlightError, match=r"cannot write .*last\.ckpt: No space left"):
            run()
    assert (stopped / "last.ckpt").read_bytes() == before
    assert not list(stopped.glob(".*.partial"))
    assert torch.equal(weights(run()), weights(run(name="unbroken")))


@pytest.mark.parametrize(
    ("bias", "cause"), [(float("nan"), "not finite"), (-1e4, "black or constant"), (1e4, "black or constant")]
)
@pytest.mark.slow
def test_divergence_stops_the_run_and_keeps_the_last_good_weights(run, tmp_path, monkeypatch, bias, cause):
    def spoil(stage, _):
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
    def flatten(stage, _):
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


def test_a_finished_run_goes_on_under_a_larger_budget(run):
    overrides = "optimizer=stnadam_sgd", "schedule=constant", "first_stage=finetune"
    short = weights(folder := run(*overrides, "steps=5"))
    with stopping(at=7):
        run(*overrides, "steps=9")
    assert not (folder / "metrics.json").exists()
    assert torch.equal(weights(run(*overrides, "steps=9")), weights(run(*overrides, "steps=9", name="unbroken")))
    assert torch.equal(weights(folder / "earlier/step5"), short)
    for change, cause in [(["steps=8"], "gradients was 9"), (["steps=10", "seed=1"], "different run")]:
        with pytest.raises(LowlightError, match=cause):
            run(*overrides, *change)


def test_a_run_that_a_limit_ended_goes_on_without_it(run):
    assert list(result(run("trainer.max_steps=4"))["stages"]) == ["decompose", "enhance"]
    assert torch.equal(weights(run()), weights(run(name="unbroken")))


def test_a_run_names_only_files_that_are_there(run, stopped, tmp_path, monkeypatch, capsys):
    (run(name="finished") / "best.safetensors").unlink()
    capsys.readouterr()
    run(name="finished")
    assert "best.safetensors" not in capsys.readouterr().out
    (stopped / "last_good.safetensors").unlink()
    (stopped / "last.ckpt").write_bytes(b"")
    with pytest.raises(LowlightError, match=r"damaged.*start again$"):
        run()
    monkeypatch.setattr(health_check, "examine", lambda *_: Examination(Health.SATURATED))
    with pytest.raises(LowlightError, match=r"constant image\. Check the model"):
        run("first_stage=finetune", name="dead")


def test_deleted_results_are_written_again_and_the_scores_stay(run):
    before = snapshot(folder := run())
    for name in ("model.safetensors", "history.csv"):
        (folder / name).unlink()
    shutil.rmtree(folder / "pictures")
    assert snapshot(run("metrics=[psnr]")) == before
    for name in ("model.safetensors", "last.ckpt"):
        (folder / name).unlink()
    with pytest.raises(LowlightError, match=r"lost both model\.safetensors and last\.ckpt"):
        run()


def test_a_run_resumes_without_the_weights_that_it_began_with(run, tmp_path):
    start = shutil.copy(
        run("model.denoise_radius=1", name="first") / "model.safetensors", tmp_path / "start.safetensors"
    )
    unbroken = run(f"weights={start}", name="unbroken")
    with stopping(at=2):
        run(f"weights={start}")
    start.unlink()
    with pytest.raises(LowlightError, match=r"other\.safetensors: no such weights file|different run"):
        run(f"weights={tmp_path / 'other.safetensors'}")
    with pytest.raises(LowlightError, match="no such weights file"):
        run(f"weights={start}", name="new")
    assert (run(f"weights={start}") / "model.safetensors").read_bytes() == (unbroken / "model.safetensors").read_bytes()


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.slow
def test_a_run_that_its_time_ended_goes_on_with_more(run, tmp_path, monkeypatch, named):
    monkeypatch.chdir(tmp_path)
    place = [] if named else ["run_dir=null"]
    with monkeypatch.context() as patch:  # an hour passes in each step
        patch.setattr(Timer, "time_elapsed", lambda _, *__: 3600 * len(steps))
        patch.setattr(Stage, "check_stop_rule", lambda stage, _: steps.append(stage))
        steps = []
        folder = run("trainer.max_time=00:04:00:00", *place)
        assert len(steps) == 4
        assert run("trainer.max_time=00:04:00:00", *place) == folder
        with pytest.raises(LowlightError, match=r"ended by trainer\.max_time"):
            run("trainer.max_time=00:04:00:00", "stages.finetune.gradients=20", f"run_dir={folder}")
        assert run("trainer.max_time=00:07:00:00", *place) == folder
        assert len(steps) == 7
    assert run(*place) == folder
    assert torch.equal(weights(folder), weights(run(name="unbroken")))


@pytest.mark.parametrize("limit", [[], ["trainer.max_steps=8"]])
@pytest.mark.slow
def test_a_signal_does_not_wait_for_a_validation_which_is_then_done_again(run, monkeypatch, limit):
    overrides, scored, score = ["data.held_out=0.3", "stages.finetune.validations=2", *limit], [], module.score_pair
    unbroken = run(*overrides, name="unbroken")

    def interrupt(stage, *rest):
        scored.append(stage.name)
        if stage.name == "finetune":
            signal.raise_signal(signal.SIGINT)
        return score(stage, *rest)

    with monkeypatch.context() as patch, pytest.raises(Stopped):  # noqa: PT012
        patch.setattr(module, "score_pair", interrupt)
        run(*overrides)
    assert scored.count("finetune") == 1 < scored.count("enhance")
    folder = run(*overrides)
    assert history(folder) == history(unbroken)
    for name in ("model.safetensors", "best.safetensors"):
        assert torch.equal(weights(folder, name), weights(unbroken, name))
