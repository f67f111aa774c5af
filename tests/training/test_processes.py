"""Real processes: ranks, launchers, sweeps and kills. `LOWLIGHT_THOROUGH=1` runs the long forms."""

import json
import os
import random
import resource
import signal
import socket
import time
from pathlib import Path

import pytest
import torch
from helpers import REPOSITORY, THOROUGH, finish, start, wait_for_checkpoints, weights
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from lowlight.optim import Estimator

pytestmark = pytest.mark.slow
thorough_only = pytest.mark.skipif(not THOROUGH, reason="slow; LOWLIGHT_THOROUGH=1 runs it")
LONG = ["stages.finetune.gradients=150"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def assert_same_run(folder, reference):
    """To rounding, which training amplifies: against the distance that fine-tuning moved the weights."""
    moved = weights(reference) - weights(reference, "stages/enhance.safetensors")
    difference = (weights(folder) - weights(reference)).norm() / moved.norm()
    print(f"{folder.name}: relative difference {difference:.1e}")
    assert difference < 1e-2
    ours, theirs = (json.loads((path / "metrics.json").read_text()) for path in (folder, reference))
    assert list(ours["per_image"]) == list(theirs["per_image"])
    assert ours["psnr"] == pytest.approx(theirs["psnr"], abs=0.01)
    assert ours["stages"]["finetune"]["gradients"] == theirs["stages"]["finetune"]["gradients"]
    logged = [event.step for event in EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("test/psnr")]
    assert len(logged) == 1  # by rank 0 alone
    return ours["environment"]["ranks"]


@pytest.mark.parametrize("ranks", [2, 3] if THOROUGH else [3])
def test_a_sweep_on_several_ranks_agrees_with_one(run, tiny, tmp_path, ranks):
    names = [*["stnadam_sgd"] * THOROUGH, "stnadam_saga", "stnadam_sarah"]
    sweep = "-m", f"optimizer={','.join(names)}", "run_dir=swept/${optimizer.name}"
    finish(start(*sweep, *tiny, "trainer=ddp_cpu", f"trainer.devices={ranks}", cwd=tmp_path))
    assert sorted(path.name for path in (tmp_path / "swept").iterdir()) == sorted(names)
    for name in names:
        assert assert_same_run(tmp_path / "swept" / name, run(f"optimizer={name}", name=name)) == ranks


def test_in_bfloat16_two_ranks_are_one_process_that_halves_its_batches(run, tiny, tmp_path, monkeypatch):
    """Each part of a batch has its gradient rounded to 8 bits, so only the same split gives the same run."""
    whole = Estimator._local_gradient

    def in_halves(self, loss, indices):
        seen, parts = self.samples_seen, [part for part in (indices[::2], indices[1::2]) if part]
        total = sum(whole(self, loss, part) * (len(part) / len(indices)) for part in parts)
        self.samples_seen = seen + len(indices)
        return total

    overrides = "precision=bfloat16", "optimizer=stnadam_sgd"
    finish(start(*tiny, *overrides, "trainer=ddp_cpu", f"run_dir={tmp_path / 'two'}"))
    monkeypatch.setattr(Estimator, "_local_gradient", in_halves)
    assert torch.equal(weights(tmp_path / "two"), weights(run(*overrides)))


def test_srun_with_a_count_of_tasks_alone_trains_a_model_with_batchnorm(tiny, tmp_path):
    """`srun -n 2` sets no SLURM_NTASKS_PER_NODE. Ranks must agree on the statistics, which rank 0 alone saves."""
    shared = {"SLURM_NTASKS": "2", "SLURM_STEP_NUM_TASKS": "2", "SLURM_JOB_ID": "7", "SLURM_NODEID": "0"}
    shared |= {"SLURM_STEP_NODELIST": "127.0.0.1", "MASTER_PORT": str(free_port()), "GLOO_SOCKET_IFNAME": "lo"}
    own = (
        "model=custom",
        "model._target_=own_models.Noisy",
        "optimizer=stnadam_matrix",
        "optimizer/estimator=sarah",
        "score_on=validation",
    )
    arguments = *(word for word in tiny if not word.startswith("model.")), *own, f"run_dir={tmp_path}"
    places = [os.environ | shared | {"SLURM_PROCID": rank, "SLURM_LOCALID": rank} for rank in "01"]
    for task in [start(*arguments, env=place, cwd=REPOSITORY / "tests") for place in places]:
        finish(task)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["environment"]["ranks"] == 2
    steps = load_file(tmp_path / "model.safetensors")["norm.num_batches_tracked"]
    assert steps == metrics["stages"]["finetune"]["steps"]


@thorough_only
def test_two_nodes_by_torchrun(run, tiny, tmp_path):
    torchrun = ["-m", "torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    arguments = *tiny, "trainer=ddp", f"run_dir={tmp_path / 'nodes'}"
    nodes = [start(*arguments, launcher=[*torchrun, f"--node-rank={node}"]) for node in range(2)]
    assert ["psnr" in finish(node) for node in nodes] == [True, False]
    assert assert_same_run(tmp_path / "nodes", run()) == 2


@thorough_only
def test_a_sweep_through_submitit(run, tiny, tmp_path):
    finish(start("-m", *tiny, "hydra/launcher=submitit_local", "seed=1", "run_dir=seed${seed}", cwd=tmp_path))
    assert torch.equal(weights(tmp_path / "seed1"), weights(run("seed=1")))


def test_kills_at_random_moments_leave_the_same_bits(run, tiny, tmp_path):
    overrides = ["stages.decompose.gradients=30", "stages.enhance.gradients=30"] * THOROUGH
    overrides += [f"stages.finetune.gradients={500 if THOROUGH else 100}"]
    rng, folder = random.Random(0), tmp_path / "killed"
    for _ in range(20 if THOROUGH else 2):
        process = start(*tiny, *overrides, f"run_dir={folder}")
        wait_for_checkpoints(process, folder, rng.randint(1, 12))
        time.sleep(rng.uniform(0, 0.1))
        process.kill()
        finish(process, -signal.SIGKILL)
        assert torch.load(folder / "last.ckpt", weights_only=True)["format_version"] == 2
    assert torch.equal(weights(run(*overrides, name="killed")), weights(run(*overrides)))
    assert not list(folder.rglob("*.partial"))


@pytest.mark.skipif(not THOROUGH, reason="a long form")
def test_two_ranks_resume_to_the_same_bits(tiny, tmp_path):
    arguments = *tiny, "optimizer=stnadam_saga", "stages.finetune.gradients=40", "trainer=ddp_cpu"
    process = start(*arguments, f"run_dir={tmp_path / 'killed'}")
    wait_for_checkpoints(process, tmp_path / "killed", 15)
    os.killpg(process.pid, signal.SIGKILL)
    finish(process, -signal.SIGKILL)
    for name in ("killed", "unbroken"):
        finish(start(*arguments, f"run_dir={tmp_path / name}"))
    assert torch.equal(weights(tmp_path / "killed"), weights(tmp_path / "unbroken"))


def test_a_signal_to_the_launcher_saves_and_one_rank_resumes(run, tiny, tmp_path):
    overrides = "optimizer=stnadam_saga", "optimizer.lr=0.003", "stages.finetune.gradients=30"
    process = start(*tiny, *overrides, "trainer=ddp_cpu", f"run_dir={tmp_path / 'moved'}")
    wait_for_checkpoints(process, tmp_path / "moved", 12)
    process.send_signal(signal.SIGUSR1)
    assert "The same command resumes" in finish(process, 128 + signal.SIGUSR1)
    assert assert_same_run(run(*overrides, name="moved"), run(*overrides)) == 1


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="finds the ranks through /proc")
def test_a_killed_rank_ends_the_job(run, tiny, tmp_path):
    process = start(*tiny, *LONG, "trainer=ddp_cpu", f"run_dir={tmp_path / 'run'}")
    wait_for_checkpoints(process, tmp_path / "run", 10)
    family = [int(path.name) for path in Path("/proc").glob("[0-9]*") if _session(path) == process.pid]
    os.kill(max(family), signal.SIGKILL)
    assert "a rank died" in finish(process, 1)
    assert (run(*LONG) / "model.safetensors").exists()


def _session(proc):
    try:
        return os.getsid(int(proc.name))
    except ProcessLookupError:
        return None


def test_a_write_that_fails_ends_all_ranks(run, tiny, tmp_path):
    def limit_file_size():  # SAGA's table takes the checkpoint past it
        resource.setrlimit(resource.RLIMIT_FSIZE, (250_000, 250_000))

    arguments = *tiny, "optimizer=stnadam_saga", "trainer=ddp_cpu", f"run_dir={tmp_path / 'run'}"
    output = finish(start(*arguments, preexec_fn=limit_file_size), 1)
    assert "last.ckpt: File too large" in output
    assert "Traceback" not in output
    assert_same_run(run("optimizer=stnadam_saga"), run("optimizer=stnadam_saga", name="unbroken"))


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_two_gpus_agree_with_one(run, tiny, tmp_path):
    overrides = "trainer.accelerator=cuda", "precision=float32"
    finish(start(*tiny, *overrides, "trainer.devices=2", f"run_dir={tmp_path / 'two'}"))
    torch.testing.assert_close(weights(tmp_path / "two"), weights(run(*overrides)), rtol=0, atol=5e-3)
