import json
from unittest.mock import Mock

import numpy as np
import pytest
from helpers import REPOSITORY, picture, save
from skimage.color import rgb2ycbcr
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from lowlight.cli import main
from lowlight.evaluation import perceptual
from lowlight.evaluation.metrics import means, score

EVAL15 = REPOSITORY.parent / "shared/lol-sample/eval15"


def test_scores_equal_scikit_images_at_lols_size():
    reference = picture(0, 400, 600)
    output = (reference * 0.8 + np.random.default_rng(0).normal(0, 15, reference.shape)).clip(0, 255).astype(np.uint8)
    options = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False, "data_range": 255}
    expected = {
        "psnr": peak_signal_noise_ratio(reference, output),
        "ssim": structural_similarity(reference, output, channel_axis=2, **options),
        "ssim_y": structural_similarity(rgb2ycbcr(reference)[..., 0], rgb2ycbcr(output)[..., 0], **options),
    }
    assert score(output, reference) == pytest.approx(expected, abs=2e-5)


@pytest.mark.skipif(not EVAL15.is_dir(), reason="needs LOL's eval15")
def test_the_unchanged_eval15_inputs(capsys):
    main(["score", str(EVAL15 / "low"), str(EVAL15 / "high"), "--json", "--lpips", "none"])
    result = json.loads(capsys.readouterr().out)
    assert [result[name] for name in ("psnr", "ssim", "ssim_y")] == pytest.approx([7.7733, 0.1952, 0.3960], abs=1e-4)
    assert len(result["per_image"]) == 15


def test_lpips_has_its_trained_weights():
    """The value is the lpips package's own, from its constructor and its `im2tensor`."""
    network = perceptual.load_lpips("vgg")
    if network is None:
        pytest.skip("needs VGG-16 from huggingface.co")
    assert score(picture(0) // 4, picture(0), network)["lpips_vgg"] == pytest.approx(0.29110, abs=1e-4)


def test_lpips_is_left_out_of_the_mean_when_a_picture_is_too_large(monkeypatch):
    monkeypatch.setattr("lowlight.evaluation.metrics.MAX_PIXELS", 2000)
    network = Mock(return_value=0.5)
    network.name = "lpips_vgg"
    rows = {side: score(picture(0, side, side), picture(1, side, side), network) for side in (40, 50)}
    assert ["lpips_vgg" in row for row in (rows[40], rows[50], means(rows))] == [True, False, False]


def test_without_lpips_weights_a_run_says_so_first_and_keeps_its_other_scores(run, monkeypatch, capsys):
    def offline(*_):
        raise ConnectionError("no route")

    monkeypatch.setattr(perceptual, "hf_hub_download", offline)
    result = json.loads((run("lpips=vgg") / "metrics.json").read_text())
    assert "psnr" in result
    assert not [key for key in result if "lpips" in key]
    messages = capsys.readouterr().err
    assert messages.index("LPIPS will be left out") < messages.index("decompose")


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [("b.png", (48, 64), r"a\.png has no partner"), ("a.png", (48, 60), r"a\.png is 64x48 but .*a\.png is 60x48")],
)
def test_score_refuses_unmatched_names_and_sizes(tmp_path, name, size, cause):
    save(tmp_path / "out/a.png", picture(0))
    save(tmp_path / "ref" / name, picture(0, *size))
    with pytest.raises(SystemExit, match=cause):
        main(["score", str(tmp_path / "out"), str(tmp_path / "ref"), "--lpips", "none"])
