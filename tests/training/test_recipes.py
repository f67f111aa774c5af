"""Epochs, accumulation, parameter groups, averages and growing crops."""

import math
import signal
from collections import Counter

import own_models
import pytest
import torch
from helpers import history, result, stopping, weights
from safetensors.torch import load_file

from lowlight.config.command import resolve
from lowlight.config.composing import compose
from lowlight.data.batch import Batch
from lowlight.errors import LowlightError, Stopped
from lowlight.runs.identity import identity
from lowlight.training import module
from lowlight.training.accumulation import accumulated

CALLBACKS = "lightning.pytorch.callbacks"
NOTING = "loss=custom", "loss._target_=own_models.noting_l1"
WATCHER = "callbacks.watch._target_=own_models.Watcher"
GROWING = "stages.finetune.progressive=[{start:0.5,crop:40,batch_size:2},{start:0.75,crop:48}]"


@pytest.fixture
def batches():
    own_models.BATCHES.clear()
    return own_models.BATCHES


def test_an_epoch_shows_each_pair_once_and_a_schedule_may_follow_epochs(run_own, batches):
    whole = (
        "data=custom",
        "data.root=null",
        "data.source._target_=own_data.Scenes",
        "data.source.count=10",
        "data.held_out=0",
    )
    test = "data.test={_target_:own_data.Scenes,first:50,count:1}"
    schedule = (
        "schedule._target_=torch.optim.lr_scheduler.ExponentialLR",
        "schedule.gamma=0.5",
        "schedule.interval=epoch",
    )
    overrides = *whole, test, *NOTING, *schedule, "stages.finetune.warmup=0", "optimizer.lr=0.01"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("own_data.picture", lambda seed: torch.full((32, 32, 3), 5 * seed + 5, dtype=torch.uint8).numpy())
        folder = run_own("Gain", *overrides, "epochs=2")
        steps = [(51 * batch.high[:, 0, 0, 0]).round().tolist() for batch in batches[1:]]  # after the check of the loss
        assert [len(step) for step in steps] == [4, 4, 2] * 2
        assert all(Counter(sum(epoch, [])) == Counter(range(1, 11)) for epoch in (steps[:3], steps[3:]))  # noqa: RUF017
        assert steps[:3] != steps[3:]
        assert result(run_own("Gain", *overrides, "epochs=3"))["stages"]["finetune"]["epochs"] == 3
    assert [float(row["lr"]) for row in history(folder)] == pytest.approx([0.01] * 3 + [0.005] * 3 + [0.0025] * 3)


@pytest.mark.parametrize("optimizer", ["sgd", "stnadam_sarah"])
def test_accumulation_takes_the_large_batchs_steps_in_small_passes(run_own, batches, optimizer):
    overrides = *NOTING, f"optimizer={optimizer}", "steps=4"
    large = run_own("Local", *overrides, "data.batch_size=6", name="large")
    batches.clear()
    small = run_own("Local", *overrides, "data.batch_size=2", "accumulate=3")
    assert max(len(batch.low) for batch in batches) == 2
    torch.testing.assert_close(weights(small), weights(large))
    for key in ("loss/total", "gradients"):
        assert [float(row[key]) for row in history(small)] == pytest.approx(
            [float(row[key]) for row in history(large)], rel=1e-5
        )


def test_the_accumulated_gradient_is_the_whole_batchs_also_in_unequal_parts():
    model, batch = own_models.Local().double(), Batch(*torch.rand(2, 5, 3, 8, 8, dtype=torch.float64))
    params = list(model.parameters())

    def terms(part):
        error = model(part.low) - part.high
        return {"l1": error.abs().mean(), "l2": error.square().mean()}

    found, expected = accumulated(terms, batch, 2, params), terms(batch)
    torch.testing.assert_close(found, expected)
    gradients = [torch.autograd.grad(sum(own.values()), params) for own in (found, expected)]
    torch.testing.assert_close(*gradients, rtol=1e-12, atol=1e-14)


def test_groups_and_momentum_match_a_plain_torch_loop(run_own, batches):
    groups = "optimizer.groups={first:{params:layers.0,lr:0.001},biases:{params:'*.bias',weight_decay:0}}"
    rule = "optimizer=sgd_momentum", "optimizer.lr=0.05", "optimizer.weight_decay=0.5", "stages.finetune.warmup=0"
    folder = run_own("Local", *NOTING, *rule, groups, "schedule=cosine", "steps=4")
    torch.manual_seed(0)
    model = own_models.Local()
    first, last = model.layers[0], model.layers[2]
    own = [
        {"params": first.parameters(), "lr": 0.001},
        {"params": last.weight},
        {"params": last.bias, "weight_decay": 0},
    ]
    optimizer = torch.optim.SGD(own, 0.05, momentum=0.9, weight_decay=0.5)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 4)
    for batch in batches[1:]:
        optimizer.zero_grad()
        (model(batch.low) - batch.high).abs().mean().backward()
        optimizer.step()
        schedule.step()
    torch.testing.assert_close(load_file(folder / "model.safetensors"), model.state_dict())


def test_ema_is_the_weighted_mean_of_the_steps_and_is_what_is_scored(run_own):
    overrides = "optimizer.lr=0.1", "steps=6", "score_on=validation", WATCHER
    run_own("Gain", *overrides, name="plain")
    path = [2.0, *(own.item() for own in own_models.Watcher.seen)]
    folder = run_own("Gain", *overrides, "ema=0.8")
    assert [own.item() for own in own_models.Watcher.seen] == path[1:]
    expected = 0.8**6 * path[0] + sum(0.2 * 0.8 ** (6 - step) * path[step] for step in range(1, 7))
    assert weights(folder).item() == weights(folder, "best.safetensors").item() == pytest.approx(expected)
    assert result(folder)["best"]["psnr"] == result(folder)["psnr"]
    assert "26% of the average is still the starting weights" in result(folder)["warnings"][-1]


def test_ema_of_a_two_track_rule_averages_its_result(run_own):
    overrides = "optimizer=stnadam_sgd", "steps=4"
    plain = weights(run_own("Local", *overrides, name="plain"))
    torch.testing.assert_close(weights(run_own("Local", *overrides, "ema=1e-9")), plain)


def test_crops_grow_and_batches_shrink_under_one_schedule(run_own, batches):
    rows = history(run_own("Gain", *NOTING, GROWING, "steps=8", "stages.finetune.warmup=0", "optimizer.lr=0.01"))
    assert [batch.low.shape[::2] for batch in batches[3:]] == [(4, 32)] * 4 + [(2, 40)] * 2 + [(2, 48)] * 2
    assert [float(row["lr"]) for row in rows] == pytest.approx(
        [0.005 * (1 + math.cos(math.pi * k / 8)) for k in range(8)]
    )
    assert [float(row["gradients"]) for row in rows] == [1, 2, 3, 4, 4.5, 5, 5.5, 6]


@pytest.mark.parametrize(
    "overrides",
    [
        ["optimizer=stnadam_sarah", "steps=8", GROWING, "data.augment.mixup=1", "ema=0.9", "accumulate=2"],
        ["optimizer=sgd_momentum", "epochs=3", "optimizer.groups.norm.lr=0.1", "ema=0.9"],
        [
            *(
                "optimizer=stnadam_sarah",
                "steps=8",
                "data=custom",
                "data.root=null",
                "data.source={_target_:own_data.Scenes,kind:random}",
            ),
            "data.augment.transform={_target_:kornia.augmentation.RandomRotation,degrees:20}",
        ],
    ],
)
@pytest.mark.slow
def test_a_recipe_resumes_to_the_same_bits(run_own, overrides):
    overrides = [*overrides, "stages.finetune.validations=2"]
    unbroken = run_own("Noisy", *overrides, name="unbroken")
    for step in (1, 4, 7):
        with stopping(at=step):
            run_own("Noisy", *overrides)
    folder = run_own("Noisy", *overrides)
    assert torch.equal(weights(folder), weights(unbroken))
    assert history(folder) == history(unbroken)


def test_so_does_lightnings_own_average(run_own, monkeypatch):
    overrides = (
        f"callbacks.ema={{_target_:{CALLBACKS}.EMAWeightAveraging,decay:0.9}}",
        "steps=6",
        "stages.finetune.validations=2",
    )
    unbroken = run_own("Local", *overrides, name="unbroken")
    with stopping(at=2):
        run_own("Local", *overrides)
    score_pair = module.score_pair
    for _ in range(2):  # in the validation at step 3, and in the one after the last step
        with monkeypatch.context() as patch, pytest.raises(Stopped):  # noqa: PT012
            patch.setattr(module, "score_pair", lambda *own: signal.raise_signal(signal.SIGTERM) or score_pair(*own))
            run_own("Local", *overrides)
    assert torch.equal(weights(run_own("Local", *overrides)), weights(unbroken))


def test_only_settings_that_are_used_enter_a_runs_identity():
    plain = identity(resolve(compose()))
    assert not [key for key in plain if any(word in key for word in ("augment", "accumulate", "ema", "output_key"))]
    for word in ("accumulate=2", "ema=0.9", "output_key=0", "data.augment.flip=false", "data.augment.mixup=1"):
        assert identity(resolve(compose(word))).keys() - plain.keys() == {word.partition("=")[0]}


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["steps=2", "epochs=2"], "steps and epochs are the same budget"),
        (["epochs=2", GROWING], "needs a budget in steps"),
        (["steps=2", GROWING, "optimizer=stnadam_saga"], "SAGA's table needs one batch size"),
        (["stages.finetune.progressive=[{start:500,crop:40}]"], r"progressive\.0\.start must be less than 1"),
        (["optimizer.groups.encoder.lr=1"], "no weight is left that fits 'encoder'. The parts are: gain"),
        (["optimizer.groups.gain.weight_decy=1"], "did you mean weight_decay"),
        (["optimizer.groups=[{lr:1}]"], "needs groups by name"),
        (["optimizer=sgd", "optimizer.momentum=0.9"], "did you mean optimizer=sgd_momentum"),
        (
            ["optimizer=adam", "~optimizer.betas", "~optimizer.eps", "optimizer._target_=torch.optim.LBFGS"],
            "evaluates the loss by itself",
        ),
        (["optimizer_d.lr=1"], "one optimizer.*lowlight evaluate"),
        (["optimizer=[adam,sgd]"], "one optimizer"),
        ([f"callbacks.swa._target_={CALLBACKS}.StochasticWeightAveraging"], "callbacks.swa: .* Set ema="),
        ([f"callbacks.a._target_={CALLBACKS}.GradientAccumulationScheduler"], "Set accumulate="),
        ([f"callbacks.a._target_={CALLBACKS}.BackboneFinetuning"], "optimizer.groups"),
        (["callbacks.a._target_=own_models.AfterBackward"], "never be called. Use on_before_optimizer_step"),
        ([f"callbacks.a._target_={CALLBACKS}.EMAWeightAveraging", "ema=0.9"], "Keep only one"),
        (["data.augment.flips=false"], "did you mean data.augment.flip"),
        (["data.root={a:1}"], "data.root cannot be"),
    ],
)
def test_what_cannot_work_is_refused_in_one_line(run_own, tmp_path, overrides, cause):
    with pytest.raises(LowlightError, match=cause) as error:
        run_own("Gain", *overrides)
    assert "\n" not in str(error.value)
    assert not (tmp_path / "run/config.yaml").exists()
