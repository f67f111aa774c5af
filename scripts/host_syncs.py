"""Counts how often a training step would make the host wait for a GPU. Tensors without data stand in for the GPU's."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import lightning
import torch
import torch.distributed as dist
from torch.overrides import TorchFunctionMode
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from lowlight.config.command import resolve
from lowlight.config.composing import compose
from lowlight.data.module import PairsModule
from lowlight.data.splits import Splits
from lowlight.data.store import StoredPair
from lowlight.evaluation.scoring import Scorer
from lowlight.training.clusters import Cluster
from lowlight.training.history import History
from lowlight.training.module import Enhancement
from lowlight.training.ranks import Ranks
from lowlight.training.stage import Stage
from lowlight.training.start import initial_network
from lowlight.training.step import take_step
from lowlight.training.trainer import make_trainer

CPU, FAKE = torch.device("cpu"), torch.device("meta")
# On CUDA these read a size or an error code back.
WAITING = {"nonzero", "masked_select", "_unique2", "_linalg_eigh", "_linalg_svd", "_linalg_check_errors"}


class Tally(TorchDispatchMode):
    """Counts operations on the device, and by name those that wait. Whatever is read from the device is 1/2."""

    def __init__(self) -> None:
        super().__init__()
        self.operations = 0
        self.waits: Counter[str] = Counter()

    def __torch_dispatch__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = function.overloadpacket.__name__, kwargs or {}
        tensors = [item for item in tree_leaves((args, kwargs)) if isinstance(item, torch.Tensor)]
        there, target = any(tensor.is_meta for tensor in tensors), kwargs.get("device")
        self.operations += there and not function.is_view
        if there and (name == "_local_scalar_dense" or target == torch.device("cpu")):
            self.waits["reading"] += 1
            return 0.5 if target is None else torch.full(args[0].shape, 0.5)
        sends = (there or target == FAKE) and any(not t.is_meta and (t.dim() or "copy" in name) for t in tensors)
        masks = there and name.startswith("index") and any(tensor.dtype == torch.bool for tensor in tensors)
        if (sends and not kwargs.get("non_blocking")) or masks or (there and name in WAITING):
            self.waits[name] += 1
        return function(*args, **kwargs)


class _Literals(TorchFunctionMode):
    """Making a tensor from Python's numbers is a copy that waits, and the dispatcher does not show it."""

    def __init__(self, tally: Tally) -> None:
        super().__init__()
        self._tally = tally

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **kwargs or {})
        makes = function in (torch.tensor, torch.as_tensor, torch.Tensor.new_tensor)
        indexes = function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__) and args[0].is_meta
        lists = indexes and any(
            isinstance(part, list) for part in (args[1] if isinstance(args[1], tuple) else args[1:2])
        )
        if lists or (makes and result.is_meta and not isinstance(args[-1], torch.Tensor)):
            self._tally.waits[function.__name__] += 1
        return result


@contextmanager
def counting() -> Iterator[Tally]:
    with Tally() as tally, _Literals(tally):
        yield tally


def tiny_stage(pairs: Sequence[StoredPair], *overrides: str) -> Stage:
    """SARAH between restarts, on CPU tensors so small that launching the operations takes most of the time."""
    sarah = "optimizer=stnadam_sarah optimizer.lr=1e-6 optimizer.estimator={p:1e-9,max_period:null,max_ratio:1e9}"
    tiny = "data.batch_size=1 data.crop=32 model.channels=2 loss.groups.grid=1 precision=float32"
    settings = resolve(compose(*sarah.split(), *tiny.split(), "trainer.accelerator=cpu", *overrides)).settings
    return Stage("finetune", settings, initial_network(settings, CPU), pairs, Ranks(CPU))


class _Reads(TorchFunctionMode, lightning.Callback):
    """Counts the numbers that are read from tensors between the end of one step and the start of the next."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: list[int] = []
        self._between = ExitStack()

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.counts[-1] += function in (torch.Tensor.item, torch.Tensor.tolist, torch.Tensor.__bool__)
        return function(*args, **kwargs or {})

    def on_train_batch_end(self, *_: Any) -> None:
        self.counts.append(0)
        self._between.enter_context(self)

    def on_train_batch_start(self, *_: Any) -> None:
        self._between.close()

    def on_train_epoch_end(self, *_: Any) -> None:
        self._between.close()


def count_lightnings_waits(pairs: Sequence[StoredPair], ranks: int) -> int:
    """Between two steps of rank 0 that log nothing. A process group that sends nothing stands in for the others."""
    overrides = "experiment=paper", "stages.finetune.validations=0", "steps=4", "logger=none"
    stage, reads = tiny_stage(pairs, *overrides), _Reads()
    settings = resolve(compose(*overrides, "trainer.enable_progress_bar=false", "trainer.accelerator=cpu")).settings
    with ExitStack() as held, warnings.catch_warnings(action="ignore"):
        if ranks > 1:
            dist.init_process_group("fake", rank=0, world_size=ranks, store=FakeStore())
            held.callback(dist.destroy_process_group)
            stage.ranks = Ranks(CPU, Cluster("127.0.0.1", 0, ranks, 0, 0, 0, ranks))
        module = Enhancement([stage], History([]), Scorer(), every_steps=100, watched=False)
        data = PairsModule(Splits([], list(pairs), []), "test", 0, ranks)
        make_trainer(settings, module, Path(), [reads], {}).fit(module, datamodule=data)
    return reads.counts[2]


@contextmanager
def stage_on_a_gpu(pairs: Sequence[StoredPair], *overrides: str, free_bytes: int = 2**40) -> Iterator[Stage]:
    """A run's last stage, on the tensors without data."""
    settings = resolve(compose(*overrides, "precision=float32")).settings
    network = initial_network(settings, FAKE)
    with (  # what torch offers for a GPU, and not for its stand-in
        patch("torch.autocast", lambda *_, **__: nullcontext()),
        patch("torch.cuda.mem_get_info", lambda _: (free_bytes, free_bytes)),
        patch("lowlight.optim.estimators.base.random_state", lambda _: list),
        patch("lowlight.optim.estimators.sarah._Recursive.settle", lambda self, _: self.memory.pop("too_long", None)),
    ):
        yield Stage("finetune", settings, network, pairs, Ranks(FAKE))


def count_a_step(pairs: Sequence[StoredPair], *overrides: str, free_bytes: int = 2**40) -> Tally:
    """For the third step, which for SARAH must lie between restarts."""
    with stage_on_a_gpu(pairs, *overrides, free_bytes=free_bytes) as stage:
        for _ in range(3):
            with counting() as tally:
                take_step(stage, stage.optimizer.step)
    return tally
