"""What keeps a GPU busy, as far as a CPU can show it."""

from functools import partial

import host_syncs
import pytest
import torch
from functorch.compile import make_boxed_func
from helpers import THOROUGH, history, needs_cuda, picture, weights
from torch._dynamo.backends.common import aot_autograd
from torch.utils._pytree import tree_leaves

from lowlight.data.crops import Crops
from lowlight.data.loaders import Prefetched, Resident, upload
from lowlight.data.store import Store
from lowlight.errors import LowlightError
from lowlight.optim import SAGA, SARAH, MiniBatch

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def pairs():
    store = Store(1)
    both = [torch.tensor(picture(seed, 40 + seed, 70 - seed)).expand(2, -1, -1, -1).clone() for seed in range(6)]
    return [
        store.add(str(index), (pair // torch.tensor([5, 1]).view(2, 1, 1, 1)).byte().numpy())
        for index, pair in enumerate(both)
    ]


@pytest.mark.parametrize(
    ("overrides", "free_bytes"),
    [
        ("experiment=paper optimizer=stnadam_sarah +optimizer.prox={_target_:lowlight.optim.prox.L1}", 2**40),
        pytest.param(
            "experiment=plus stages.finetune.late.share=1 stages.finetune.late.crop=32 optimizer=stnadam_saga",
            0,
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_step_waits_for_the_device_once(pairs, overrides, free_bytes):
    small = (
        "model.channels=4",
        "data.batch_size=2",
        "data.crop=32",
        *["optimizer.estimator.p=1e-9"] * ("sarah" in overrides),
    )
    tally = host_syncs.count_a_step(pairs, *overrides.split(), *small, free_bytes=free_bytes)
    assert tally.waits == {"reading": 1}


@pytest.mark.parametrize(("ranks", "waits"), [(1, 0), (2, 1)])
def test_lightning_waits_only_to_share_a_sigterm_among_ranks(pairs, ranks, waits):
    assert host_syncs.count_lightnings_waits(pairs, ranks) == waits


@pytest.mark.slow
def test_the_loss_and_its_gradient_are_fit_for_cuda_graphs(pairs, monkeypatch):
    """Capture needs graphs that all steps share, whose tensors are all on the device, and in which nothing waits."""
    graphs = []

    def keep(graph, _):
        graphs.append(graph)
        return make_boxed_func(graph.forward)

    compile = partial(torch.compile, backend=aot_autograd(fw_compiler=keep), fullgraph=True)
    monkeypatch.setattr(torch, "compile", lambda function, dynamic, options: compile(function, dynamic=dynamic))
    small = "data.batch_size=2", "optimizer.estimator.max_ratio=null"  # that check is outside the graphs
    with host_syncs.stage_on_a_gpu(pairs, "experiment=gpu", "compile=cudagraphs", *small) as stage:
        for step in range(3):
            stage.estimator.backward(partial(stage.total_loss, step=step))
            stage.optimizer.step()
    assert len(graphs) == 2  # forward and backward
    values = tree_leaves([node.meta.get("val") for graph in graphs for node in graph.graph.nodes])
    assert {value.device for value in values if isinstance(value, torch.Tensor)} == {host_syncs.FAKE}
    names = {
        str(node.target).split(".")[-2] for graph in graphs for node in graph.graph.nodes if "aten." in str(node.target)
    }
    assert "convolution" in names
    assert names.isdisjoint({*host_syncs.WAITING, "_local_scalar_dense"})


def test_the_count_sees_each_kind_of_wait():
    x = torch.ones(2, 2, device=host_syncs.FAKE)
    waiting = (x.tolist, x.sum().item, lambda: x.new_tensor(1.0), lambda: torch.ones(2).to(x.device), lambda: x[[0, 1]])
    for job in (*waiting, lambda: torch.linalg.eigh(x)):
        with host_syncs.counting() as tally:
            job()
        assert tally.waits


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_every_loader_gives_the_same_crops(pairs, device):
    crops, device = Crops(pairs, 32, seed=3), torch.device(device)
    for loader in (Resident(crops, upload(pairs, device)), Prefetched(crops, device)):
        for step in range(8):  # which shows all eight symmetries
            loader.prefetch([step % 6], step)
            found, wanted = loader.batch([5, 0, 3, 1], step), crops.batch([5, 0, 3, 1], step)
            assert torch.equal((255 * found.low.cpu()).round(), (255 * wanted.low).round())
            assert torch.allclose(found.high.cpu(), wanted.high, atol=1e-7 * (device != CPU), rtol=0)


@pytest.mark.parametrize("kind", [MiniBatch, SAGA, SARAH])
def test_an_estimator_knows_its_next_batch(kind):
    w, asked = torch.ones(1, requires_grad=True), []
    estimator = kind([w], 12, 3, **({"p": 1e-9} if kind is SARAH else {}))
    estimator.backward(lambda _: w.sum())
    for _ in range(3):
        foretold, asked = estimator.next_samples(), []
        estimator.backward(lambda indices, asked=asked: asked.append(indices) or w.sum())
        assert asked[0] == list(foretold)


@pytest.mark.parametrize("settles", [False, True])
def test_a_late_restart_follows_a_plain_batch(settles):
    w, slopes = torch.zeros(1, requires_grad=True), torch.tensor([1.0, 1, 1, 1])
    estimator = SARAH([w], 4, 1, p=1e-9, max_ratio=3, at_once=False)

    def estimate(factor):
        w.grad = None
        estimator.backward(lambda indices: factor * (slopes[indices] * w).mean())
        if settles:
            estimator.settle([float(number) for number in estimator.pending()])
        return w.grad.item(), estimator.gradients

    assert [estimate(factor) for factor in (10, 10, 1, 2, 2)] == [(10, 4), (10, 6), (1, 8), (2, 12), (2, 14)]


PLUS = (
    "model=retinex_plus loss=metered model.dropout=0.5 loss.weights.perceptual=1 data.relighting={dimmed:0.5}"
    " optimizer.lr=0.01"
)


@pytest.mark.parametrize("recipe", ["", *[PLUS] * THOROUGH])
@pytest.mark.slow
def test_compiling_makes_one_graph_and_the_same_losses(run, monkeypatch, recipe):
    """Only a thorough run generates code, which takes minutes."""
    compile = torch.compile
    how = {} if THOROUGH else {"backend": "eager", "options": None}
    monkeypatch.setattr(
        torch, "compile", lambda function, **options: compile(function, **options | how, fullgraph=True)
    )
    short = (
        "data.crop=35",
        "optimizer=stnadam_sgd",
        "steps=2",
        "stages.decompose.gradients=1",
        "stages.enhance.gradients=1",
        *recipe.split(),
    )
    eager, compiled = run(*short, name="eager"), run(*short, "compile=true")
    losses = ([float(row["loss/total"]) for row in history(folder)] for folder in (eager, compiled))
    assert next(losses) == pytest.approx(next(losses), rel=1e-3)


def test_a_failure_to_compile_names_the_setting(run, monkeypatch):
    def no_compiler(*_):
        raise RuntimeError("no working C++ compiler found")

    compile = torch.compile
    monkeypatch.setattr(torch, "compile", lambda function, **_: compile(function, backend=no_compiler))
    with pytest.raises(LowlightError, match="compile=true fails here"):
        run("compile=true")


def test_probes_and_determinism_change_no_weight_on_a_cpu(run, capsys):
    probed = run("stages.finetune.probes=100", "deterministic=true", "optimizer=stnadam_saga")
    assert torch.are_deterministic_algorithms_enabled()
    assert "training on " in capsys.readouterr().err
    assert torch.equal(weights(probed), weights(run("optimizer=stnadam_saga", name="plain")))
    assert not torch.are_deterministic_algorithms_enabled()
    assert any(row["estimator/error"] for row in history(probed))


@needs_cuda
def test_cuda_graphs_give_the_losses_of_an_eager_run(run):
    both = (run("trainer.accelerator=cuda", f"compile={how}", name=how) for how in ("false", "cudagraphs"))
    losses = ([float(row["loss/total"]) for row in history(folder)] for folder in both)
    assert next(losses) == pytest.approx(next(losses), rel=1e-2)  # TF32 keeps 10 bits


@needs_cuda
def test_a_deterministic_run_repeats_on_a_gpu(run):
    first, second = (run("trainer.accelerator=cuda", "deterministic=true", name=name) for name in "ab")
    assert torch.equal(weights(first), weights(second))
