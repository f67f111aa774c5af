"""Whether a launcher started this process as one of several ranks, and where those meet."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from lightning.pytorch.plugins.environments import ClusterEnvironment, SLURMEnvironment

from lowlight.errors import LowlightError


@dataclass
class Cluster(ClusterEnvironment):
    """Processes that are running already. Unlike Lightning's own, it lets each node have any number of them."""

    address: str
    port: int
    size: int
    rank: int
    rank_on_node: int
    node: int
    ranks_on_node: int

    @property
    def creates_processes_externally(self) -> bool:
        return True

    @property
    def main_address(self) -> str:
        return self.address

    @property
    def main_port(self) -> int:
        return self.port

    @staticmethod
    def detect() -> bool:
        return launched_by() is not None

    def world_size(self) -> int:
        return self.size

    def global_rank(self) -> int:
        return self.rank

    def local_rank(self) -> int:
        return self.rank_on_node

    def node_rank(self) -> int:
        return self.node

    def set_world_size(self, size: int) -> None:
        """The launcher has decided it."""

    def set_global_rank(self, rank: int) -> None:
        """The launcher has decided it."""


def launched_by() -> Cluster | None:
    """torchrun's description of the job, or that of one srun, which may have fewer tasks and nodes than its job."""
    address = os.environ.get("MASTER_ADDR")
    if "LOCAL_RANK" in os.environ and "WORLD_SIZE" in os.environ:
        place = _numbers("WORLD_SIZE", "RANK", "LOCAL_RANK", "GROUP_RANK", "LOCAL_WORLD_SIZE")
        return Cluster(address or "127.0.0.1", int(os.environ.get("MASTER_PORT", 12910)), *place)
    if int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1 and not _typed_into_sruns_shell():
        nodes = os.environ.get("SLURM_STEP_NODELIST") or os.environ.get("SLURM_NODELIST", "127.0.0.1")
        job, step = _numbers("SLURM_JOB_ID", "SLURM_STEP_ID")
        port = int(os.environ.get("MASTER_PORT", 15000 + (job + 997 * step) % 10000))
        place = _numbers("SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID")
        place.append(_tasks_on_node(place[-1]))
        return Cluster(address or SLURMEnvironment.resolve_root_node_address(nodes), port, *place)
    return None


def _tasks_on_node(node: int) -> int:
    """SLURM lists them as "4(x2),3": four on each of two nodes, and three on the next."""
    groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_STEP_TASKS_PER_NODE", ""))
    counts = [int(tasks) for tasks, nodes in groups for _ in range(int(nodes or 1))]
    return counts[node] if node < len(counts) else 0


def gpu_of(cluster: Cluster, visible: int) -> int:
    """Which of the `visible` GPUs this rank takes. SLURM may show each task all the node's GPUs, or only its own."""
    on_node = max(visible, *_numbers("SLURM_GPUS_ON_NODE"))
    ranks = max(cluster.ranks_on_node, cluster.rank_on_node + 1)
    if ranks > on_node and "SLURM_GPUS_PER_TASK" not in os.environ:
        raise LowlightError(
            f"{ranks} processes were started on a node with {on_node} GPUs, and ranks cannot share one. "
            f"Start {on_node} on each node, or add --device cpu"
        )
    return cluster.rank_on_node % visible


def _numbers(*variables: str) -> list[int]:
    return [int(os.environ.get(name, 0)) for name in variables]


def _typed_into_sruns_shell() -> bool:
    """The shell of `srun --pty bash` has a task's variables, but the other tasks run nothing.

    The tasks of an srun that is typed into that shell inherit its variables. They are a later step, with no terminal.
    """
    if "SLURM_PTY_PORT" not in os.environ or os.environ.get("SLURM_TASK_PID") == str(os.getpid()):
        return False
    try:
        Path("/dev/tty").open("rb").close()
    except OSError:
        return os.environ.get("SLURM_STEP_ID", "0") == "0"
    return True
