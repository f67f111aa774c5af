"""Whether a launcher started this process as one of several ranks, and where those meet."""

import os
from pathlib import Path

from lightning.pytorch.plugins.environments import ClusterEnvironment, SLURMEnvironment, TorchElasticEnvironment


def launched_by() -> ClusterEnvironment | None:
    """torchrun's or srun's description of the job."""
    if "LOCAL_RANK" in os.environ and "WORLD_SIZE" in os.environ:
        return TorchElasticEnvironment()
    if int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1 and not _typed_into_sruns_shell():
        return _Step(auto_requeue=False)  # its signal handler would save in the middle of a step
    return None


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


class _Step(SLURMEnvironment):
    """The tasks of one srun, however they are spread. It may have fewer tasks and nodes than its job."""

    @property
    def main_address(self) -> str:
        nodes = os.environ.get("SLURM_STEP_NODELIST")
        return os.environ.get("MASTER_ADDR") or (
            self.resolve_root_node_address(nodes) if nodes else super().main_address
        )

    @property
    def main_port(self) -> int:
        job, step = (int(os.environ.get(name, 0)) for name in ("SLURM_JOB_ID", "SLURM_STEP_ID"))
        return int(os.environ.get("MASTER_PORT", 15000 + (job + 997 * step) % 10000))

    def world_size(self) -> int:
        return int(os.environ["SLURM_STEP_NUM_TASKS"])

    def validate_settings(self, num_devices: int, num_nodes: int) -> None:
        """Ranks need not be spread evenly."""

    @staticmethod
    def _validate_srun_variables() -> None:
        """Nor need SLURM_NTASKS_PER_NODE be set."""
