import csv
import json
import os
import signal
import subprocess
import sys
import time
import zlib
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from lowlight.errors import Stopped
from lowlight.training.stage import Stage

REPOSITORY = Path(__file__).parents[1]
OPTIMIZERS = sorted(path.stem for path in (REPOSITORY / "lowlight/configs/optimizer").glob("*.yaml"))
THOROUGH = bool(os.environ.get("LOWLIGHT_THOROUGH"))
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def picture(seed, height=48, width=64):
    """Smooth colours and some grain: a different scene for each seed."""
    rng = np.random.default_rng(seed)
    coarse = Image.fromarray(rng.integers(20, 236, (8, 12, 3), dtype=np.uint8))
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BILINEAR))
    return (smooth + rng.integers(-8, 9, smooth.shape)).astype(np.uint8)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def write_pairs(folder, seeds, low="low/{}.png", high="high/{}.png"):
    for seed in seeds:
        reference = picture(seed, 48 + seed % 3, 64 - seed % 5)
        save(folder / high.format(seed), reference)
        save(folder / low.format(seed), reference // 5)


def result(folder):
    return json.loads((folder / "metrics.json").read_text())


def history(folder):
    return [row | {"seconds": None} for row in csv.DictReader((folder / "history.csv").read_text().splitlines())]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def stopping(at=None, number=signal.SIGTERM):
    """Inside the block, a run gets a signal in every step, or in that step of its last stage. It must stop."""

    def signal_if_due(stage, _):
        if at is None or (stage.name, stage.estimator.step) == ("finetune", at):
            signal.raise_signal(number)

    with patch.object(Stage, "check_stop_rule", signal_if_due), pytest.raises(Stopped) as stop:
        yield
    assert stop.value.signal_number == number


def weights(folder, name="model.safetensors"):
    return torch.cat([tensor.flatten() for _, tensor in sorted(load_file(folder / name).items())])


def start(*arguments, launcher=(), inside=(), **options):
    """`train.py` in a process group of its own."""
    command = [*inside, sys.executable, *launcher, REPOSITORY / "train.py", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, start_new_session=True, **pipes, **options)


def finish(process, status=0):
    try:
        output, _ = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == status, output
    return output


def wait_for_checkpoints(process, folder, count):
    """Returns once the process has saved `count` times more."""
    path, deadline = folder / "last.ckpt", time.monotonic() + 300
    seen = {path.stat().st_mtime_ns if path.exists() else None}
    while len(seen) <= count:
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        seen.add(path.stat().st_mtime_ns if path.exists() else None)
        time.sleep(0.005)


def with_chunks(png, chunks):
    """A PNG's bytes, with more chunks after its header."""
    made = (len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4) for kind, data in chunks.items())
    return png[:33] + b"".join(made) + png[33:]
