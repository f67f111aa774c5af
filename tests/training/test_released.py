"""Run folders that releases wrote, under the commands that started them."""

import shutil
from pathlib import Path

import pytest
import torch
from helpers import weights

from lowlight.cli import main
from lowlight.training.checkpoint import load_checkpoint

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def restore(tmp_path, monkeypatch):
    """Lays a stored state out in the current folder, and returns its command and its run folder."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(RELEASED / "pairs", "pairs")

    def restore(name, state):
        [folder] = Path(shutil.copytree(RELEASED / name / state, "runs")).iterdir()
        return ["train", *(RELEASED / name / "command").read_text().split(), "trainer.accelerator=cpu"], folder

    return restore


@pytest.mark.parametrize("name", ["0.3.0-retinex_net", "0.3.0-retinex_plus"])
def test_a_stopped_run_resumes_in_its_folder(restore, name, capsys):
    command, folder = restore(name, "stopped")
    saved = load_checkpoint(folder / "last.ckpt")["state_dict"]
    main(command)
    assert "resuming stage finetune after step 4" in capsys.readouterr().err
    assert list(Path("runs").iterdir()) == [folder]
    half_way = torch.cat([tensor.flatten() for _, tensor in sorted(saved.items())])
    expected = weights(RELEASED / name / "finished" / folder.name)
    assert torch.dist(weights(folder), expected) < 0.02 * torch.dist(half_way, expected)  # CPUs round differently
