import numpy as np
import pytest
from helpers import picture, result, save, write_pairs

from lowlight.cli import main
from lowlight.data.layouts import find_pairs
from lowlight.data.splits import check


def pair(folder, name, low, high):
    save(folder / f"low/{name}.png", low)
    save(folder / f"high/{name}.png", high)


def names(problems):
    return [[line.rpartition("/")[2] for line in lines] for lines in problems.values()]


def test_each_kind_of_fault_is_named_before_training_and_nothing_else(run_own, tmp_path, capsys):
    root = tmp_path / "data"
    write_pairs(root / "train", range(6))
    write_pairs(root / "test", [100])
    pair(root / "train", "mismatched", picture(20) // 5, picture(21))
    pair(root / "train", "reversed", picture(22), picture(22) // 5)
    pair(root / "train", "black", 0 * picture(23), picture(23))
    pair(root / "train", "noisy", np.random.default_rng(0).poisson(picture(24) / 40).astype("u1"), picture(24))
    pair(root / "test", "twin", picture(0) // 7, picture(0))
    pair(root / "val", "darker", picture(5, 50, 64) // 7, picture(5, 50, 64) // 4 * 3)
    folder = run_own("Gain", f"data.root={root}", "steps=1")
    expected = "mismatched.png", "reversed.png", "darker.png (as 5.png)", "0.png (as twin.png)"
    assert names(result(folder)["data_problems"]) == [[name] for name in expected]
    said = capsys.readouterr().err
    assert all(said.index(name) < said.index("finetune") for name in ("mismatched", "reversed", "twin", "darker"))
    main(["check", str(root)])
    assert "reversed.png" in capsys.readouterr().out


@pytest.mark.slow
def test_real_pairs_pass_and_a_part_of_lol_is_called_a_part(lol):
    problems = check(find_pairs(lol))
    problems.pop("a held-out scene is in the training set", None)
    assert list(problems.values()) == [["LOL-v1's training set has 485 pairs, and this our485 has 20"]]
