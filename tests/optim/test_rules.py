"""What every update rule owes to a user's own loop."""

import copy
import io
import subprocess
import sys
from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest
import torch
from helpers import needs_cuda

from lowlight.optim import (
    Adan,
    EnvelopeSGD,
    MatrixSTNAdam,
    PaperIntervals,
    ProxSGD,
    SAdam,
    SNAdam,
    STNAdam,
    metrics,
    prox,
)

RULES = {
    "stnadam": STNAdam,
    "stnadam_literal": partial(STNAdam, intervals=PaperIntervals(1, 0, 1, 400, 0, max_lr=0.05)),
    "sadam": SAdam,
    "snadam": SNAdam,
    "sgd": ProxSGD,
    "adan": Adan,
    "matrix": partial(MatrixSTNAdam, warmup=0),
    "matrix_orthogonal": partial(MatrixSTNAdam, warmup=0, metric=metrics.Orthogonal()),
    "matrix_l1": partial(MatrixSTNAdam, warmup=0, prox=prox.L1(1e-3)),
    "envelope": partial(EnvelopeSGD, prox=prox.LogSum(1e-3)),
} | {
    f"stnadam_{type(penalty).__name__}": partial(STNAdam, prox=penalty)
    for penalty in (
        prox.L1(1e-3),
        prox.LHalf(1e-3),
        prox.MCP(1e-3),
        prox.SCAD(1e-3),
        prox.LogSum(1e-3),
        prox.Box(-2, 2),
    )
}
every_rule = pytest.mark.parametrize("rule", RULES.values(), ids=RULES)


def descend(params, optimizer, steps):
    def closure():
        optimizer.zero_grad()
        loss = sum((param - 1).square().sum() for param in params)
        loss.backward()
        return loss

    return [optimizer.step(closure) for _ in range(steps)][-1]


def zeros(**options):
    return [torch.zeros(shape, requires_grad=True, **options) for shape in ((2, 3), (4,), ())]


@every_rule
def test_it_minimises(rule):
    params = zeros()
    assert descend(params, rule(params, lr=0.05), 300) < 0.01


@every_rule
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_it_continues_exactly_from_a_weights_only_file(rule, dtype):
    params = zeros(dtype=dtype)
    optimizer = rule(params, lr=0.05)
    descend(params, optimizer, 5)
    torch.save(optimizer.state_dict(), file := io.BytesIO())
    copies = copy.deepcopy(params)
    resumed = rule(copies, lr=0.5)
    resumed.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    descend(params, optimizer, 5)
    descend(copies, resumed, 5)
    torch.testing.assert_close(copies, params, rtol=0, atol=0)
    state = resumed.state_dict()["state"]
    torch.testing.assert_close(state, optimizer.state_dict()["state"], rtol=0, atol=0)
    wanted = torch.promote_types(dtype, torch.float32)
    assert all(tensor.dtype == wanted for entry in state.values() for tensor in entry.values())


@every_rule
def test_groups_schedulers_and_missing_gradients(rule):
    moving, still, unused = zeros()
    optimizer = rule([{"params": [unused, moving]}, {"params": [still], "lr": 0.0}], lr=0.05)
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1, gamma=0.0)
    descend([moving, still], optimizer, 1)
    scheduler.step()
    after_one = moving.detach().clone()
    descend([moving, still], optimizer, 3)
    assert (moving > 0).all()
    assert torch.equal(moving, after_one)
    assert not still.any()
    assert not unused.any()


@every_rule
def test_a_step_reads_no_value_back(rule):
    params = zeros(device="meta")  # such tensors have no values, so reading one raises
    assert descend(params, rule(params), 2).is_meta


@needs_cuda
@every_rule
def test_a_step_does_not_wait_for_the_gpu(rule):
    params = zeros(device="cuda")
    optimizer = rule(params, lr=0.05)
    descend(params, optimizer, 4)  # MatrixSTNAdam renews its eigenvectors at steps 1, 2, 4 and 8
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = descend(params, optimizer, 3)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss < 11


@pytest.mark.parametrize("name", ["stnadam", "snadam", "sgd", "adan", "matrix"])
@pytest.mark.parametrize("lr", [0.0625, np.float32(0.0625), torch.tensor(0.0625)])
def test_a_complex_parameter_is_two_real_ones_at_any_kind_of_rate(name, lr):
    pairs = torch.randn(3, 4, 2, requires_grad=True)
    number = torch.view_as_complex(pairs.detach().clone()).requires_grad_()
    results = []
    for param, as_pairs, rate in ((pairs, lambda x: x, 0.0625), (number, torch.view_as_real, lr)):
        optimizer = RULES[name]([param], lr=rate)
        for _ in range(3):
            optimizer.zero_grad()
            (as_pairs(param) - 1).square().sum().backward()
            optimizer.step()
            optimizer.load_state_dict(optimizer.state_dict())
        with getattr(optimizer, "output_weights", nullcontext)():
            results.append(as_pairs(param).detach().clone())
    torch.testing.assert_close(*results, rtol=0, atol=1e-6)


@every_rule
def test_sparse_gradients_and_autocast_change_nothing(rule):
    tables = []
    for special in (False, True):
        torch.manual_seed(0)
        table = torch.nn.Embedding(5, 3, sparse=special)
        optimizer = rule(table.named_parameters(), lr=0.05)
        for _ in range(3):
            optimizer.zero_grad()
            table(torch.tensor([1, 3])).square().sum().backward()
            with torch.autocast("cpu", enabled=special):
                optimizer.step()
        tables.append(table.weight)
    assert torch.equal(*tables)


def test_proximal_sgd_solves_a_lasso_with_exact_zeros():
    target, x = torch.tensor([3.0, -0.2, 0.5, -2.0]), torch.ones(4, requires_grad=True)
    optimizer = ProxSGD([x], lr=0.5, prox=prox.L1(1.0))
    for _ in range(40):
        x.grad = x.detach() - target
        optimizer.step()
    assert x.tolist() == pytest.approx([2, 0, 0, -1], rel=1e-6, abs=0)


def test_adan_follows_its_formula():
    param = torch.ones(5, dtype=torch.float64, requires_grad=True)
    optimizer = Adan([param], lr=0.01, weight_decay=0.1)
    gradients = np.random.default_rng(0).normal(size=(20, 5))
    x, m, v, n = np.ones(5), 0, 0, 0
    for t, g in enumerate(gradients, 1):
        e = g - gradients[max(t - 2, 0)]
        m, v, n = 0.98 * m + 0.02 * g, 0.92 * v + 0.08 * e, 0.99 * n + 0.01 * (g + 0.92 * e) ** 2
        step = (m / (1 - 0.98**t) + 0.92 * v / (1 - 0.92**t)) / (np.sqrt(n / (1 - 0.99**t)) + 1e-8)
        x = (x - 0.01 * step) / (1 + 0.01 * 0.1)
        param.grad = torch.tensor(g)
        optimizer.step()
    np.testing.assert_allclose(param.detach(), x, rtol=1e-12)


@pytest.mark.slow
def test_the_package_needs_only_torch():
    code = "import sys, lowlight.optim; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert all(name.startswith("lowlight.optim") for name in modules if name.startswith("lowlight."))
    assert not {"lightning", "hydra", "kornia"} & set(modules)
