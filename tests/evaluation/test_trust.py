"""Scores keep their caveats, and images keep their privacy."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from helpers import result, write_pairs

from lowlight.cli import main
from lowlight.data.checks import LEAKS
from lowlight.data.layouts import find_pairs
from lowlight.data.traces import short_digests, trace
from lowlight.models.weights import find_weights
from lowlight.runs.training_images import read_training_images


@pytest.fixture(autouse=True)
def _inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_training_images_are_named_and_the_warning_reaches_the_table(run, pairs_root, capsys):
    folder = run("steps=1")
    main(["evaluate", str(pairs_root / "our485"), "--weights", str(folder), "--metrics", "psnr", "-o", "own"])
    assert len(result(Path("own"))["data_problems"][LEAKS[0]]) == result(folder)["pairs"]["train"]
    main(["table", "own"])
    assert LEAKS[0] in capsys.readouterr().out
    write_pairs(Path("copied/train"), range(4))
    write_pairs(Path("copied/test"), [3, 50])
    for subject in (["--method", "input"], ["--weights", "retinex_plus"]):
        main(["evaluate", "copied", *subject, "--metrics", "psnr", "--json"])
        assert json.loads(capsys.readouterr().out)["data_problems"][LEAKS[0]] == [str(Path("copied/test/low/3.png"))]


@pytest.mark.parametrize(("metric", "descending"), [("ssim", False), ("delta_e", True)])
def test_worst_first_follows_the_metrics_own_direction(pairs_root, metric, descending):
    main(["evaluate", str(pairs_root / "our485"), "--method", "dehz", "--metrics", metric, "-o", "scores"])
    main(["table", "scores", "--html", "page.html"])
    scores = [float(text) for text in re.findall(rf'"score": "{metric} ([\d.]+)"', Path("page.html").read_text())]
    assert len(set(scores)) > 1
    assert scores == sorted(scores, reverse=descending)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_copies_of_a_private_image_are_private(run, pairs_root):
    root = shutil.copytree(pairs_root, Path("private"))
    root.chmod(0o755)
    (root / "eval15/high/100.png").chmod(0o600)
    before = os.umask(0o022)
    try:
        folder = run("steps=1", f"data.root={root}")
        main(["evaluate", str(root), "--method", "input", "--metrics", "psnr", "-o", "scores"])
        main(["table", "scores", "--html", "page.html"])
    finally:
        os.umask(before)
    for path in (folder / "pictures/100.png", Path("scores/pictures/100.png"), Path("page.html")):
        assert path.stat().st_mode & 0o077 == 0
    assert (folder / "pictures/101.png").stat().st_mode & 0o044


@pytest.mark.slow
def test_shipped_weights_know_their_training_images_and_none_is_of_eval15(lol):
    plus, net = (read_training_images(find_weights(name)) for name in ("retinex_plus", "retinex_net"))
    assert set() < net < plus  # Retinex-Net held some pairs out
    listing = find_pairs(lol)
    train, test = ({*short_digests(trace(p, p.load()) for p in part[:2])} for part in (listing.train, listing.test))
    assert train <= plus
    assert not test & plus
