"""`lowlight doctor`: short runs on this machine's devices, each compared with float32 on its CPU."""

import logging
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import skimage.data
import torch
from safetensors.torch import load_file
from torch import Tensor

from lowlight import __version__
from lowlight.errors import LowlightError, first_line
from lowlight.evaluation.scoring import Scorer
from lowlight.hardware.devices import choose_device, device_name
from lowlight.hardware.precision import has_bfloat16_units
from lowlight.inference import Enhancer
from lowlight.models.weights import find_weights
from lowlight.training.api import TrainedRun, train

_OPTIMIZERS = ("stnadam_sgd", "stnadam_saga", "stnadam_sarah")
_LIBRARIES = ("torch", "torchvision", "lightning", "hydra-core", "numpy", "pillow")
_START = "retinex_net"  # the shipped weights, from which every run here starts
_SHORT_RUN = (
    f"experiment=smoke weights={_START} data.source.max_side=96 data.source.exposures=1 data.batch_size=4 "
    "optimizer.lr=0.01 stages.finetune.validations=0 logging.checkpoint_seconds=60 metrics=[psnr] logger=none "
    "trainer.enable_progress_bar=false"
)
# Rounding turns a change of the weights by a few degrees, and a wrong gradient by tens.
_LEAST_COSINE = 0.9
_LEAST_PSNR = 40  # an error of 2.5 gray levels


def doctor(device: str = "auto") -> None:
    """Prints a report that holds no path or host name, and raises if any check fails."""
    print(f"lowlight {__version__}, Python {platform.python_version()}, {platform.platform()}")
    print(", ".join(f"{name} {version(name)}" for name in _LIBRARIES), f"(built for CUDA {torch.version.cuda})")
    print(_describe(torch.device("cpu")), flush=True)
    chosen = choose_device(device)
    if chosen.type == "cuda" and chosen.index is None:
        devices = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    else:
        devices = [chosen]
    for each in devices:
        if each.type != "cpu":
            print(_describe(each), flush=True)
    logging.disable(logging.WARNING)
    try:
        with tempfile.TemporaryDirectory() as folder:
            passed = [_report(title, check) for title, check in _checks(_Runs(Path(folder)), devices)]
    finally:
        logging.disable(logging.NOTSET)
    if not all(passed):
        raise LowlightError(f"{passed.count(False)} of {len(passed)} checks failed")
    print(f"All {len(passed)} checks passed.")


def _describe(device: torch.device) -> str:
    line = f"{device}: {device_name(device)}"
    if device.type == "cuda":
        own = torch.cuda.get_device_properties(device)
        line += f", {own.total_memory / 2**30:.0f} GiB, compute capability {own.major}.{own.minor}"
    elif device.type == "cpu":
        line += f" (threads: {torch.get_num_threads()})"
    return f"{line}, {'with' if has_bfloat16_units(device) else 'without'} bfloat16 units"


@dataclass(frozen=True)
class _Runs:
    folder: Path

    def train(self, name: str, device: object, *overrides: str) -> TrainedRun:
        """A run that has finished under this name is not made again."""
        place = f"run_dir={self.folder / name}", f"trainer.accelerator={device}"
        return train(*_SHORT_RUN.split(), *place, *overrides, quiet=True)

    def reference(self, optimizer: str) -> TrainedRun:
        return self.train(f"{optimizer}-reference", "cpu", f"optimizer={optimizer}", "steps=4", "precision=float32")


def _checks(runs: _Runs, devices: list[torch.device]) -> Iterator[tuple[str, Callable[[], str]]]:
    first = devices[0] if devices[0].type == "cuda" else torch.device("cpu")  # Apple's GPU only enhances
    for optimizer in _OPTIMIZERS:
        yield f"{optimizer} on {first}", partial(_estimator, runs, first, optimizer)
    yield f"resuming on {first}", partial(_resuming, runs, first)
    if sys.platform != "win32":
        kind = "cuda" if devices[1:] else "cpu"
        yield f"two ranks on {kind}", partial(_two_ranks, runs, kind)
    for device in devices:
        yield f"enhancing on {device}", partial(_enhancing, device)
    yield f"speed on {first}", partial(_speed, runs, first)


def _report(title: str, check: Callable[[], str]) -> bool:
    try:
        passed, found = True, check()
    except Exception as error:  # whatever breaks belongs in the report
        passed, found = False, first_line(error)
    print(f"{'ok' if passed else 'FAILED':8}{title}: {found}", flush=True)
    return passed


def _estimator(runs: _Runs, device: torch.device, optimizer: str) -> str:
    run = runs.train(optimizer, device, f"optimizer={optimizer}", "steps=4")
    return _compare_moves(run, runs.reference(optimizer))


def _two_ranks(runs: _Runs, kind: str) -> str:
    run = runs.train("ranks", kind, "optimizer=stnadam_sarah", "steps=4", "precision=float32", "trainer.devices=2")
    return _compare_moves(run, runs.reference("stnadam_sarah"))


def _compare_moves(run: TrainedRun, reference: TrainedRun) -> str:
    start = _weights(find_weights(_START))
    moves = [_weights(each.run_dir / "model.safetensors") - start for each in (run, reference)]
    cosine = torch.cosine_similarity(moves[0], moves[1], dim=0).item()
    precision = run.metrics["environment"]["precision"]
    found = f"the change of the weights, in {precision}, has a cosine of {cosine:.4f} with the CPU's in float32"
    if not cosine >= _LEAST_COSINE:
        raise LowlightError(f"{found}, below {_LEAST_COSINE}")
    return found


def _resuming(runs: _Runs, device: torch.device) -> str:
    shared = "optimizer=stnadam_sarah", "schedule=constant", "deterministic=true"
    runs.train("resumed", device, *shared, "steps=2")
    both = [runs.train(name, device, *shared, "steps=4") for name in ("resumed", "unbroken")]
    if not torch.equal(*(_weights(run.run_dir / "model.safetensors") for run in both)):
        raise LowlightError("the resumed run's weights differ from the unbroken run's")
    return f"bitwise identical to an unbroken run, in {both[0].metrics['environment']['precision']}"


def _enhancing(device: torch.device) -> str:
    dark = np.ascontiguousarray(skimage.data.coffee() // 6)
    found, wanted = Enhancer(device=str(device))(dark), Enhancer(device="cpu", precision="float32")(dark)
    psnr = Scorer(names=["psnr"])(found, wanted)["psnr"]
    if psnr < _LEAST_PSNR:
        raise LowlightError(f"{psnr:.0f} dB from the CPU's float32 result, below {_LEAST_PSNR}")
    return f"{psnr:.0f} dB from the CPU's float32 result"


def _speed(runs: _Runs, device: torch.device) -> str:
    """The run is extended, so that its first steps, which set up, are not timed."""
    shared = "optimizer=stnadam_sarah", "schedule=constant", "data.batch_size=8", "data.source.exposures=2"
    first, last = (runs.train("speed", device, *shared, f"steps={steps}").metrics for steps in (2, 12))
    seconds, gradients = (
        last["stages"]["finetune"][key] - first["stages"]["finetune"][key] for key in ("seconds", "gradients")
    )
    precision = last["environment"]["precision"]
    return f"{1e3 * seconds / gradients:.0f} ms for a gradient of Retinex-Net on 8 crops of 32 pixels, in {precision}"


def _weights(path: Path) -> Tensor:
    return torch.cat([tensor.flatten() for _, tensor in sorted(load_file(path).items())])
