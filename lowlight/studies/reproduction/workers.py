"""Running cells: one after another, in several processes over a machine's GPUs, or as SLURM jobs."""

import multiprocessing
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path
from queue import SimpleQueue

import torch

from lowlight.config.building import blame
from lowlight.config.keys import Values
from lowlight.errors import LowlightError, Stopped, first_line
from lowlight.messages import log, show_messages
from lowlight.training.signals import forward_stop_signals

Task = Callable[[], object]


def run_tasks(tasks: Mapping[str, Task], settings: Values) -> list[str]:
    """Returns the names of those that failed. One failure does not hold up the rest."""
    attempts = [partial(_attempt, f"[{i + 1}/{len(tasks)}] {name}", tasks[name]) for i, name in enumerate(tasks)]
    if settings["slurm"] and tasks:
        worked = _on_slurm(attempts, settings["slurm"], Path(settings["run_dir"], "slurm"))
    elif settings["jobs"] > 1:
        if ":" in settings["device"]:
            raise LowlightError(
                f"device is {settings['device']}, but jobs share out the GPUs. Use CUDA_VISIBLE_DEVICES"
            )
        worked = _in_processes(attempts, settings["jobs"])
    else:
        worked = [attempt() for attempt in attempts]
    return [name for name, success in zip(tasks, worked, strict=True) if not success]


def _attempt(title: str, task: Task) -> bool:
    show_messages()
    log.info(title)
    try:
        task()
    except (LowlightError, OSError) as error:
        log.error(f"error: {title}: {error}")
        return False
    return True


def _in_processes(attempts: list[partial[bool]], jobs: int) -> list[bool]:
    """A new process for each task, so that none is left waiting if this one is killed."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(torch.cuda.device_count())))).split(",")
    free: SimpleQueue[str] = SimpleQueue()
    for slot in range(jobs):
        free.put(visible[slot % len(visible)])
    threads = max(1, torch.get_num_threads() // jobs)

    def run(attempt: partial[bool]) -> bool:
        gpu = free.get()
        try:
            if signals:
                return False
            with ProcessPoolExecutor(1, None, _settle, (gpu, threads), max_tasks_per_child=1) as process:
                return process.submit(attempt).result()
        except (BrokenProcessPool, Stopped, KeyboardInterrupt):
            log.error(f"{attempt.args[0]}: its process was stopped")
            return False
        finally:
            free.put(gpu)

    with forward_stop_signals(multiprocessing.active_children) as signals, ThreadPoolExecutor(jobs) as pool:
        worked = list(pool.map(run, attempts))
    if signals:
        raise Stopped(signals[0])
    return worked


def _settle(gpu: str, threads: int) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    torch.set_num_threads(threads)


def _on_slurm(attempts: list[partial[bool]], parameters: Values, logs: Path) -> list[bool]:
    try:
        import submitit
    except ImportError:
        raise LowlightError("slurm: needs submitit, which comes with lowlight's `slurm` extra") from None
    parameters, jobs = {"cluster": "slurm"} | parameters, []
    try:
        with blame("slurm"):
            executor = submitit.AutoExecutor(logs, parameters.pop("cluster"), slurm_max_num_timeout=100)
            executor.update_parameters(**parameters)
        with executor.batch():
            for attempt in attempts:
                sequence = submitit.helpers.FunctionSequence()  # is requeued at the time limit, and so resumes
                sequence.add(attempt)
                jobs.append(executor.submit(sequence))
    except (RuntimeError, NameError) as error:
        raise LowlightError(f"slurm: {first_line(error)}") from error
    log.info(f"waiting for {len(jobs)} jobs; their output goes to {logs}")
    return [job.exception() is None and all(job.result()) for job in jobs]
