"""Training a model that knows nothing of lowlight."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import own_models
import pytest
import torch
from helpers import REPOSITORY, THOROUGH, history, result, stopping, weights
from safetensors.torch import load_file

from lowlight.cli import main
from lowlight.errors import LowlightError
from lowlight.models import load_model
from lowlight.photos.reading import read_rgb


@pytest.mark.slow
def test_the_docs_example_runs_as_printed(tmp_path, pairs_root, monkeypatch):
    page = (REPOSITORY / "docs/own-model.md").read_text()
    (tmp_path / "mynet.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    script = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1]
    shutil.copytree(pairs_root / "our485", tmp_path / "pairs/train")
    shutil.copytree(pairs_root / "eval15", tmp_path / "pairs/test")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    trained, scored = re.findall(r"psnr (\S+)", done.stdout)
    assert trained == scored
    assert float(trained) > 15  # the inputs have 7 dB
    assert (tmp_path / "mynet.onnx").exists()


def test_it_finds_the_gain_that_the_pairs_have(run_own):
    folder = run_own("Gain", "steps=60", "optimizer.lr=0.3", "optimizer=adam", "logging.checkpoint_seconds=99")
    assert weights(folder).item() == pytest.approx(5.08, abs=0.1)  # references are 5 times the inputs, plus 2 levels
    assert list(result(folder)["stages"]) == ["finetune"]


@pytest.mark.parametrize(
    ("loss", "gain"),
    [
        (["loss._target_=torch.nn.L1Loss"], 5.08),
        (["loss._target_=torch.nn.functional.mse_loss"], 5.08),
        (["loss._target_=own_models.charbonnier", "loss.eps=0.01"], 5.08),
        (["loss._target_=own_models.three_times_the_input"], 3),
    ],
)
def test_any_class_or_function_is_a_loss(run_own, loss, gain):
    overrides = "steps=60", "optimizer=adam", "optimizer.lr=0.3", "logging.checkpoint_seconds=99"
    assert weights(run_own("Gain", "loss=custom", *loss, *overrides)).item() == pytest.approx(gain, abs=0.15)


def test_a_term_joins_a_loss_from_the_command_line(run_own):
    folder = run_own("Local", "loss.terms.mine._target_=torch.nn.MSELoss", "loss.weights.mine=2", "steps=1")
    assert set(result(folder)["stages"]["finetune"]["loss"]) == {"l1", "ssim", "mine", "total"}


@pytest.mark.parametrize(
    "optimizer", ["adamw", "stnadam_sarah", "stnadam_matrix", *["stnadam_saga", "stnadam_svrg"] * THOROUGH]
)
@pytest.mark.slow
def test_dropout_and_batchnorm_resume_to_the_same_bits(run_own, optimizer):
    overrides = f"optimizer={optimizer}", "steps=6"
    unbroken = run_own("Noisy", *overrides, name="unbroken")
    for step in (1, 4):
        with stopping(at=step):
            run_own("Noisy", *overrides, "stages.finetune.validations=3")
    assert torch.equal(weights(run_own("Noisy", *overrides)), weights(unbroken))
    saved = load_file(unbroken / "model.safetensors")
    assert saved["norm.num_batches_tracked"] == 6
    torch.manual_seed(0)
    assert torch.equal(saved["frozen.weight"], own_models.Noisy().frozen.weight)


def test_weights_load_by_the_runs_own_config_and_start_another_run(run_own, pairs_root, tmp_path):
    model = "model.width=6", "model.activation._target_=torch.nn.Tanh"
    folder = run_own("Local", *model, "steps=2")
    command = ["enhance", str(pairs_root / "eval15/low"), "--weights", str(folder), "-o", str(tmp_path / "out")]
    with pytest.raises(SystemExit, match=r"own_models\.Local.*Name the class"):
        main(command)
    with pytest.raises(SystemExit, match="name other classes"):
        main([*command, "--model", "own_models.Local"])
    main([*command, "--model", str(folder / "config.yaml")])
    assert (read_rgb(tmp_path / "out/100.png") == read_rgb(folder / "enhanced/100.png")).all()
    torch.save(
        {"params": load_model(folder / "model.safetensors", str(folder / "config.yaml")).state_dict()},
        tmp_path / "w.pth",
    )
    again = run_own("Local", *model, f"weights={tmp_path / 'w.pth'}", "steps=1", name="again")
    assert history(again)[0]["validation/psnr"] == history(folder)[-1]["validation/psnr"]


def test_a_run_keeps_its_cost_and_finishes_even_if_that_cannot_be_counted(run_own):
    found = result(run_own("Local", "model.width=5", "steps=1"))
    assert (found["parameters"], found["gmacs"]) == (
        2 * 3 * 5 * 9 + 5 + 3,
        pytest.approx(2 * 3 * 5 * 9 * 400 * 600 / 1e9),
    )
    found = result(run_own("SmallOnly", "steps=1", name="small"))
    assert (found["parameters"], found["gmacs"]) == (1, None)


def test_a_crop_that_the_model_cannot_take_is_padded(run_own):
    assert result(run_own("UNet", "data.crop=35", "steps=2"))["stages"]["finetune"]["steps"] == 2
    with pytest.raises(RuntimeError):
        own_models.UNet()(torch.rand(1, 3, 35, 35))


def test_unpaired_photos_train_and_get_no_psnr(run_own, pairs_root, capsys):
    overrides = "data=unpaired", f"data.root={pairs_root}", "optimizer=adam", "optimizer.lr=0.3", "steps=40"
    folder = run_own("Gain", *overrides, "logging.checkpoint_seconds=99")
    assert read_rgb(folder / "enhanced/100.png").mean() == pytest.approx(0.5 * 255, rel=0.15)
    assert "psnr" not in "".join(capsys.readouterr()) + (folder / "metrics.json").read_text()
    assert result(folder)["best"]["loss"] > 0
    with pytest.raises(LowlightError, match="needs references"):
        run_own("Gain", *overrides, "loss=supervised", name="other")


@pytest.mark.parametrize(
    ("model", "overrides", "cause"),
    [
        ("Missing", [], "model._target_: cannot import own_models.Missing"),
        ("Local", ["model.widht=3"], "no setting model.widht; did you mean model.width"),
        ("Pair", [], "must return one tensor.*not a tuple"),
        ("Gray", [], r"must return one tensor.*not \(1, 1,"),
        ("Recorder", [], "does not make a torch.nn.Module"),
        ("Local", ["loss=lr3m"], "fidelity needs Retinex layers"),
        ("Local", ["loss=custom"], "loss._target_ must be given"),
        ("Local", ["loss=custom", "loss._target_=torch.nn.L1Loss", "loss.reduction=none"], "must return one number"),
    ],
)
def test_a_mistake_is_named_before_training(run_own, tmp_path, model, overrides, cause):
    with pytest.raises(LowlightError, match=cause):
        run_own(model, *overrides)
    assert not (tmp_path / "run/config.yaml").exists()


@pytest.mark.parametrize(
    "schedule", [[], ["schedule._target_=torch.optim.lr_scheduler.ExponentialLR", "schedule.gamma=0.5"]]
)
def test_parameter_groups_keep_their_own_rates(run_own, schedule):
    rates = "optimizer=sgd", "optimizer._target_=own_models.TwoRates", "optimizer.lr=0.01", "stages.finetune.warmup=0"
    run_own("Local", *rates, *schedule, "steps=2")
    assert own_models.TwoRates.seen == pytest.approx([0.00005, 0.005])  # both schedules halve it


def test_an_error_in_the_users_code_names_its_line(run_own):
    line = own_models.Broken.forward.__code__.co_firstlineno + 1
    with pytest.raises(LowlightError, match=rf"\(own_models\.py, line {line}\)"):
        run_own("Broken")


def test_with_ema_each_file_is_the_model_that_was_scored(run_own):
    ema = "callbacks.ema={_target_:lightning.pytorch.callbacks.EMAWeightAveraging,decay:0.9}"
    overrides = "optimizer.lr=0.1", "steps=8", "score_on=validation"
    folder = run_own("Gain", ema, *overrides)
    assert result(folder)["best"]["psnr"] == result(folder)["psnr"]
    averaged = weights(folder)
    assert weights(folder, "best.safetensors") == averaged < weights(run_own("Gain", *overrides, name="plain"))
    (folder / "model.safetensors").unlink()
    assert weights(run_own("Gain", ema, *overrides)) == averaged


def test_counters_that_thop_left_in_a_file_are_passed_over(tmp_path):
    torch.save(
        {"gain": torch.tensor(3.0), "total_ops": torch.zeros(1), "a.total_params": torch.zeros(1)}, tmp_path / "w"
    )
    assert load_model(tmp_path / "w", "own_models.Gain").gain == 3
