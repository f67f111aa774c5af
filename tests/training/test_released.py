"""Run folders that releases wrote, under the commands that started them."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
import torch
from helpers import history, result, snapshot, weights

from lowlight.cli import main
from lowlight.compat.release_0_3_0 import compose_as_released
from lowlight.config.command import resolve
from lowlight.runs.identity import identity
from lowlight.training.checkpoint import load_checkpoint

RELEASED = Path(__file__).parent / "released"
NAMES = sorted(path.name for path in RELEASED.glob("0.*-*"))
MOVED = {
    "lowlight.compat.retinex_plus.RetinexPlus": "lowlight.models.RetinexPlus",
    "lowlight.compat.matched_loss.MatchedLoss": "lowlight.losses.MatchedLoss",
}


@pytest.fixture
def restore(tmp_path, monkeypatch):
    """Lays a stored state out in the current folder, and returns its command and its run folder."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(RELEASED / "pairs", "pairs")

    def restore(name, state):
        [folder] = Path(shutil.copytree(RELEASED / name / state, "runs")).iterdir()
        return ["train", *(RELEASED / name / "command").read_text().split(), "trainer.accelerator=cpu"], folder

    return restore


@pytest.mark.parametrize("name", NAMES)
def test_a_stopped_run_resumes_in_its_folder(restore, name, capsys):
    command, folder = restore(name, "stopped")
    saved = load_checkpoint(folder / "last.ckpt")["state_dict"]
    main(command)
    assert "resuming stage finetune after step 4" in capsys.readouterr().err
    assert list(Path("runs").iterdir()) == [folder]
    half_way = torch.cat([tensor.flatten() for _, tensor in sorted(saved.items())])
    expected = weights(RELEASED / name / "finished" / folder.name)
    assert torch.dist(weights(folder), expected) < 0.02 * torch.dist(half_way, expected)  # CPUs round differently


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_a_finished_run_is_printed_and_left_alone(restore, name, capsys):
    command, folder = restore(name, "finished")
    before = snapshot(Path("runs"))
    main(command)
    assert f"psnr {result(folder)['psnr']:.4f}" in capsys.readouterr().out
    assert snapshot(Path("runs")) == before
    with pytest.raises(SystemExit, match=r"optimizer\.lr was|no experiment/plus_2"):
        main([*command, f"run_dir={folder}", "optimizer.lr=0.123"])


@pytest.mark.parametrize("name", [name for name in NAMES if "shipped" not in name])  # whose start has been replaced
@pytest.mark.slow
def test_a_released_config_runs_again_and_ends_where_the_release_ended(restore, name):
    _, folder = restore(name, "finished")
    stopped = next((RELEASED / name / "stopped").glob("*/last.ckpt"))
    start = load_checkpoint(stopped)["state_dict"]
    moved = torch.dist(torch.cat([tensor.flatten() for _, tensor in sorted(start.items())]), weights(folder))
    command = ["train", str(folder / "config.yaml"), "trainer.accelerator=cpu", "logger=none"]
    main([*command, "run_dir=new"])
    ours, theirs = (next(row for row in history(run) if row["gradient_norm"]) for run in (Path("new"), folder))
    assert float(ours["loss/total"]) == pytest.approx(float(theirs["loss/total"]), rel=1e-4)  # at the first weights
    # MatrixSTNAdam's first eigenvectors are those of singular matrices, and each CPU chooses its own among them.
    if "stnadam_matrix" in folder.name:
        return
    if (folder / "stages/enhance.safetensors").exists():  # fine-tuning would amplify how this CPU rounds these stages
        shutil.rmtree("new")
        main([*command, f"weights={folder}/stages/enhance.safetensors", "run_dir=new"])
    assert torch.dist(weights(Path("new")), weights(folder)) < 0.02 * moved  # CPUs round differently


@pytest.mark.parametrize("name", NAMES)
def test_released_weights_enhance_as_they_were_scored(restore, name, capsys):
    _, folder = restore(name, "finished")
    main(["evaluate", "pairs", "--weights", str(folder), "--metrics", "psnr", "--precision", "float32", "--json"])
    assert json.loads(capsys.readouterr().out)["psnr"] == pytest.approx(result(folder)["psnr"], abs=0.01)


def test_a_recipe_that_is_gone_resumes_its_own_run_and_starts_no_other(restore):
    command, _ = restore("0.6.0-plus_2", "stopped")
    with pytest.raises(SystemExit, match=r"no experiment/plus_2\.yaml"):
        main([*command, "optimizer.lr=0.1"])


def test_a_released_run_takes_a_larger_budget(restore):
    command, folder = restore("0.3.0-retinex_plus", "finished")
    main([*command, "stages.finetune.gradients=15", f"run_dir={folder}"])
    assert result(folder)["stages"]["finetune"]["steps"] == 15
    assert result(folder / "earlier/step12") == result(RELEASED / "0.3.0-retinex_plus/finished" / folder.name)


def test_an_override_that_a_released_run_had_is_still_needed(restore):
    command, folder = restore("0.3.0-retinex_plus", "stopped")
    with pytest.raises(SystemExit, match="warmup was 2 and is now 100"):
        main([*(word for word in command if "warmup" not in word), f"run_dir={folder}"])


def test_every_default_of_0_3_0_is_still_known():
    for command, digest in json.loads((RELEASED / "defaults-0.3.0.json").read_text()).items():
        former = identity(resolve(compose_as_released(command.split())))
        former |= {key: MOVED[value] for key, value in former.items() if str(value) in MOVED}
        numbers = {key: float(value) if type(value) is int else value for key, value in former.items()}
        assert hashlib.sha256(json.dumps(numbers, sort_keys=True).encode()).hexdigest()[:12] == digest, command
