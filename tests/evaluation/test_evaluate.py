import json

import imagecodecs
import numpy as np
import own_models
import pytest
import torch
from helpers import picture, result, save, write_pairs

from lowlight.cli import main
from lowlight.photos.colour import read_srgb


@pytest.fixture
def evaluate(capsys):
    def evaluate(*arguments):
        capsys.readouterr()
        main(["evaluate", *map(str, arguments), "--json", "--lpips", "none"])
        return json.loads(capsys.readouterr().out)

    return evaluate


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_jpeg_test_set_gets_the_figures_that_training_got(run, evaluate, tmp_path, precision):
    for part, seeds in {"train": range(6), "test": [100, 101]}.items():
        write_pairs(tmp_path / "data" / part, seeds, "low/{}.jpg", "high/{}.jpg")
    folder = run(f"data.root={tmp_path / 'data'}", "first_stage=finetune", "steps=1", f"precision={precision}")
    for data in ("data", "data/test"):
        found = evaluate(tmp_path / data, "--weights", folder)
        assert found["per_image"] == result(folder)["per_image"]
        assert found["fingerprints"]["scored"] == result(folder)["fingerprints"]["scored"]


def test_the_cost_of_a_users_model(evaluate, pairs_root, tmp_path):
    torch.save(own_models.Local(5).state_dict(), tmp_path / "w.pth")
    found = evaluate(pairs_root, "--weights", tmp_path / "w.pth", "--model", "own_models.Local(5)")
    assert found["parameters"] == 2 * 3 * 5 * 9 + 5 + 3
    assert found["gmacs"] == pytest.approx(2 * 3 * 5 * 9 * 400 * 600 / 1e9)
    assert found["seconds"] > 0
    assert found["environment"]["threads"] == 1


def test_several_data_sets_paired_or_not(evaluate, pairs_root, tmp_path):
    save(tmp_path / "night/a.png", picture(0, 96, 192) // 4)
    found = evaluate(pairs_root, tmp_path / "night", "--method", "input", "-o", tmp_path / "out")
    paired, unpaired = found[str(pairs_root)], found[str(tmp_path / "night")]
    assert list(paired["per_image"]) == ["100.png", "101.png"]
    assert paired["psnr_gt_mean"] > 40 > 10 > paired["psnr"]  # the inputs are a fifth of the references
    assert list(unpaired["per_image"]["a.png"]) == ["niqe"]
    assert "psnr" not in unpaired
    assert result(tmp_path / "out/night") == unpaired


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "nowhere: no such folder"),
        (["only"], "only has no test folder"),
        (["only/train", "-o", "only"], "only is not empty"),
        (["only/train", "--metrics", "psnrr"], "did you mean psnr"),
        (["only/train/low", "--metrics", "psnr"], "psnr needs a reference"),
    ],
)
def test_a_mistake_is_named(evaluate, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    write_pairs(tmp_path / "only/train", [1])
    with pytest.raises(SystemExit, match=cause):
        evaluate(*arguments, "--method", "input")


def test_training_keeps_sixteen_bits_beside_eight(run_own, tmp_path):
    write_pairs(tmp_path / "data/train", range(3))
    for part, seed in (("train", 5), ("train", 6), ("train", 7), ("test", 9)):
        save(tmp_path / f"data/{part}/high/{seed}.png", picture(seed))
        (tmp_path / f"data/{part}/low").mkdir(exist_ok=True)
        (tmp_path / f"data/{part}/low/{seed}.png").write_bytes(imagecodecs.png_encode(picture(seed) * np.uint16(4)))
    folder = run_own("Gain", f"data.root={tmp_path / 'data'}", "steps=2", "optimizer.lr=0")
    assert np.array_equal(read_srgb(folder / "enhanced/9.png"), picture(9) * np.uint16(8))  # the gain starts at 2
