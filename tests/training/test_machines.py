"""What a run makes of its launcher and its GPU, from their traces alone."""

import io
import os
import subprocess
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from helpers import REPOSITORY

from lowlight.config.composing import compose
from lowlight.config.schema import Trainer
from lowlight.errors import LowlightError
from lowlight.training.clusters import gpu_of, launched_by
from lowlight.training.launch import launch


@pytest.mark.parametrize(
    ("variables", "terminal", "is_rank"),
    [
        ({}, False, True),
        ({"SLURM_PTY_PORT": "1"}, True, False),  # typed into srun --pty bash
        ({"SLURM_PTY_PORT": "1"}, False, False),  # the same under setsid
        ({"SLURM_PTY_PORT": "1", "SLURM_STEP_ID": "3"}, True, False),  # that shell inside salloc
        ({"SLURM_PTY_PORT": "1", "SLURM_STEP_ID": "1"}, False, True),  # an srun from that shell
        ({"SLURM_PTY_PORT": "1", "SLURM_TASK_PID": str(os.getpid())}, True, True),  # srun --pty lowlight
    ],
)
def test_only_sruns_tasks_are_ranks(monkeypatch, variables, terminal, is_rank):
    def open_terminal(*_):
        if not terminal:
            raise OSError
        return io.BytesIO()

    job = {"SLURM_NTASKS": "8", "SLURM_STEP_NUM_TASKS": "2", "SLURM_STEP_NODELIST": "node[3-4]", "SLURM_STEP_ID": "0"}
    monkeypatch.setattr(os, "environ", job | variables)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", open_terminal)
        cluster = launched_by()
    assert (cluster and (cluster.world_size(), cluster.main_address)) == ((2, "node3") if is_rank else None)


@pytest.mark.parametrize(
    ("variables", "visible", "gpu"),
    [
        ({"SLURM_GPUS_ON_NODE": "4"}, 4, 3),
        ({"SLURM_GPUS_ON_NODE": "4"}, 1, 0),  # a wrapper has hidden the other tasks' GPUs
        ({"SLURM_GPUS_ON_NODE": "1", "SLURM_GPUS_PER_TASK": "1"}, 1, 0),
        ({"SLURM_GPUS_ON_NODE": "2"}, 2, None),
        ({"SLURM_GPUS_ON_NODE": "2", "SLURM_LOCALID": "0"}, 2, None),  # or it would wait for those that refuse
        ({"SLURM_GPUS_ON_NODE": "2", "SLURM_LOCALID": "1", "SLURM_NODEID": "2"}, 2, 1),
        ({"WORLD_SIZE": "4", "LOCAL_WORLD_SIZE": "4", "LOCAL_RANK": "1"}, 2, None),  # torchrun
    ],
)
def test_no_two_ranks_share_a_gpu(monkeypatch, variables, visible, gpu):
    job = {"SLURM_STEP_NUM_TASKS": "10", "SLURM_STEP_TASKS_PER_NODE": "4(x2),2", "SLURM_LOCALID": "3"}
    monkeypatch.setattr(os, "environ", job | variables)
    if gpu is None:
        with pytest.raises(LowlightError, match="4 processes were started on a node with 2 GPUs"):
            gpu_of(launched_by(), visible)
    else:
        assert gpu_of(launched_by(), visible) == gpu


@pytest.mark.parametrize(
    ("variables", "job", "tasks"),
    [
        ({}, "36", "--cpus-per-task=1"),
        ({"SLURM_ARRAY_JOB_ID": "36", "SLURM_ARRAY_TASK_ID": "3"}, "36_3", "--cpus-per-task=1"),
        (
            {"SLURM_GPUS_ON_NODE": "2", "SLURM_JOB_NUM_NODES": "3", "SLURM_CPUS_PER_GPU": "4"},
            "36",
            "--ntasks=6 --ntasks-per-node=2 --cpus-per-task=4",
        ),
    ],
)
def test_the_batch_script_starts_a_task_for_each_gpu_and_requeues_only_itself(tmp_path, variables, job, tasks):
    stubs = {
        "srun": 'echo srun "$@"; kill -USR1 $PPID; until [ -e told ]; do sleep 0.02; done; exit 138',
        "scancel": 'echo scancel "$@"; touch told',
        "scontrol": 'echo scontrol "$@"',
    }
    for name, text in stubs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\nsleep 0.05\n{text}\n")
        (tmp_path / name).chmod(0o755)
    variables = variables | {"SLURM_JOB_ID": "36", "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    command = ["bash", REPOSITORY / "scripts/train.sbatch", "seed=1"]
    done = subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.stdout.splitlines() == [
        f"srun {tasks} --kill-on-bad-exit=1 lowlight train seed=1",
        f"scancel --signal=USR1 {job}",
        f"scontrol requeue {job}",
    ]


def test_the_default_experiment_follows_the_device_that_the_run_uses(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "init", lambda: None)
    choices = [], ["trainer=ddp"], ["trainer=ddp_cpu"], ["trainer.accelerator=cpu"], ["experiment=cpu"]
    assert [compose(*words).values["name"] for words in choices] == ["gpu", "gpu", "cpu", "cpu", "cpu"]
    assert compose(name="reproduce").values["budget"]["name"] == "paper"


@pytest.mark.parametrize("trace", ["counted", "warned"])
def test_a_gpu_that_does_not_work_is_an_error(monkeypatch, trace):
    def unavailable():
        if trace == "warned":
            warnings.warn("CUDA initialization: The NVIDIA driver on your system is too old", stacklevel=1)
        return False

    def fail():
        raise RuntimeError("The NVIDIA driver on your system is too old")

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", unavailable)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: int(trace == "counted"))
    monkeypatch.setattr(torch.cuda, "init", fail)
    with pytest.raises(LowlightError, match=r"(?s)too old.*pip install.*--device cpu"):
        compose()
    assert compose("trainer.accelerator=cpu").values["name"] == "cpu"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert compose().values["name"] == "cpu"


def test_several_processes_are_refused_on_windows(monkeypatch):
    monkeypatch.setattr("lowlight.training.launch.sys", SimpleNamespace(platform="win32"))
    with pytest.raises(LowlightError, match="on Windows a run has one process"):
        launch(Path, Trainer(accelerator="cpu", devices=2))
