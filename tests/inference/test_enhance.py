import inspect
import os

import numpy as np
import onnxruntime
import pytest
import torch
from helpers import picture, save

from lowlight.cli import main
from lowlight.configs import METHODS
from lowlight.errors import LowlightError
from lowlight.inference import Enhancer, tiles
from lowlight.inference.methods import Learned, load_method
from lowlight.models import Network, RetinexNet, load_model, save_model
from lowlight.models.weights import find_weights
from lowlight.photos import pixels as images
from lowlight.photos.pixels import to_pixels, to_tensor
from lowlight.photos.reading import read_rgb

DARK = picture(0) // 8
every_method = pytest.mark.parametrize(
    "method", [None, *(name for name in METHODS if not name.startswith("lr3m_")), "lr3m_stnadam_saga"]
)


@pytest.fixture
def enhance(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: main(["enhance", "--method=dehz", *arguments])


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@every_method
def test_it_brightens_and_takes_any_size_and_level(method):
    enhancer = Enhancer(method=method, precision="float32")
    assert enhancer(DARK).mean() > 2 * DARK.mean()
    for size in [(1, 1), (1, 9), (5, 2), (15, 17)]:
        assert enhancer(DARK[: size[0], : size[1]]).shape == (*size, 3)
    assert enhancer(np.zeros_like(DARK)).mean() < 1
    assert enhancer(np.full_like(DARK, 255)).mean() > 200


def test_the_shipped_retinex_net_goes_by_its_name():
    assert 2 * DARK.mean() < Enhancer("retinex_net")(DARK).mean() != Enhancer(precision="float32")(DARK).mean()


@every_method
def test_sixteen_bits_give_the_same_picture_with_more_levels(method):
    enhancer = Enhancer(method=method, precision="float32")
    deep = enhancer(DARK.astype(np.uint16) * 257)
    assert np.abs(deep / 257 - enhancer(DARK)).max() <= 1
    assert len(np.unique(deep)) > 256


def untrained(kind):
    """An estimator starts out ignoring its image, so no weight stays at 0."""
    model = RetinexNet(8, 16, **({} if kind == "plain" else {kind: True}))
    for param in model.parameters():
        param.data += 0.02 * torch.randn_like(param)
    return model


KINDS = ["plain", "metered", "learned_exposure"]


@pytest.mark.parametrize("method", [*KINDS, None, *(name for name in METHODS if not name.startswith("lr3m"))])
def test_tiles_match_the_whole_picture(method, monkeypatch):
    monkeypatch.setattr(images, "OVERVIEW_PIXELS", 5000)
    method = Learned(Network(untrained(method))) if method in KINDS else load_method(None, method, "float32")
    pixels = picture(0, 125, 251) // 6
    tiled, whole = (tiles.enhance_layers(method, pixels, ["enhanced"], tile=size)["enhanced"] for size in (48, 624))
    assert np.abs(tiled.astype(int) - whole).max() <= 1


@pytest.mark.parametrize("method", [None, "lime", "npe"])
def test_a_reduced_overview_gives_the_same_exposure(method, monkeypatch):
    pixels = picture(0, 200, 301) // 6
    whole = Enhancer(method=method, precision="float32")(pixels)
    monkeypatch.setattr(images, "OVERVIEW_PIXELS", 20_000)
    assert Enhancer(method=method, precision="float32")(pixels).mean() == pytest.approx(whole.mean(), rel=0.05)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_it_is_the_path_that_training_scores(run, pairs_root, tmp_path, precision):
    folder = run(f"precision={precision}")
    enhancer = Enhancer(folder / "model.safetensors", precision=precision)
    [output] = enhancer.enhance_files(pairs_root / "eval15/low/100.png", tmp_path / "out")
    assert (
        np.abs(read_rgb(output).astype(int) - read_rgb(folder / "enhanced/100.png")).max() <= torch.cuda.is_available()
    )


def test_folders_names_layers_and_brightness(enhance, tmp_path):
    for name in ("in/夜/A b.JPG", "in/x.png", "single.Tiff"):
        save(tmp_path / name, DARK)
    (tmp_path / "in/notes.txt").write_text("not a photo")
    enhance("in", "single.Tiff", "in/x.png", "-o", "out")
    assert set(files(tmp_path / "out")) == {"夜/A b.JPG", "x.png", "single.Tiff"}
    enhance("in/x.png", "-o", "more", "--layers", "--compare", "--brightness", "0.5")
    assert set(files(tmp_path / "more")) == {"x.png", "reflectance/x.png", "illumination/x.png", "compare/x.png"}
    half = read_rgb(tmp_path / "more/x.png")
    assert np.abs(half - read_rgb(tmp_path / "out/x.png") / 2).max() <= 1
    assert np.array_equal(read_rgb(tmp_path / "more/compare/x.png"), np.hstack([DARK, half]))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a", "-o", "a"], "is an input"),
        (["a/x.png", "-o", "link"], "is an input"),
        (["a/x.png", "-o", "hard"], "is an input"),
        (["a", "b", "-o", "out"], "would both go to"),
        (["a", "missing.png", "-o", "out"], "missing.png: no such file"),
        (["a", "-o", "b/X.PNG"], "must be a folder"),
        (["a", "-o", "out", "--brightness", "nan"], "brightness must be"),
    ],
)
def test_a_plan_that_would_lose_something_is_refused_whole(enhance, tmp_path, arguments, cause):
    save(tmp_path / "a/x.png", DARK)
    save(tmp_path / "b/X.PNG", DARK)
    (tmp_path / "link").symlink_to("a")
    (tmp_path / "hard").mkdir()
    os.link(tmp_path / "a/x.png", tmp_path / "hard/x.png")
    before = files(tmp_path)
    with pytest.raises(SystemExit, match=cause):
        enhance(*arguments, "--overwrite")
    assert files(tmp_path) == before


def test_failures_are_named_and_the_rest_are_done(enhance, tmp_path, capsys):
    for name in ("in/2.png", "in/3.png", "out/2.png"):
        save(tmp_path / name, DARK)
    (tmp_path / "in/1.jpg").write_bytes(b"junk")
    with pytest.raises(SystemExit, match="2 of 3 files"):
        enhance("in", "-o", "out")
    errors = capsys.readouterr().err
    assert "cannot read in/1.jpg" in errors
    assert "out/2.png exists" in errors
    assert set(files(tmp_path / "out")) == {"2.png", "3.png"}
    assert np.array_equal(read_rgb(tmp_path / "out/2.png"), DARK)
    enhance("in/2.png", "-o", "out", "--overwrite")
    assert np.array_equal(read_rgb(tmp_path / "out/2.png"), read_rgb(tmp_path / "out/3.png"))


def test_other_arrays_are_refused():
    with pytest.raises(LowlightError, match="uint8 or uint16"):
        Enhancer(method="dehz")(DARK / 255)


@pytest.mark.parametrize("kind", ["metered", "learned_exposure", "shipped"])
@pytest.mark.slow
def test_onnx_runtime_gives_the_same_picture(tmp_path, kind):
    model = load_model(find_weights(None)) if kind == "shipped" else untrained(kind)
    save_model(model, tmp_path / "w.safetensors")
    command = ["export", "--weights", str(tmp_path / "w.safetensors"), "-o", str(tmp_path / "model.onnx")]
    main(command)
    assert inspect.getfile(type(model)).encode() not in (tmp_path / "model.onnx").read_bytes()  # as stack traces have
    assert b"Col2Im" not in (tmp_path / "model.onnx").read_bytes()  # TensorRT has none
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for size in [(1, 1), (3, 5), (37, 51), (101, 15), (64, 96)]:
        pixels = picture(1, *size) // 4
        [output] = session.run(None, {"image": to_tensor(pixels).contiguous().numpy()})
        assert (
            np.abs(
                to_pixels(torch.tensor(output)).astype(int) - tiles.enhance_pixels(Learned(Network(model)), pixels)
            ).max()
            <= 1
        )
    with pytest.raises(SystemExit, match="exists"):
        main(command)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"device": "tpu"}, "must be auto, cpu"),
        ({"device": "mps"}, "no Apple GPU"),
        ({"device": "cuda", "method": "lime"}, "cpu"),
    ],
)
def test_a_device_that_cannot_be_used_is_refused(monkeypatch, options, cause):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(LowlightError, match=f"device .*{cause}"):
        Enhancer(**options)


@pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs an Apple GPU")
def test_an_apple_gpu_gives_the_same_picture():
    assert np.abs(Enhancer(device="mps")(DARK).astype(int) - Enhancer(device="cpu")(DARK)).max() <= 1


@pytest.mark.parametrize("size", [(40, 50), (700, 640)])  # whole, and in tiles
def test_strength_blends_the_input_with_the_result(size):
    dark, model = picture(0, *size) // 6, torch.nn.Conv2d(3, 3, 1)
    model.reach, model.weight.data, model.bias.data = 0, 4 * torch.eye(3).view(3, 3, 1, 1), torch.zeros(3)
    assert np.array_equal(Enhancer(model=model, strength=0)(dark), dark)
    assert np.array_equal(Enhancer(model=model, strength=1 / 3)(dark), 2 * dark)
    with pytest.raises(LowlightError, match="strength must be from 0 to 1"):
        Enhancer(strength=1.5)
