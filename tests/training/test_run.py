import csv
import json

import pytest
import torch
from helpers import OPTIMIZERS, REPOSITORY, THOROUGH, history, needs_cuda, result, weights
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from lowlight.cli import main
from lowlight.config.command import resolve
from lowlight.config.composing import compose
from lowlight.errors import LowlightError
from lowlight.losses import LR3MLoss
from lowlight.models import load_model
from lowlight.training.run import train


def test_a_finished_run_folder(tiny, tmp_path, pairs_root, capsys):
    folder = train(compose(*tiny, f"run_dir={tmp_path}"))
    for name in ("config.yaml", "last.ckpt", "curves.png", "pictures/100.png"):
        assert (folder / name).stat().st_size > 0
    assert not result(folder)["synthetic"]
    assert sum(result(folder)["stages"]["finetune"]["gradient_share"].values()) == pytest.approx(1)

    capsys.readouterr()
    main(["score", str(folder / "enhanced"), str(pairs_root / "eval15/high"), "--json", "--lpips", "none"])
    assert json.loads(capsys.readouterr().out).items() <= result(folder).items()

    rows = list(csv.DictReader((folder / "history.csv").read_text().splitlines()))
    assert list(dict.fromkeys(row["stage"] for row in rows)) == ["decompose", "enhance", "finetune"]
    assert all(float(rows[-1][f"loss/{term}"]) > 0 for term in set(LR3MLoss.TERMS) - {"colour"})  # it weighs 0 here
    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    assert events.Scalars("loss/total")[-1].value == pytest.approx(float(rows[-1]["loss/total"]))


def test_the_saved_model_is_x_tilde(run):
    folder = run()
    checkpoint = torch.load(folder / "last.ckpt", weights_only=True)
    for index, (name, param) in enumerate(load_model(folder / "model.safetensors").named_parameters()):
        assert torch.equal(param, checkpoint["stage"]["optimizer"]["state"][index]["output"])
        assert not torch.equal(param, checkpoint["state_dict"][name])


def test_each_stage_moves_only_its_own_weights(run):
    folder = run()
    first, second, third = (
        load_model(folder / f"stages/{name}.safetensors") for name in ("decompose", "enhance", "finetune")
    )
    assert torch.equal(first.decom_net.last.weight, second.decom_net.last.weight)
    assert not torch.equal(first.enhance_net.last.weight, second.enhance_net.last.weight)
    assert not torch.equal(second.decom_net.last.weight, third.decom_net.last.weight)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.slow
def test_every_optimizer_spends_the_same_budget(run, optimizer):
    folder = run(f"optimizer={optimizer}", "first_stage=finetune")
    pass_cost = result(folder)["pairs"]["train"] / 4
    assert 12 <= result(folder)["stages"]["finetune"]["gradients"] < 12 + pass_cost


def test_starting_from_a_stages_weights_equals_the_whole_run(run):
    whole = run()
    rest = run(f"weights={whole}/stages/enhance.safetensors", name="rest")
    assert list(result(rest)["stages"]) == ["finetune"]
    assert torch.equal(weights(rest), weights(whole))


def test_validating_and_logging_change_nothing_but_the_seed_does(run):
    plain = weights(run())
    assert torch.equal(plain, weights(run("stages.finetune.validations=4", "logging.checkpoint_seconds=99", name="b")))
    assert not torch.equal(plain, weights(run("seed=1", name="c")))


def test_parts_combine_from_the_command_line(run):
    folder = run(
        "optimizer@stages.enhance.optimizer=stnadam_saga",
        "optimizer=sadam",
        "optimizer/estimator=svrg",
        "+optimizer.prox={_target_:lowlight.optim.prox.Box,low:-0.5,high:0.5}",
    )
    assert weights(folder).abs().max() == 0.5
    assert result(folder)["stages"]["enhance"]["steps"] == 1


def test_clipping_sets_the_length_of_a_plain_step(run):
    step = ("optimizer=sgd", "optimizer.lr=2", "stages.finetune.gradients=1", "stages.finetune.warmup=0")
    folder = run(*step, "+stages.finetune.clip=0.001")
    before, after = (load_model(folder / "stages" / f"{name}.safetensors") for name in ("enhance", "finetune"))
    moves = [a - b for a, b in zip(after.parameters(), before.parameters(), strict=True)]
    assert torch.nn.utils.get_total_norm(moves).item() == pytest.approx(0.002, rel=0.01)


def test_the_stop_rule_ends_a_stage(run):
    assert result(run("stages.finetune.tolerance=10"))["stages"]["finetune"]["steps"] == 1


@pytest.mark.parametrize(
    "slowed", [["stages.finetune.warmup=1000"], ["optimizer.lr=1e-3", "stages.finetune.gradients=80"]]
)
def test_the_schedule_never_fires_the_stop_rule(run, slowed):
    overrides = "optimizer=stnadam_sgd", "optimizer.lr=1e-5", "first_stage=finetune", "logging.checkpoint_seconds=99"
    steps = result(run(*overrides, *slowed))["stages"]["finetune"]["steps"]
    assert steps == (12 if len(slowed) == 1 else 80)


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", OPTIMIZERS if THOROUGH else ["sgd"])
def test_every_optimizer_gets_through_smoke_on_real_pairs(optimizer, lol, tmp_path, monkeypatch):
    monkeypatch.setattr("lowlight.training.fitting.curves", lambda _: b"")
    monkeypatch.setattr("lowlight.training.module.score_pair", lambda _, pair, __: ({"psnr": 0}, None))  # slow
    overrides = "experiment=smoke", f"optimizer={optimizer}", "precision=float32", f"data.root={lol}"
    assert result(train(compose(*overrides, f"run_dir={tmp_path}")))["stages"]["finetune"]["gradients"] >= 12


def test_shipped_weights_bring_their_model_and_are_scored_before_the_first_step(tiny, tmp_path, capsys):
    shared = [word for word in tiny if not word.startswith("model.")]
    folder = train(
        compose(*shared, "weights=retinex_plus", "steps=1", "optimizer=sgd", "optimizer.lr=0", f"run_dir={tmp_path}")
    )
    assert "step 0: validation psnr" in capsys.readouterr().err
    first, last = history(folder)
    assert (first["step"], first["validation/psnr"]) == ("0", last["validation/psnr"])
    assert torch.equal(weights(folder), weights(REPOSITORY / "lowlight/weights", "retinex_plus.safetensors"))


def test_the_best_weights_are_kept_beside_the_last(run_own, monkeypatch):
    def spoil_late(stage, _):
        if stage.estimator.step == 5:
            stage.model.gain.data.fill_(1)

    monkeypatch.setattr("lowlight.training.stage.Stage.check_stop_rule", spoil_late)
    overrides = "optimizer.lr=0.1", "schedule=constant", "stages.finetune.warmup=0", "score_on=validation"
    folder = run_own("Gain", *overrides, "steps=6", "stages.finetune.validations=3")
    at_four = run_own("Gain", *overrides, "steps=4", name="short")
    assert torch.equal(weights(folder, "best.safetensors"), weights(at_four))
    assert result(folder)["best"].items() >= {"step": 4, "psnr": result(at_four)["psnr"]}.items()


def test_tuning_never_scores_the_test_pairs(run):
    scores = result(run("score_on=validation"))
    assert not {"100.png", "101.png"} & set(scores["per_image"])
    assert scores["psnr"] == scores["stages"]["finetune"]["validation"]["psnr"]


@pytest.mark.slow
def test_the_demo_labels_its_scores_and_derives_its_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    short = [f"stages.{name}.gradients=2" for name in ("decompose", "enhance", "finetune")]
    folder = train(compose("experiment=demo", "data.source.max_side=96", *short))
    assert folder.match("runs/demo-stnadam_sarah-seed0-*")
    assert result(folder)["synthetic"]
    assert "synthetic test pairs" in capsys.readouterr().out


@pytest.mark.parametrize("experiment", ["smoke", "demo", "cpu", "paper"])
def test_every_experiment_resolves(experiment):
    assert resolve(compose(f"experiment={experiment}")).settings.name == experiment


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("optimizer.lr=-1", "optimizer: lr must be"),
        ("optimizer.lr=fast", "optimizer: lr must be"),
        ("optimizer.betas=[0.9,0.999]", r"optimizer: betas\[0\]"),
        ("optimizer.estimator.p=2", "estimator: p must be"),
        ("loss.weights.nuclear=-1", "loss: weights.nuclear must be"),
        ("loss.groups.search=30", "loss: the crop must be"),
        ("data.batch_size=0", "data.batch_size must be"),
        ("data.crop=64", "smaller than data.crop"),
        ("data.root=nowhere", "data.root: nowhere is not a folder"),
        ("model.channels=0", "model: channels must be"),
        ("+stages.finetune.clip=0", "stages.finetune.clip must be"),
        ("precision=float16", "precision must be"),
        ("lpips=squeeze", "lpips must be"),
        ("seed=abc", "seed must be"),
        ("weights=nothing.safetensors", "no such weights file"),
        ("trainer.num_nodes=2", "neither torchrun nor srun"),
    ],
)
def test_a_bad_setting_is_named_before_training(run, tmp_path, override, cause):
    with pytest.raises(LowlightError, match=cause):
        run(override)
    assert not (tmp_path / "run/last.ckpt").exists()


@needs_cuda
@pytest.mark.parametrize("optimizer", ["stnadam_saga", "stnadam_sarah"])
def test_a_gpu_run_agrees_with_a_cpu_run(run, optimizer):
    cpu = run(f"optimizer={optimizer}", "precision=float32")
    gpu = run(f"optimizer={optimizer}", "trainer.accelerator=cuda", name="gpu")
    assert result(gpu)["psnr"] == pytest.approx(result(cpu)["psnr"], abs=0.5)
