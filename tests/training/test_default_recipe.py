"""The default recipe: the named optimizer does the training, in whitened coordinates."""

import pytest
import torch
from helpers import finish, history, result, start, stopping, weights
from safetensors.torch import load_file

from lowlight.config.composing import compose
from lowlight.config.sources import OURS, read_yaml
from lowlight.training.plan import beside_the_paper
from lowlight.training.start import resolve_with_weights

PAPERS = ["sgd", "sadam", "snadam", "stnadam_sgd", "stnadam_saga", "stnadam_sarah"]
SHORT = [
    "experiment=cpu",
    *(f"stages.{name}.gradients=3" for name in ("decompose", "enhance", "exposure")),
    "stages.finetune.gradients=32",
    "optimizer.whitening={batches:4,renewals:1}",
    "lpips=none",
    "metrics=[psnr,ssim]",
]


def settings(*overrides):
    return resolve_with_weights(compose("trainer.accelerator=cpu", *overrides)).settings


@pytest.mark.parametrize("optimizer", PAPERS)
def test_the_named_optimizer_takes_three_quarters_of_the_gradients_on_every_device(optimizer):
    cpu, gpu = (settings(f"experiment={name}", f"optimizer={optimizer}") for name in ("cpu", "gpu"))
    *first, last = cpu.stages.values()
    assert {stage.optimizer["name"] for stage in first} <= {"adam", "adamw"}
    assert (last.optimizer["name"], last.optimizer["whitening"]["enabled"]) == (optimizer, True)
    assert last.gradients >= 3 * sum(stage.gradients for stage in first)
    assert gpu.stages["finetune"].gradients > last.gradients
    gpu.name, gpu.stages["finetune"].gradients, gpu.stages["finetune"].validations = "cpu", last.gradients, 1
    assert gpu == cpu


@pytest.mark.parametrize(
    "off", ["whitening.enabled=false", "whitening=null", "prox={_target_:lowlight.optim.prox.L1,weight:1e-5}"]
)
def test_without_whitening_nothing_that_was_tuned_with_it_applies(off):
    optimizer = settings(f"optimizer.{off}").optimizer
    assert not (optimizer.get("whitening") or {}).get("enabled")
    assert optimizer["lr"] == read_yaml(OURS / "optimizer/stnadam_sarah.yaml")[0]["lr"]
    assert optimizer["estimator"] == read_yaml(OURS / "optimizer/estimator/sarah.yaml")[0]


def test_weights_with_an_estimator_train_it_on_the_new_data_too(run):
    start = f"weights={run(*SHORT)}"
    assert settings(start).stage_names() == ["exposure", "finetune"]
    assert settings(start, "first_stage=finetune").stage_names() == ["finetune"]
    assert settings(start, "data=unpaired").stage_names() == ["finetune"]


def test_it_resumes_to_the_same_bits_across_a_renewal_and_the_last_stage_leaves_the_estimator_alone(run):
    unbroken = run(*SHORT, name="unbroken")
    for step in (1, 4, 8):
        with stopping(at=step):
            run(*SHORT)
    folder = run(*SHORT)
    assert torch.equal(weights(folder), weights(unbroken))
    assert history(folder) == history(unbroken)
    assert len(torch.load(folder / "last.ckpt", weights_only=True)["stage"]["whitened_at"]) == 2
    before, after = (load_file(folder / f"stages/{name}.safetensors") for name in ("exposure", "finetune"))
    assert all(torch.equal(before[key], after[key]) == key.startswith("exposure.") for key in after)


@pytest.mark.slow
def test_two_ranks_agree_with_one(run, tiny, tmp_path):
    finish(start(*tiny, *SHORT, "trainer=ddp_cpu", f"run_dir={tmp_path / 'two'}"))
    one = run(*SHORT)
    moved = torch.dist(weights(one), weights(one, "stages/exposure.safetensors"))
    assert torch.dist(weights(tmp_path / "two"), weights(one)) < 1e-2 * moved
    assert result(tmp_path / "two")["stages"]["finetune"]["gradients"] == result(one)["stages"]["finetune"]["gradients"]


def test_only_scores_on_eval15_stand_beside_the_papers():
    names = [f"{number}.png" for number in (1, 22, 23, 55, 79, 111, 146, 179, 493, 547, 665, 669, 748, 778, 780)]
    scores = {"psnr": 21.0, "ssim": 0.8, "ssim_y": 0.85, "per_image": dict.fromkeys(names)}
    ours, theirs = (line.split() for line in beside_the_paper(scores, settings()).splitlines()[1:3])
    assert (ours[-4:], theirs[-4:]) == (["21.00", "0.800", "0.850", "-"], ["22.26", "0.906", "-", "0.050"])
    assert not beside_the_paper(scores | {"per_image": dict.fromkeys(names[1:])}, settings())
    assert not beside_the_paper(scores, settings("model=retinex_plus"))
