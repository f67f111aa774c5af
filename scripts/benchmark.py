"""Times lowlight against a plainly written Retinex-Net: `python scripts/benchmark.py --data DIR [--json]`.

Rivals take turns in one process, so that a busy machine slows both, and every time is a median.
"""

import argparse
import json
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import lightning
import torch
from host_syncs import count_a_step, count_lightnings_waits, tiny_stage
from plain_retinex import PlainRetinexNet
from torch.utils.flop_counter import FlopCounterMode
from tqdm import tqdm

from lowlight.config.command import resolve
from lowlight.config.composing import compose
from lowlight.data.batch import Batch
from lowlight.data.layouts import find_pairs
from lowlight.data.module import PairsModule
from lowlight.data.splits import Splits, load_splits
from lowlight.data.store import Store, StoredPair
from lowlight.errors import LowlightError
from lowlight.evaluation.scoring import Scorer
from lowlight.hardware.devices import choose_device, describe_machine, prepare
from lowlight.hardware.memory import keep_freed_memory, return_freed_memory
from lowlight.hardware.precision import has_bfloat16_units
from lowlight.losses import LR3MLoss
from lowlight.losses.envelopes import by_products
from lowlight.messages import show_messages
from lowlight.models import Layers, Network, RetinexNet, load_model
from lowlight.models.weights import find_weights
from lowlight.optim import STNAdam
from lowlight.photos.pixels import to_tensor
from lowlight.training import stop_rule
from lowlight.training.history import History
from lowlight.training.module import Enhancement
from lowlight.training.ranks import Ranks
from lowlight.training.stage import Stage
from lowlight.training.start import initial_network
from lowlight.training.step import take_step
from lowlight.training.trainer import make_trainer

DEVICE = choose_device()
UNITS = has_bfloat16_units(DEVICE)
Pairs = Sequence[StoredPair]
Figures = dict[str, Any]


def now() -> float:
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def seconds(job: Callable[[], object]) -> float:
    started = now()
    job()
    return now() - started


def race(rounds: int, *jobs: Callable[[], object]) -> list[float]:
    """Each job's median time, after a round of warming up."""
    times = [[seconds(job) for job in jobs] for _ in range(rounds + 1)]
    return [median(own) for own in zip(*times[1:], strict=True)]


def make_stage(pairs: Pairs, *overrides: str, bfloat16: bool = UNITS) -> Stage:
    """The paper's fine-tuning: batch 16, 96x96 crops, the LR3M-style loss."""
    torch.manual_seed(0)
    network = Network(RetinexNet(denoise_radius=0).to(DEVICE), "bfloat16" if bfloat16 else "float32")
    settings = resolve(compose("experiment=paper", "optimizer=stnadam_sgd", "optimizer.lr=0.01", *overrides))
    return Stage("finetune", settings.settings, network, pairs, Ranks(DEVICE))


def fit(stage: Stage, callback: lightning.Callback) -> None:
    """Through the product's own Trainer and module."""
    settings = resolve(compose("experiment=paper", "logger=none", "trainer.enable_progress_bar=false")).settings
    data = PairsModule(Splits([], list(stage.objective.crops.pairs), []), "test", 0, 1)
    with warnings.catch_warnings(action="ignore"):
        module = Enhancement([stage], History([]), Scorer(), settings.logging.every_steps, watched=False)
        make_trainer(settings, module, Path(), [callback], {}).fit(module, datamodule=data)
    stage.model.to(DEVICE)


class TakeTurns(lightning.Callback):
    """Runs the baseline after every second step, which is charged all the time since the step before it ended.

    The baseline has the C allocator as it comes, and the untimed step after it warms the product's heap again.
    """

    def __init__(self, baseline: Callable[[], object]) -> None:
        self.baseline, self.resumed = baseline, now()
        self.times: list[tuple[float, float]] = []

    def on_train_batch_end(self, *arguments: Any) -> None:
        if arguments[-1] % 2:
            ours = now() - self.resumed
            return_freed_memory()
            self.times.append((ours, seconds(self.baseline)))
            keep_freed_memory()
        self.resumed = now()


def gigaflops(job: Callable[[], object]) -> float:
    with FlopCounterMode(display=False, custom_mapping={torch.ops.aten.baddbmm_: _baddbmm_flops}) as counter:
        job()
    return counter.get_total_flops() / 1e9


def _baddbmm_flops(_: torch.Size, left: torch.Size, right: torch.Size, **__: Any) -> int:
    return 2 * left.numel() * right[-1]


def training(pairs: Pairs, rounds: int, bfloat16: bool = UNITS) -> Figures:
    stage = make_stage(
        pairs, f"stages.finetune.gradients={2 * rounds + 2}", "stages.finetune.validations=0", bfloat16=bfloat16
    )
    plain = Network(PlainRetinexNet(stage.model))
    adam = torch.optim.Adam(plain.model.parameters(), 1e-4)
    crops = stage.objective.loader.batch(range(16), 0)
    batch = Batch(crops.low.contiguous(), crops.high.contiguous())

    def baseline() -> None:
        adam.zero_grad()
        torch.stack(list(stage.objective.loss(plain, batch).values())).sum().backward()
        adam.step()

    fit(stage, turns := TakeTurns(baseline))
    ours, theirs = (median(times) for times in zip(*turns.times[1:], strict=True))
    matrix = torch.randn(2048, 2048, device=DEVICE, dtype=torch.bfloat16 if bfloat16 else torch.float32)
    rate = 2 * 2048**3 / 1e9 / race(10, lambda: matrix @ matrix)[0]
    executed = gigaflops(partial(step, stage))
    return {
        "train_speedup": theirs / ours,
        "train_step_s": ours,
        "train_baseline_s": theirs,
        "plain_step_gflop": gigaflops(baseline),
        "step_gflop": executed,
        "matmul_gflops": rate,
        "share_of_matmul_rate": executed / ours / rate,
    }


def training_in_float32(pairs: Pairs, rounds: int) -> Figures:
    return {"train_speedup_fp32": training(pairs, rounds, bfloat16=False)["train_speedup"]}


def enhancing(pairs: Pairs, rounds: int) -> Figures:
    model = make_stage(pairs).model.eval()
    plain, plus = PlainRetinexNet(model), load_model(find_weights("retinex_plus")).to(DEVICE)
    plus.mixed_precision = UNITS
    image = torch.nn.functional.interpolate(to_tensor(pairs[0].read()[0], DEVICE), (400, 600))
    with torch.no_grad():
        product, baseline = partial(model, image), partial(plain, image.contiguous())
        jobs = return_freed_memory, baseline, keep_freed_memory, product, product, partial(plus, image)
        _, theirs, _, _, ours, small = race(rounds, *jobs)
    return {
        "enhance_speedup": theirs / ours,
        "enhance_s": ours,
        "enhance_baseline_s": theirs,
        "retinex_plus_speedup": theirs / small,
        "retinex_plus_s": small,
    }


def step(stage: Stage) -> None:
    number = stage.estimator.step
    stage.estimator.backward(lambda indices: torch.stack(list(stage.terms(indices, number).values())).sum())
    stage.optimizer.step()


def estimators(pairs: Pairs, rounds: int) -> Figures:
    """Steps between restarts. Two batches of pairs keep the opening pass short."""
    choices = (
        ["optimizer/estimator=sgd"],
        ["optimizer/estimator=saga"],
        ["optimizer/estimator=sarah", "optimizer.estimator.p=1e-9"],
    )
    stages = [make_stage((list(pairs) * 2)[:32], *overrides) for overrides in choices]
    plain, saga, sarah = race(rounds, *(partial(step, stage) for stage in stages))
    return {"saga_step_ratio": saga / plain, "sarah_step_ratio": sarah / plain}


def step_without_networks(stage: Stage) -> None:
    number, loader = stage.estimator.step, stage.objective.loader
    stage.estimator.backward(lambda batch: loader.batch(batch, number).low.mean() * stage.params[-1].sum())
    stage.optimizer.step()
    stop_rule.measure(stage.optimizer, stage.params)


def parts(pairs: Pairs, rounds: int) -> Figures:
    """What a step spends outside the networks."""
    stage, idle = make_stage(pairs), make_stage(pairs)
    loss, batch = stage.objective.loss, stage.objective.loader.batch(range(16), 0)
    assert isinstance(loss, LR3MLoss)
    reflectance, illumination = (layer.detach().requires_grad_() for layer in stage.model.decompose(batch.low))
    layers = Layers(reflectance, illumination, illumination, reflectance)

    def penalties() -> None:
        (loss.l_half(layers) + loss.nuclear(layers, batch)).backward()

    whole, outside, terms = race(rounds, partial(step, stage), partial(step_without_networks, idle), penalties)
    stnadam, adam = race(200, STNAdam(stage.params, 1e-6).step, torch.optim.Adam(stage.params, 1e-6, foreach=True).step)
    return {
        "loader_estimator_optimizer_share": outside / whole,
        "l_half_nuclear_share": terms / whole,
        "stnadam_step_ms": 1e3 * stnadam,
        "adam_step_ms": 1e3 * adam,
    }


def ten_times_the_pairs(pairs: Pairs, rounds: int) -> Figures:
    """All that a step does with the data set: drawing a batch and reading its crops. The copies live on disk."""
    with closing(Store(0)) as store:
        many = [store.add(pair.name, pair.read()) for pair in list(pairs[:100]) * 10]
        stages = [make_stage(some) for some in (pairs[:100], many)]
        times = race(10 * rounds, *(partial(step_without_networks, stage) for stage in stages))
    return {"step_without_networks_ms": 1e3 * times[0], "with_ten_times_the_pairs_ms": 1e3 * times[1]}


def waits(pairs: Pairs, _: int) -> Figures:
    """Of a SARAH step between restarts, as a GPU would run it."""
    tally = count_a_step(pairs[:16], "experiment=paper", "optimizer=stnadam_sarah", "optimizer.estimator.p=1e-9")
    alone, together = (tally.waits.total() + count_lightnings_waits(pairs[:16], ranks) for ranks in (1, 2))
    return {
        "host_syncs_per_step": alone,
        "host_syncs_per_step_ddp": together,
        "device_operations_per_step": tally.operations,
    }


def host_time(pairs: Pairs, rounds: int) -> Figures:
    """Of that step, on tiny CPU tensors. The second figure is what CUDA graphs of the loss would leave to the host."""
    whole, rest = (tiny_stage(pairs[:16], "experiment=paper") for _ in range(2))
    grads = [torch.ones_like(param) for param in rest.params]

    def replayed(_: Batch) -> dict[str, torch.Tensor]:
        loss = _Replay.apply(grads, *rest.params)
        return dict.fromkeys(rest.objective.loss.weights, loss)

    rest.objective = rest.objective._replace(terms=replayed)
    steps = [partial(take_step, stage, stage.optimizer.step) for stage in (whole, rest)]
    with patch("lowlight.losses.envelopes.by_eigenvectors", by_products), patch.object(rest, "choose_objective"):
        times = race(10 * rounds, *steps)
    return {"host_ms_per_step": 1e3 * times[0], "host_ms_outside_the_loss": 1e3 * times[1]}


class _Replay(torch.autograd.Function):
    """One node in autograd's graph that hands out ready gradients, as a replayed CUDA graph is."""

    @staticmethod
    def forward(ctx: Any, grads: list[torch.Tensor], *_: torch.Tensor) -> torch.Tensor:
        ctx.grads = grads
        return torch.ones(())

    @staticmethod
    def backward(ctx: Any, _: torch.Tensor) -> Any:
        return None, *ctx.grads


def compiling(pairs: Pairs, rounds: int) -> Figures:
    """How many times as fast a step is with `compile=true`, and the seconds that compiling takes."""
    figures = {}
    for name in ("paper", "plus"):
        both = [
            resolve(compose(f"experiment={name}", "optimizer/estimator=sgd", f"compile={on}")).settings
            for on in (False, True)
        ]
        eager, compiled = (Stage("finetune", own, initial_network(own, DEVICE), pairs, Ranks(DEVICE)) for own in both)
        figures[f"compiling_{name}_s"] = seconds(partial(step, compiled))
        before, after = race(3 * rounds, partial(step, eager), partial(step, compiled))
        figures[f"compile_speedup_{name}"] = before / after
    return figures


def start_up(_: Pairs, rounds: int) -> Figures:
    command = [sys.executable, "-m", "lowlight", "--help"]
    return {"help_s": race(rounds, partial(subprocess.check_output, command))[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="LOL, or other paired folders")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--rounds", type=int, default=5, help="timings behind each median (default: 5)")
    usual = training, *[training_in_float32] * UNITS, enhancing, estimators, parts, ten_times_the_pairs
    measures = {measure.__name__: measure for measure in (*usual, waits, host_time, start_up, compiling)}
    parser.add_argument(
        "--only", nargs="+", choices=measures, default=list(measures)[:-1], help="(default: not the last)"
    )
    arguments = parser.parse_args()
    show_messages()
    prepare(DEVICE)
    figures = describe_machine(DEVICE, UNITS) | {"bf16_units": UNITS}
    with closing(Store(1.0)) as store:
        pairs = load_splits(find_pairs(arguments.data), store, min_side=96, held_out=0.06, workers=4).train
        pairs *= -(-16 // len(pairs))  # a full batch, even from a small folder
        for measure in tqdm([each for name, each in measures.items() if name in arguments.only]):
            figures |= measure(pairs, arguments.rounds)
    if not UNITS and "train_speedup" in figures:
        figures["train_speedup_fp32"] = figures["train_speedup"]
    figures = {key: float(f"{value:.4g}") if isinstance(value, float) else value for key, value in figures.items()}
    print(json.dumps(figures, indent=2) if arguments.json else "\n".join(f"{k:34}{v}" for k, v in figures.items()))


if __name__ == "__main__":
    try:
        main()
    except LowlightError as error:
        sys.exit(f"error: {error}")
