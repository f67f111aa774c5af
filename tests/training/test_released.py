"""Runs that a release stopped half-way end here where they ended there."""

import shutil
from pathlib import Path

import pytest
import torch
from helpers import weights

from lowlight.training.checkpoint import load_checkpoint

RELEASED = Path(__file__).parent / "released"
SHARED = ("precision=float32", "model.channels=2", "stages.decompose.gradients=0", "stages.enhance.gradients=0")
RUNS = {
    "0.2.0-retinex_net": ("optimizer=stnadam_sarah", "stages.finetune.gradients=24"),
    "0.2.0-retinex_plus": ("optimizer=adam", "model=retinex_plus", "~model.revision"),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_released_checkpoint_resumes(run, name, capsys):
    folder, expected = run(*SHARED, *RUNS[name]), weights(RELEASED / name)
    (folder / "metrics.json").unlink()
    shutil.copy(RELEASED / name / "last.ckpt", folder)
    run(*SHARED, *RUNS[name])
    assert "resuming stage finetune after step 4" in capsys.readouterr().err
    saved = load_checkpoint(RELEASED / name / "last.ckpt")["state_dict"]
    half_way = torch.cat([tensor.flatten() for _, tensor in sorted(saved.items())])
    assert torch.dist(weights(folder), expected) < 0.02 * torch.dist(half_way, expected)  # CPUs round differently
