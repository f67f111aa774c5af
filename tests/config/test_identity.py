"""Our changes of defaults never orphan a run. A user's changes are refused."""

import errno
import fcntl
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch
from helpers import result, stopping, weights

from lowlight import __version__
from lowlight.config.composing import compose
from lowlight.config.sources import OURS
from lowlight.errors import LowlightError
from lowlight.evaluation.results import find_results
from lowlight.evaluation.rows import group_rows
from lowlight.runs import locks
from lowlight.training.run import train


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Changes a file in a copy of the shipped configs, which `edit.compose` reads."""
    folder = shutil.copytree(OURS, tmp_path.resolve() / "configs")
    monkeypatch.setattr("lowlight.training.fitting.curves", lambda _: b"")
    monkeypatch.chdir(tmp_path)

    def edit(name, old, new):
        text = (folder / name).read_text() if old else ""
        assert old in text
        (folder / name).write_text(text.replace(old, new))

    edit.compose = partial(compose, defaults=folder)
    return edit


def test_the_same_command_resumes_under_a_later_releases_defaults(tiny, edit, capsys, monkeypatch):
    unbroken = train(compose(*tiny, "run_dir=unbroken"))
    with stopping(at=2):
        train(compose(*tiny))
    [folder] = Path("runs").iterdir()
    monkeypatch.setattr("lowlight.runs.resuming.__version__", "9.0.0")
    edit("model/retinex_net.yaml", "stnadam_sarah", "adam")
    edit("model/retinex_net.yaml", "denoise_radius: 3", "denoise_radius: 1")
    edit("experiment/smoke.yaml", "gradients: 12", "gradients: 5")
    assert train(edit.compose(*tiny, "data.workers=1")) == folder
    assert "keeps the defaults that it began with" in capsys.readouterr().err
    assert torch.equal(weights(folder), weights(unbroken))
    assert train(edit.compose(*tiny)) == folder
    for change, cause in [
        ("optimizer.lr=0.5", r"optimizer\.lr was 0\.01 and is now 0\.5"),
        ("optimizer=adam", "optimizer"),
    ]:
        with pytest.raises(LowlightError, match=f"different run: .*{cause}"):
            train(edit.compose(*tiny, f"run_dir={folder}", change))
    assert train(edit.compose(*tiny, "optimizer=adam")) != folder


@pytest.mark.parametrize("later", ["seed: 2", "", "seed: 1\nsteps: 3"])
def test_under_a_later_release_an_edit_of_the_users_file_is_still_a_change(tiny, tmp_path, monkeypatch, later):
    (file := tmp_path / "experiment/mine.yaml").parent.mkdir()
    words = *tiny, "experiment=mine", f"run_dir={tmp_path / 'run'}"
    file.write_text("defaults: [smoke, _self_]\nseed: 1")
    with stopping():
        train(compose(*words, config_dirs=[tmp_path]))
    monkeypatch.setattr("lowlight.runs.resuming.__version__", "9.0.0")
    for text in (
        f"defaults: [smoke, _self_]\n{later}",
        "defaults: [smoke, _self_, {override /optimizer: sgd}]\nseed: 1",
    ):
        file.write_text(text)
        with pytest.raises(LowlightError, match="different run"):
            train(compose(*words, config_dirs=[tmp_path]))


def test_an_edit_of_the_users_python_files_is_another_run(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "edited_nets").mkdir()  # with no __init__.py, as in many research repositories
    net, parts = tmp_path / "edited_nets/net.py", tmp_path / "edited_nets/parts.py"
    net.write_text("import own_models\nfrom .parts import GAIN\nclass Net(own_models.Gain): pass\n")
    parts.write_text("GAIN = 4\n")
    own = "model=custom", "model._target_=edited_nets.net.Net", "steps=1", "logger=none", "metrics=[psnr]"
    words = *(word for word in tiny if not word.startswith("model.")), *own
    first = train(compose(*words))
    assert set(result(first)["fingerprints"]["code"]) == {"edited_nets.net", "edited_nets.parts", "own_models"}
    parts.write_bytes("# only a comment\r\nGAIN=4\r\n".encode("utf-8-sig"))
    assert train(compose(*words)) == first
    parts.write_text("GAIN = 5\n")
    with pytest.raises(LowlightError, match=r"edited_nets\.parts has been edited"):
        train(compose(*words, f"run_dir={first}"))
    assert len(group_rows(find_results([first, train(compose(*words))])[0])) == 2


def test_a_dropped_override_is_the_users_change(run):
    with stopping():
        run("optimizer.lr=0.02")
    with pytest.raises(LowlightError, match=r"optimizer\.lr was 0\.02 and is now 0\.01"):
        run()


@pytest.mark.parametrize("later", ["seed: 2", ""])
def test_a_users_file_among_ours_is_still_the_users(tiny, edit, later):
    edit("experiment/mine.yaml", "", "defaults: [smoke, _self_]\nseed: 1")
    with stopping():
        train(edit.compose(*tiny, "experiment=mine", "run_dir=run"))
    edit("experiment/mine.yaml", "seed: 1", later)
    with pytest.raises(LowlightError, match="seed was 1"):
        train(edit.compose(*tiny, "experiment=mine", "run_dir=run"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("lowlight.losses.LR3MLoss", "own_models.charbonnier"),
        ("lowlight.losses.LR3MLoss", "lowlight.data.lol.shutil.rmtree"),
        ("pixel_power: 0.25", "pixel_power: ${oc.env:HOME}"),
    ],
)
def test_a_stored_config_chooses_no_code(run, tmp_path, old, new):
    with stopping():
        run()
    config = tmp_path / "run/config.yaml"
    config.write_text(config.read_text().replace(old, new).replace(f"release: {__version__}", "release: 0.6.0"))
    with pytest.raises(LowlightError, match="if you trust it"):
        run()


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
@pytest.mark.slow
def test_without_flock_a_live_holder_is_named_and_a_dead_ones_lock_runs_out(tmp_path, monkeypatch, code):
    def no_flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", no_flock)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 1.5)
    hold = (
        "import filelock, socket, sys; socket.gethostname = lambda: 'another-node'; "
        "lease = filelock.SoftFileLease(sys.argv[1], lease_duration=1.5); lease.acquire(); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, tmp_path / ".lock.lease"], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(LowlightError, match=r"live process.*\.lock\.lease"), locks.locked(tmp_path / ".lock", 0.5):
            pass
        holder.kill()
    with locks.locked(tmp_path / ".lock", 5):
        assert (tmp_path / ".lock.lease").exists()
    assert not (tmp_path / ".lock.lease").exists()
