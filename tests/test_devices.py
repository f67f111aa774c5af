"""How commands choose a device, with mocks in place of GPUs; and `lowlight doctor`."""

import json
import subprocess
import sys
import zipfile

import pytest
import torch
from helpers import REPOSITORY

from lowlight import doctor
from lowlight.cli import main
from lowlight.errors import LowlightError
from lowlight.hardware.devices import choose_device, device_name
from lowlight.losses.perceptual import FeatureDistance


@pytest.fixture
def v100(monkeypatch):
    """Under a build for CUDA 13, which finds it and has no kernels for it."""
    ones = torch.ones

    def no_kernels(*size, device=None, **options):
        if str(device).startswith("cuda"):
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
        return ones(*size, device=device, **options)

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch, "ones", no_kernels)
    facts = {"is_available": True, "init": None, "device_count": 1, "get_device_capability": (7, 0)}
    for name, value in (facts | {"get_device_name": "Tesla V100"}).items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, value=value: value)


@pytest.mark.parametrize(
    "command",
    [
        "enhance {pairs}/eval15/low -o {out}",
        "evaluate {pairs} --lpips none",
        "train experiment=smoke data.root={pairs} run_dir={out}",
        "reproduce budget=smoke data.root={pairs} run_dir={out} lpips=none only=[seed0/retinex_net]",
        "doctor",
    ],
)
def test_every_command_refuses_a_gpu_without_kernels(v100, command, pairs_root, tmp_path, capsys):
    with pytest.raises(SystemExit) as stop:
        main(command.format(pairs=pairs_root, out=tmp_path / "out").split())
    said = f"{stop.value} {capsys.readouterr().err}"
    assert "no code for the Tesla V100" in said
    assert "--torch-backend cu126" in said
    assert "--device cpu" in said


@pytest.mark.parametrize("subject", ["--method=dehz", "--device=cpu"])
def test_times_name_the_hardware_that_did_the_work(v100, subject, pairs_root, capsys):
    main(["evaluate", str(pairs_root), subject, "--metrics=psnr", "--json"])
    assert json.loads(capsys.readouterr().out)["environment"]["device"] == device_name(torch.device("cpu"))


@pytest.mark.parametrize(("listed", "refused"), [("GPU 0: NVIDIA GeForce RTX 3060", True), ("No devices", False)])
def test_a_cpu_build_beside_a_gpu_gets_the_install_command(monkeypatch, tmp_path, listed, refused):
    def no_cuda():
        raise AssertionError("Torch not compiled with CUDA enabled")

    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho {listed}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.version, "cuda", None)
    for name, stand_in in {"is_available": bool, "device_count": int, "init": no_cuda}.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    if refused:
        with pytest.raises(LowlightError, match=r"a build for CPUs.*uv pip install"):
            choose_device()
    else:
        assert choose_device().type == "cpu"


@pytest.mark.parametrize(("name", "cause"), [("cuda:1", "finds 1 CUDA devices"), ("tpu", "must be auto, cpu")])
def test_a_device_that_is_not_there_is_named(v100, name, cause):
    with pytest.raises(LowlightError, match=cause):
        choose_device(name)


def test_a_failed_download_says_what_it_was_for_and_the_way_out(monkeypatch):
    def offline(**_):
        raise OSError("no route to host")

    monkeypatch.setattr("lowlight.losses.perceptual.hf_hub_download", offline)
    with pytest.raises(LowlightError, match=r"(?s)perceptual term: no route.*HF_HOME.*loss\.weights\.perceptual=0"):
        FeatureDistance()


@pytest.mark.slow
def test_the_doctor_reports_a_failure_and_goes_on(monkeypatch, capsys):
    """Two runs' weights are spoilt as they are read."""
    weights = doctor._weights
    spoilt = {"stnadam_saga", "resumed"}
    monkeypatch.setattr(doctor, "_weights", lambda path: weights(path) + 0.01 * (path.parent.name in spoilt))
    with pytest.raises(SystemExit, match="2 of 7 checks failed"):
        main(["doctor", "--device", "cpu"])
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[1] for line in lines if line.startswith("FAILED")] == ["stnadam_saga", "resuming"]


@pytest.mark.slow
def test_the_image_keeps_the_build_of_torch_that_was_asked_for(tmp_path):
    """Empty wheels stand in for torch's. That for an older CUDA needs other versions than we pin."""
    pins = dict(line.split("==") for line in (REPOSITORY / "docker/constraints.txt").read_text().splitlines()[2:])
    wheels = [
        ("older", "torch", f"{pins['torch']}+cu126", "cuda-toolkit==12.6.3"),
        ("older", "torchvision", f"{pins['torchvision']}+cu126", "torch"),
        ("usual", "torch", pins["torch"], f"cuda-toolkit=={pins['cuda-toolkit']}"),
        ("usual", "torchvision", pins["torchvision"], "torch"),
        *(("usual", "cuda-toolkit", version, None) for version in ("12.6.3", pins["cuda-toolkit"])),
        ("usual", "setuptools", pins["setuptools"], None),
    ]
    for index, name, version, needs in wheels:
        stem, folder = f"{name.replace('-', '_')}-{version}", tmp_path / index / name
        folder.mkdir(parents=True, exist_ok=True)
        about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n" + (
            f"Requires-Dist: {needs}" if needs else ""
        )
        with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
            for file, text in {"METADATA": about, "WHEEL": "Wheel-Version: 1.0\n", "RECORD": ""}.items():
                wheel.writestr(f"{stem}.dist-info/{file}", text)
        (folder / "index.html").write_text("".join(f'<a href="{path.name}">x</a>' for path in folder.glob("*.whl")))
    variables = {"PIP_CONFIG_FILE": "/dev/null", "PIP_INDEX_URL": (tmp_path / "usual").as_uri()}
    variables["PATH"] = f"{sys.prefix}/bin:/usr/bin:/bin"
    command = ["sh", REPOSITORY / "docker/install.sh", "torch", tmp_path / "venv", (tmp_path / "older").as_uri()]
    subprocess.run(command, env=variables, check=True, capture_output=True)
    assert list(tmp_path.glob("venv/lib/*/site-packages/torch-*+cu126.dist-info"))
