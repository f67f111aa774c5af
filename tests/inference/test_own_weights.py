"""Enhancing and exporting with a model and weights from elsewhere."""

import argparse
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import own_models
import pytest
import safetensors.torch
import torch
from helpers import picture, save

from lowlight.cli import main
from lowlight.errors import LowlightError
from lowlight.inference import Enhancer, memory, tiles
from lowlight.inference.methods import Learned
from lowlight.models import Network, RetinexNet, load_model, save_model
from lowlight.photos.pixels import to_pixels, to_tensor


def prefixed(state, prefix):
    return {prefix + name: tensor for name, tensor in state.items()}


def enhanced(model, pixels):
    return tiles.enhance_pixels(Learned(Network(model)), pixels)


@pytest.mark.parametrize(
    "pack",
    [
        lambda state: state,
        lambda state: prefixed(state, "module."),
        lambda state: {"params": state, "params_ema": {name: 0 * tensor for name, tensor in state.items()}},
        lambda state: {"state_dict": prefixed(state, "model._orig_mod.") | {"loss.vgg": torch.ones(1)}, "epoch": 3},
        lambda state: {"model": state, "best": np.float64(22), "options": argparse.Namespace(root=Path("a"))},
    ],
)
def test_a_state_dict_loads_as_people_save_it(tmp_path, pack):
    model = own_models.Local(6)
    torch.save(pack(model.state_dict()), tmp_path / "w.pth")
    loaded = load_model(tmp_path / "w.pth", "own_models.Local(width=6)")
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)


def test_older_and_other_formats_load_too(tmp_path):
    model = own_models.Local()
    torch.save(model.state_dict(), tmp_path / "old.pt", _use_new_zipfile_serialization=False)
    safetensors.torch.save_file(model.state_dict(), tmp_path / "bare.safetensors")
    if torch.__version__ >= "2.16":
        with pytest.raises(LowlightError, match=r"before torch 1\.6.*save it again"):
            load_model(tmp_path / "old.pt", "own_models.Local")
        torch.save(torch.load(tmp_path / "old.pt", weights_only=False), tmp_path / "old.pt")
    for path in tmp_path.iterdir():
        assert torch.equal(load_model(path, "own_models.Local").layers[0].weight, model.layers[0].weight)


def test_a_file_runs_no_code(tmp_path):
    class Toucher:
        def __reduce__(self):
            return exec, (f"open({str(tmp_path / 'touched')!r}, 'w').close()",)

    for saved in ({"state_dict": own_models.Gain().state_dict(), "extra": Toucher()}, own_models.Gain()):
        torch.save(saved, tmp_path / "w.pth")
        with pytest.raises(LowlightError, match="could run code"):
            load_model(tmp_path / "w.pth", "own_models.Gain")
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (None, "does not say which model.*--model"),
        ("own_models.Local", "does not fit Local: size mismatch"),
        ("own_models.UNet", "does not fit UNet: Missing"),
        ("own_models.Local(wide=6)", "wide"),
        ("own_models.Local(width=print(6))", "malformed"),
        ("own_models.py", "cannot import"),
    ],
)
def test_a_wrong_model_is_named(tmp_path, model, cause):
    torch.save(own_models.Local(6).state_dict(), tmp_path / "w.pth")
    with pytest.raises(LowlightError, match=cause):
        Enhancer(tmp_path / "w.pth", model=model)


def test_a_subclass_of_our_network_is_what_its_forward_says(tmp_path):
    model, pixels = own_models.Brighter(4).eval(), picture(0) // 4
    save_model(model, tmp_path / "w")
    with torch.no_grad():
        expected = to_pixels(model(to_tensor(pixels)))
    assert np.array_equal(Enhancer(tmp_path / "w", model="own_models.Brighter", precision="float32")(pixels), expected)


@pytest.mark.parametrize(("make", "pieces"), [(own_models.Global, 1), (own_models.Local, 6)])
def test_only_a_model_that_states_its_reach_is_tiled_and_neither_has_seams(make, pieces):
    model, pixels = make(), picture(0, 500, 900) // 4
    pixels[:, :400] //= 4
    with torch.no_grad():
        expected = to_pixels(model(to_tensor(pixels).contiguous()))
    method, sizes = Learned(Network(model)), []
    model.register_forward_pre_hook(lambda _, inputs: sizes.append(inputs[0].shape))
    assert np.abs(tiles.enhance_pixels(method, pixels).astype(int) - expected).max() <= 1
    assert len(sizes) == pieces


def test_a_u_net_takes_any_size_here_and_as_onnx(tmp_path):
    model = own_models.UNet()
    assert Network(model).multiple == 8
    assert Network(torch.nn.Sequential(torch.nn.PixelUnshuffle(6), torch.nn.PixelShuffle(6))).multiple == 6
    torch.save(model.state_dict(), tmp_path / "w.pth")
    main(["export", "--weights", str(tmp_path / "w.pth"), "--model", "own_models.UNet", "-o", str(tmp_path / "m.onnx")])
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    for size in [(1, 1), (7, 30), (37, 51), (64, 96)]:
        pixels = picture(1, *size) // 4
        padded = np.pad(pixels, [(0, max(16, side + -side % 8) - side) for side in size] + [(0, 0)], "edge")
        expected = to_pixels(model(to_tensor(padded)).detach())[: size[0], : size[1]].astype(int)
        [exported] = session.run(None, {"image": to_tensor(pixels).contiguous().numpy()})
        for output in (enhanced(model, pixels), to_pixels(torch.tensor(exported))):
            assert np.abs(output - expected).max() <= 1


def test_too_large_a_picture_is_refused_with_the_way_out(tmp_path, monkeypatch):
    with pytest.raises(LowlightError, match=r"9000x6000 is too large for Gain.*50 megapixels.*reach"):
        enhanced(own_models.Gain(), np.broadcast_to(np.uint8(9), (6000, 9000, 3)))
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: SimpleNamespace(available=2e9))
    with pytest.raises(LowlightError, match="needs about 4 GB, and 2 are free"):
        enhanced(own_models.Global(64), np.broadcast_to(np.uint8(9), (2000, 2000, 3)))


def test_a_model_without_layers_has_none_to_save(tmp_path):
    save_model(own_models.Gain(), tmp_path / "w", {})
    with pytest.raises(LowlightError, match="no reflectance layer"):
        Enhancer(tmp_path / "w", model="own_models.Gain").enhance_files(
            save(tmp_path / "a.png", picture(0)), tmp_path / "out", layers=True
        )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("units", [False, True])
def test_auto_precision_follows_the_hardware_only_for_a_model_that_allows_it(monkeypatch, units):
    monkeypatch.setattr("lowlight.hardware.precision.has_bfloat16_units", lambda _: units)
    assert Network(RetinexNet(2), "auto").model.mixed_precision == units
    model, image = own_models.Local(), torch.rand(1, 3, 8, 8)
    assert torch.equal(Network(model, "auto")(image), model(image))
    assert 0 < (Network(model, "bfloat16")(image) - model(image)).abs().max() < 2**-6
