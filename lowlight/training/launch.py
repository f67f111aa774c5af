"""Starting one process for each device of this machine.

Lightning's own launcher runs the whole command line again in each child, a sweep included. This one hands each child
one run's settings, and the variables that torchrun would set.
"""

import logging
import os
import socket
import sys
from collections.abc import Callable
from multiprocessing.queues import SimpleQueue
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
import torch.multiprocessing as mp
from torch.multiprocessing.spawn import ProcessException

from lowlight.config.schema import Trainer
from lowlight.errors import LowlightError, Stopped
from lowlight.hardware.devices import uses_cuda
from lowlight.training.clusters import launched_by
from lowlight.training.signals import forward_stop_signals

Job = Callable[[], Path]


def launch(job: Job, trainer: Trainer) -> Path:
    """Runs `job` on each device: in this process if there is one device, or if a launcher has started the others."""
    if launched_by() is not None:
        return job()
    if trainer.num_nodes > 1:
        raise LowlightError("trainer.num_nodes is above 1, but neither torchrun nor srun started this process")
    available = torch.cuda.device_count() if uses_cuda(trainer.accelerator) else 1
    count = available if trainer.devices in ("auto", -1) else trainer.devices
    if uses_cuda(trainer.accelerator) and count > available:
        raise LowlightError(f"trainer.devices is {count}, but torch finds {available} CUDA devices")
    if count > 1 and sys.platform == "win32":
        raise LowlightError(
            f"trainer.devices is {count}, but on Windows a run has one process. Use trainer=single, or WSL"
        )
    return job() if count == 1 else _spawn(job, count)


def _spawn(job: Job, count: int) -> Path:
    listener = socket.create_server(("127.0.0.1", 0))  # the store's own socket would be open to the whole network
    port = listener.getsockname()[1]
    store = dist.TCPStore("127.0.0.1", port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach())
    outcomes = mp.get_context("spawn").SimpleQueue()
    children = mp.spawn(_child, (job, count, store.port, outcomes, logging.root.manager.disable), count, join=False)
    with forward_stop_signals(lambda: children.processes) as signals:
        try:
            while not children.join(grace_period=2):
                pass
        except ProcessException as error:
            if outcomes.empty() and not signals:
                cause = str(error).strip()
                raise LowlightError(f"a rank died; the same command goes on from whatever was saved. {cause}") from None
    outcome = Stopped(signals[0]) if outcomes.empty() else outcomes.get()
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


def _child(rank: int, job: Job, count: int, port: int, outcomes: "SimpleQueue[Any]", muted: int) -> None:
    logging.disable(muted)  # as in the parent
    place = {"RANK": rank, "LOCAL_RANK": rank, "GROUP_RANK": 0, "MASTER_PORT": port}
    place |= {"WORLD_SIZE": count, "LOCAL_WORLD_SIZE": count}
    os.environ.update({name: str(value) for name, value in place.items()})
    os.environ.update(MASTER_ADDR="127.0.0.1", TORCHELASTIC_USE_AGENT_STORE="True")
    for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        os.environ.setdefault(name, socket.if_indextoname(1))  # loopback
    torch.set_num_threads(max(1, torch.get_num_threads() // count))
    try:
        outcome = job()
    except (LowlightError, Stopped) as error:
        outcomes.put(error)
        sys.exit(1)
    if rank == 0:
        outcomes.put(outcome)
