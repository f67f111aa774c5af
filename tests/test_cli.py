import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from helpers import REPOSITORY

from lowlight.cli import main
from lowlight.cli.parser import parse


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "lowlight", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "score" in result.stdout
    assert not {"torch", "numpy", "hydra"} & set(result.stderr.split())


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("optimizer=lion", "(?s)optimizer/lion.*stnadam_sarah"),
        ("optimiser.lr=1", "optimiser.lr"),
        ("data=synthetic", "data.root"),
        ("seed=[", r"input '\['"),
    ],
)
def test_a_mistyped_argument_gets_a_short_error(argument, cause, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=cause) as exit_:
        main(["train", argument])
    assert len(str(exit_.value)) < 500


def test_a_studys_option_may_stand_among_its_overrides():
    arguments = parse(["reproduce", "budget=smoke", "--device", "cpu", "lpips=none"])
    assert (arguments.device, arguments.overrides) == ("cpu", ["budget=smoke", "lpips=none"])
    with pytest.raises(SystemExit):
        parse(["reproduce", "budget=smoke", "--devise", "cpu"])


@pytest.mark.slow
def test_the_wheel_trains_from_any_folder(tiny, tmp_path):
    source = shutil.copytree(REPOSITORY / "lowlight", tmp_path / "source/lowlight").parent
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, source)
    build = [sys.executable, "-c", "from setuptools.build_meta import build_wheel; build_wheel('..')"]
    subprocess.run(build, cwd=source, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    code = "import lowlight.cli as cli; print(cli.__file__); cli.main()"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.check_output(
        [sys.executable, "-c", code, "train", *tiny], cwd=tmp_path, env=environment, text=True
    )
    assert output.startswith(str(tmp_path / "site"))
    assert len(list(tmp_path.glob("runs/smoke-*/model.safetensors"))) == 1
