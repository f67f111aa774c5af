import os
import shutil
from pathlib import Path

import pytest
import torch
from helpers import REPOSITORY, write_pairs

from lowlight.config.composing import compose
from lowlight.data.lol import fetch_lol
from lowlight.training.record import cost_record
from lowlight.training.run import train

# One thread here and in child processes: the tensors are tiny, tests run side by side, and sums keep one order.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)
_COSTS = {}


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def _only_slow_tests_download(request, monkeypatch):
    def refuse(**_):
        pytest.fail("this test downloads VGG-16, so it must be marked slow")

    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr("lowlight.losses.perceptual.hf_hub_download", refuse)
        assert "lol" not in request.fixturenames, "this test may download LOL, so it must be marked slow"


@pytest.fixture(scope="session")
def lol(tmp_path_factory):
    """eval15 and 20 training pairs, from the folder that LOWLIGHT_LOL names, or else from the download."""
    source = compose("data=lol").values["data"]["source"]
    whole = os.environ.get("LOWLIGHT_LOL") or fetch_lol(REPOSITORY / "data", source["url"], source["sha256"])
    root = tmp_path_factory.mktemp("lol")
    for part in ("our485/low", "our485/high", "eval15/low", "eval15/high"):
        (root / part).mkdir(parents=True)
        for path in sorted(Path(whole, part).glob("*.png"))[:20]:
            shutil.copyfile(path, root / part / path.name)
    return root


@pytest.fixture(scope="session")
def pairs_root(tmp_path_factory):
    """14 training pairs and 2 test pairs of mixed sizes, in LOL's layout."""
    root = tmp_path_factory.mktemp("pairs")
    write_pairs(root / "our485", range(14))
    write_pairs(root / "eval15", range(100, 102))
    return root


@pytest.fixture(scope="session")
def tiny(pairs_root):
    """The overrides of a run that takes a second."""
    return [
        "experiment=smoke",
        f"data.root={pairs_root}",
        "model.channels=8",
        "data.batch_size=4",
        "trainer.accelerator=cpu",
        "precision=float32",  # `auto` differs from one CPU to the next
    ]


@pytest.fixture
def quick_endings(monkeypatch):
    """Drawing the curves and counting each model's operations anew would double a tiny run's time."""

    def counted_once(network):
        key = repr(network.model), network.output_key
        if key not in _COSTS:
            _COSTS[key] = cost_record(network)
        return _COSTS[key]

    monkeypatch.setattr("lowlight.training.fitting.curves", lambda _: b"")
    monkeypatch.setattr("lowlight.training.run.cost_record", counted_once)


@pytest.fixture
def run(tiny, tmp_path, quick_endings):
    """Trains in this process, and returns the run folder."""

    def run(*overrides, name="run"):
        return train(compose(*tiny, f"run_dir={tmp_path / name}", *overrides))

    return run


@pytest.fixture
def run_own(tiny, tmp_path, monkeypatch):
    """The same for a class of own_models.py."""
    monkeypatch.setattr("lowlight.training.fitting.curves", lambda _: b"")

    def run_own(model, *overrides, name="run"):
        shared = [word for word in tiny if not word.startswith("model.")]
        own = "model=custom", f"model._target_=own_models.{model}", f"run_dir={tmp_path / name}"
        return train(compose(*shared, *own, *overrides))

    return run_own
