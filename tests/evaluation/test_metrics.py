import json
import math

import imagecodecs
import numpy as np
import pytest
import torch
from helpers import history, picture, result, save
from PIL import Image, ImageCms
from skimage.color import deltaE_ciede2000, rgb2lab, rgb2ycbcr
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from lowlight.cli import main
from lowlight.errors import LowlightError
from lowlight.evaluation.metrics import niqe, perceptual, strips
from lowlight.evaluation.scoring import Scorer, means
from lowlight.photos.colour import read_srgb
from lowlight.photos.pixels import to_tensor
from lowlight.photos.reading import read_rgb


@pytest.fixture
def score(capsys):
    def score(*arguments):
        main(["score", *map(str, arguments), "--json", "--lpips", "none"])
        return json.loads(capsys.readouterr().out)

    return score


@pytest.fixture
def offline(monkeypatch):
    def fail(**_):
        raise ConnectionError("no route")

    monkeypatch.setattr("lowlight.losses.perceptual.hf_hub_download", fail)
    monkeypatch.setattr(perceptual, "_network", perceptual._network.__wrapped__)


@pytest.mark.parametrize("strip", [10**6, 20_000])
def test_scores_equal_scikit_images_at_lols_size_whole_or_in_strips(strip, monkeypatch):
    monkeypatch.setattr(strips, "STRIP_PIXELS", strip)
    reference = picture(0, 400, 600)
    output = (reference * 0.6 + np.random.default_rng(0).normal(0, 15, reference.shape)).clip(0, 255).astype(np.uint8)
    grays = [(pixels @ [0.299, 0.587, 0.114]).mean() for pixels in (output, reference)]
    matched, labs = (output * (grays[1] / grays[0])).clip(0, 255), [rgb2lab(x) for x in (output, reference)]
    options = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False, "data_range": 255}
    expected = {
        "psnr": peak_signal_noise_ratio(reference, output),
        "ssim": structural_similarity(reference, output, channel_axis=2, **options),
        "ssim_y": structural_similarity(rgb2ycbcr(reference)[..., 0], rgb2ycbcr(output)[..., 0], **options),
        "psnr_gt_mean": peak_signal_noise_ratio(1.0 * reference, matched, data_range=255),
        "ssim_gt_mean": structural_similarity(1.0 * reference, matched, channel_axis=2, **options),
        "delta_e": deltaE_ciede2000(*labs).mean(),
        "chroma": np.divide(*(np.linalg.norm(lab[..., 1:], axis=2).mean() for lab in labs)),
    }
    assert Scorer(names=list(expected))(output, reference) == pytest.approx(expected, abs=2e-5)


@pytest.mark.slow
def test_the_unchanged_eval15_inputs(score, lol):
    found = score(lol / "eval15/low", lol / "eval15/high", "--metrics", "psnr,ssim,ssim_y,psnr_gt_mean,ssim_gt_mean")
    assert [found[name] for name in ("psnr", "ssim", "ssim_y")] == pytest.approx([7.7733, 0.1952, 0.3960], abs=1e-4)
    assert (round(found["psnr_gt_mean"], 2), round(found["ssim_gt_mean"], 3)) == (18.79, 0.492)
    assert len(found["per_image"]) == 15


@pytest.mark.slow
def test_niqe_of_eval15s_references_is_that_of_an_independent_port(lol):
    references = [read_rgb(path) for path in lol.glob("eval15/high/*.png")]
    assert np.mean([niqe.niqe(to_tensor(pixels)) for pixels in references]) == pytest.approx(4.63, abs=0.005)


def test_a_metric_that_is_not_defined_is_null_or_refused_but_never_dropped():
    gray, black = picture(0)[..., :1].repeat(3, 2), np.zeros((200, 200, 3), np.uint8)
    scores = {"small and gray": Scorer()(gray // 2, gray), "fine": Scorer()(picture(0, 96, 192), picture(1, 96, 192))}
    assert [name for name, value in means(scores).items() if value is None] == ["chroma", "hue", "niqe"]
    assert None not in scores["fine"].values()
    assert Scorer()(black, black).items() >= {"psnr": 80, "psnr_gt_mean": 80, "niqe": None}.items()
    with pytest.raises(LowlightError, match=r"niqe is not defined for a\.png"):
        Scorer(names=["niqe"])(gray, gray, "a.png")


@pytest.mark.slow
def test_lpips_has_its_trained_weights_and_strips_do_not_change_it(monkeypatch):
    """The value is the lpips package's own, from its constructor and its `im2tensor`."""
    score = Scorer(names=["lpips_vgg"])
    assert score(picture(0) // 4, picture(0))["lpips_vgg"] == pytest.approx(0.29110, abs=1e-4)
    pair = picture(0, 301, 40) // 4, picture(0, 301, 40)
    whole = score(*pair)
    monkeypatch.setattr(perceptual, "STRIP_PIXELS", 7 * 40)
    assert score(*pair) == pytest.approx(whole, abs=1e-6)


@pytest.mark.parametrize(("height", "rows"), [(515, 96), (67, 1), (32, 1000)])
def test_lpips_in_strips_equals_the_packages_own(monkeypatch, height, rows):
    """With AlexNet, whose kernels and strides are the more varied."""
    trunk = {f"features.{k}": v for k, v in perceptual.torchvision.models.alexnet().features.state_dict().items()}
    monkeypatch.setitem(perceptual._TRUNKS, "alex", lambda: trunk)
    monkeypatch.setattr(perceptual, "_network", perceptual._network.__wrapped__)
    metric, (x, y) = perceptual.LPIPS("alex"), torch.rand(2, 1, 3, height, 70)
    monkeypatch.setattr(perceptual, "STRIP_PIXELS", 70 * rows)
    assert metric(x, y) == pytest.approx(metric._network(x, y, normalize=True).item(), rel=1e-4)


@pytest.mark.usefixtures("offline")
def test_without_lpips_weights_nothing_starts(run, pairs_root, tmp_path):
    with pytest.raises(LowlightError, match=r"(?s)no route.*lpips=none"):
        run("lpips=vgg")
    with pytest.raises(SystemExit, match="no route"):
        main(["reproduce", "budget=smoke", f"data.root={pairs_root}", f"run_dir={tmp_path}", "seeds=[]"])
    assert not [*tmp_path.glob("run/*.*l"), *tmp_path.glob("records")]


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [("b.png", (48, 64), r"a\.png has no partner"), ("a.png", (48, 60), r"a\.png is 64x48 but .*a\.png is 60x48")],
)
def test_score_refuses_unmatched_names_and_sizes(tmp_path, score, name, size, cause):
    save(tmp_path / "out/a.png", picture(0))
    save(tmp_path / "ref" / name, picture(0, *size))
    with pytest.raises(SystemExit, match=cause):
        score(tmp_path / "out", tmp_path / "ref")


def test_sixteen_bits_are_scored_as_sixteen_even_against_eight(tmp_path, score):
    save(tmp_path / "ref/a.png", picture(0))
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.png").write_bytes(imagecodecs.png_encode(picture(0) * np.uint16(257) + 70))
    assert score(tmp_path / "out", tmp_path / "ref")["psnr"] == pytest.approx(20 * math.log10(65535 / 70), abs=1e-3)


def test_a_profile_is_followed(tmp_path):
    adobe, pixels = imagecodecs.cms_profile("adobergb"), picture(0) // 2 + 60
    linear = (pixels / 255) ** (563 / 256) @ np.array([[1.39836, -0.39836, 0], [0, 1, 0], [0, -0.04293, 1.04293]]).T
    expected = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * abs(linear) ** (1 / 2.4) - 0.055).clip(0, 1)
    found = read_srgb(save(tmp_path / "adobe.png", pixels, icc_profile=adobe))
    np.testing.assert_allclose(found / 65535, expected, atol=1 / 255)

    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert np.array_equal(read_srgb(save(tmp_path / "srgb.png", pixels, icc_profile=srgb)), pixels)
    Image.new("L", (2, 2), 55).save(tmp_path / "gray.png", icc_profile=imagecodecs.cms_profile("gray", gamma=1.0))
    np.testing.assert_allclose(read_srgb(tmp_path / "gray.png") / 257, 128, atol=0.5)
    with pytest.raises(LowlightError, match=r"bad\.png: its colour profile is damaged"):
        read_srgb(save(tmp_path / "bad.png", pixels, icc_profile=adobe[:99]))


def test_a_metric_is_one_file_and_one_yaml(tiny, tmp_path, score, pairs_root, monkeypatch, capsys):
    monkeypatch.setattr("lowlight.training.fitting.curves", lambda _: b"")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine/metric").mkdir(parents=True)
    (tmp_path / "mine/metric/mae.yaml").write_text("_target_: torch.nn.L1Loss\ntitle: MAE\nbetter: lower", "utf-8-sig")
    main(["train", "--config-dir", "mine", *tiny, "first_stage=finetune", "steps=1", "run_dir=run"])
    assert float(history(tmp_path / "run")[-1]["validation/mae"]) > 0
    main(["table", "run"])
    assert "MAE ↓" in capsys.readouterr().out
    main(["evaluate", str(pairs_root), "--weights", "run", "--config-dir", "mine", "--metrics", "mae", "--json"])
    evaluated = json.loads(capsys.readouterr().out)
    scored = score("run/enhanced", pairs_root / "eval15/high", "--config-dir", "mine")
    assert scored["mae"] == evaluated["mae"] == result(tmp_path / "run")["mae"]
