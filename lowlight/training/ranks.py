"""This process's place among the processes of a run, and the few things that they say to each other."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from lightning.pytorch.plugins import CheckpointIO
from lightning.pytorch.plugins.environments import ClusterEnvironment, LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy
from lightning.pytorch.utilities import rank_zero_only
from torch import Tensor

from lowlight.config.schema import Trainer
from lowlight.errors import LowlightError
from lowlight.hardware.devices import choose_device, to_device, uses_cuda
from lowlight.training.clusters import gpu_of, launched_by

T = TypeVar("T")


@dataclass(frozen=True)
class Ranks:
    device: torch.device
    cluster: ClusterEnvironment | None = None  # None for a process that works alone

    @property
    def rank(self) -> int:
        return dist.get_rank() if self.cluster else 0

    @property
    def size(self) -> int:
        return dist.get_world_size() if self.cluster else 1

    @property
    def group(self) -> dist.ProcessGroup | None:
        return dist.group.WORLD if self.cluster else None

    def read_back(self, totals: Tensor, requests: list[int], *others: list[Tensor]) -> list[list[float]]:
        """In one host synchronisation: the totals and requests, summed over the ranks, and the other single numbers."""
        summed = torch.cat([totals, to_device(torch.tensor(requests, dtype=totals.dtype), self.device)])
        if self.cluster:
            dist.all_reduce(summed)
        numbers = [number.detach().to(totals.dtype).view(1) for own in others for number in own]
        values = iter(torch.cat([summed, *numbers]).tolist())
        return [list(islice(values, size)) for size in (len(totals), len(requests), *map(len, others))]

    def count(self, requests: list[int]) -> Sequence[float]:
        """Each request's sum over the ranks."""
        return self.read_back(torch.zeros(0, device=self.device), requests)[1] if self.cluster else requests

    def gather(self, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        values = [value] * self.size
        if self.cluster:
            dist.all_gather_object(values, value)
        return values

    def on_first(self, action: Callable[[], T]) -> T:
        """Rank 0 acts. All ranks get its result, or raise its error."""
        outcome: list[Any] = [None]
        if self.rank == 0:
            try:
                outcome = [action()]
            except LowlightError as error:
                outcome = [error]
        if self.cluster:
            dist.broadcast_object_list(outcome)
        if isinstance(outcome[0], LowlightError):
            raise outcome[0]
        return outcome[0]

    def lightning_arguments(self, checkpoint_io: CheckpointIO) -> dict[str, Any]:
        """The part of a Trainer's arguments that says where it runs."""
        common = {"accelerator": self.device.type}
        if self.cluster is None:
            strategy = SingleDeviceStrategy(self.device, checkpoint_io=checkpoint_io)
            return common | {"strategy": strategy, "devices": 1, "plugins": [LightningEnvironment()]}
        devices = [self.device] * (self.cluster.local_rank() + 1)
        ddp = _JoinedDDP(parallel_devices=devices, cluster_environment=self.cluster, checkpoint_io=checkpoint_io)
        return common | {"strategy": ddp}


class _JoinedDDP(DDPStrategy):
    """DDP among processes that already have their ranks and devices, however many of them each node runs."""

    def setup_distributed(self) -> None:
        """`join` has made the process group."""

    def configure_ddp(self) -> None:
        """No wrapper: the estimator takes several local gradients a step, and reduces their combination once."""


@contextmanager
def join(trainer: Trainer) -> Iterator[Ranks]:
    """Takes a device and, under a launcher, meets the other ranks: by NCCL on GPUs and by gloo on CPUs."""
    cluster, name = launched_by(), trainer.accelerator
    if cluster is not None and uses_cuda(name):
        if ":" in name:
            raise LowlightError(f"the device is {name}, but each rank needs its own. Choose by CUDA_VISIBLE_DEVICES")
        name = f"cuda:{gpu_of(cluster, torch.cuda.device_count())}"
    device = choose_device(name)
    if device.type == "cuda":
        torch.cuda.set_device(device := torch.device("cuda", device.index or 0))
    # Loggers are opened before Lightning would set this.
    rank_zero_only.rank = cluster.global_rank() if cluster else 0  # type: ignore[attr-defined]
    if cluster is None:
        yield Ranks(device)
        return
    os.environ.update(MASTER_ADDR=cluster.main_address, MASTER_PORT=str(cluster.main_port))
    dist.init_process_group(
        dist.get_default_backend_for_device(device),
        rank=cluster.global_rank(),
        world_size=cluster.world_size(),
        timeout=timedelta(seconds=trainer.timeout),
    )
    yield Ranks(device, cluster)
    dist.destroy_process_group()  # not after an error: it could wait for a rank that is gone
    gc.collect()  # cycles still hold the group, and its threads can abort the process if they run into Python's exit
