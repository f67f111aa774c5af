"""The recipe of the shipped Retinex+."""

import csv
import re
from pathlib import Path

import pytest
from helpers import REPOSITORY, picture, result, save

from lowlight.cli import main
from lowlight.config.command import resolve
from lowlight.config.composing import compose
from lowlight.runs.identity import identity
from lowlight.runs.stored import read_config

SMALL = "model.channels=4 data.batch_size=2 data.crop=32 stages.finetune.late.crop=40 lpips=none precision=float32"


@pytest.fixture
def train(pairs_root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda words: main(["train", f"data.root={pairs_root}", "trainer.accelerator=cpu", *words.split()])


def test_the_documented_command_is_the_one_that_made_the_shipped_weights():
    words = re.search(r"python train.py (.*)", (REPOSITORY / "results/retinex_plus/README.md").read_text("utf-8"))[1]
    stored = read_config(REPOSITORY / "results/retinex_plus/seed0")[0]
    asked = identity(resolve(compose(*words.split())))
    assert asked == {key: value for key, value in identity(stored).items() if not key.startswith("fingerprints")}


@pytest.mark.slow
def test_the_recipe_runs_on_all_the_pairs_and_ends_with_its_late_part(train):
    save(Path("photos/a.jpg"), picture(0, 700, 600))
    late = "stages.finetune.late.share=0.5 stages.finetune.late.weights.perceptual=1"
    command = f"experiment=plus {SMALL} {late} steps=4 logging.every_steps=1 data.photos=photos"
    train(f"{command} data.held_out=0 run_dir=run")
    assert result(Path("run"))["pairs"]["validation"] == 0
    with Path("run/history.csv").open() as file:
        assert [bool(row["loss/perceptual"]) for row in csv.DictReader(file)] == [False, False, True, True]
    save(Path("photos/b.jpg"), picture(1))
    with pytest.raises(SystemExit, match="holds a different run"):
        train(f"{command} data.held_out=0 run_dir=run")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("data.photos=none", "data.photos: none is not a folder"),
        ("data.held_out=0 score_on=validation", "needs data.held_out above 0"),
        ("data.relighting=null", "data.relighting"),
        ("stages.finetune.late.weights.smim=1", "late.weights.smim: loss has no such term"),
        ("model.revision=3", "revision must be 4"),
    ],
)
@pytest.mark.slow
def test_what_cannot_work_is_refused(train, words, cause):
    with pytest.raises(SystemExit, match=cause):
        train(f"experiment=plus {SMALL} steps=1 {words}")
