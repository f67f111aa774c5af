import math
import random

import numpy as np
import pytest
import torch

from lowlight.optim.prox import L1, MCP, SCAD, Box, LHalf, LogSum, Nuclear


def mcp(a, w, c):
    return np.where(a <= c * w, w * a - a**2 / (2 * c), c * w**2 / 2)


def scad(a, w, c):
    middle = (2 * c * w * a - a**2 - w**2) / (2 * (c - 1))
    return np.select([a <= w, a <= c * w], [w * a, middle], (c + 1) * w**2 / 2)


# From a weight and a shape parameter in (0.1, 3): the penalty, and its formula written again.
PENALTIES = {
    "l1": lambda w, c: (L1(w), lambda u: w * abs(u)),
    "l_half": lambda w, c: (LHalf(w), lambda u: w * np.sqrt(abs(u))),
    "mcp": lambda w, c: (MCP(w, c), lambda u: mcp(abs(u), w, c)),
    "scad": lambda w, c: (SCAD(w, 2 + c), lambda u: scad(abs(u), w, 2 + c)),
    "log_sum": lambda w, c: (LogSum(w, c), lambda u: w * np.log(1 + abs(u) / c)),
    "box": lambda w, c: (Box(-w, c), lambda u: np.where((-w <= u) & (u <= c), 0, np.inf)),
}


@pytest.mark.parametrize("name", PENALTIES)
def test_prox_beats_a_grid_search(name):
    rng, grid = random.Random(0), np.arange(-8000, 8001) / 1000
    for _ in range(60):
        penalty, g = PENALTIES[name](rng.uniform(0.1, 2), rng.uniform(0.1, 3))
        t, x = 10 ** rng.uniform(-1.5, 0.9), np.array([0, *(rng.uniform(-7, 7) for _ in range(15))])
        u = penalty.prox(torch.tensor(x), t)
        best = (t * g(grid) + (grid - x[:, None]) ** 2 / 2).min(1)
        assert (t * g(u.numpy()) + (u.numpy() - x) ** 2 / 2 <= best + 1e-10).all()
        assert penalty.value(u).item() == pytest.approx(g(u.numpy()).sum())
        assert torch.equal(u, penalty.prox(torch.tensor(x), torch.tensor(t, dtype=torch.float64)))


@pytest.mark.parametrize(
    ("penalty", "x", "expected"),
    [
        (LHalf(1), [1.4, 1.5, 2, 3], [0, 0, 1.605378, 2.695453]),
        (MCP(1, 3), [0.5, 2, 4], [0, 1.5, 4]),
        (MCP(1, 1), [0.5, 1, 2], [0, 0, 2]),
        (SCAD(1, 3.7), [1.5, 3, 4], [0.5, 2.588235, 4]),
        (LogSum(1, 1), [0.9, 2, 3], [0, 1.618034, 2.732051]),
        (LogSum(1, 0.1), [2.5, 2.6], [0, 2.156918]),
    ],
)
def test_known_values(penalty, x, expected):
    assert penalty.prox(-torch.tensor(x, dtype=torch.float32), 1.0).neg().tolist() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("penalty", [L1(1), LHalf(1), MCP(1), SCAD(1), LogSum(1), Nuclear(1)])
def test_a_step_of_zero_changes_nothing(penalty):
    x = torch.tensor([[0.0, 1e-4, -0.3], [2.0, 9.0, -1e3]])
    torch.testing.assert_close(penalty.prox(x, 0.0), x, rtol=1e-5, atol=1e-3 if isinstance(penalty, Nuclear) else 0)


def test_nuclear_beats_a_grid_search():
    grid = torch.cartesian_prod(*[torch.linspace(-2, 2, 21, dtype=torch.float64)] * 4).view(-1, 2, 2)

    def objective(u, x):  # the nuclear norm of a 2x2 matrix is sqrt(||u||^2 + 2 |det u|)
        return 0.6 * (u.square().sum((-2, -1)) + 2 * u.det().abs()).sqrt() + (u - x).square().sum((-2, -1)) / 2

    for x in torch.randn(8, 2, 2, dtype=torch.float64):
        assert objective(Nuclear(2).prox(x, 0.3), x) <= objective(grid, x).min() + 1e-12


def test_nuclear_meets_its_optimality_conditions():
    x = torch.randn(20, 8, 5, dtype=torch.float64)
    u = Nuclear().prox(x, 1.5)
    subgradient = (x - u) / 1.5
    assert (torch.linalg.matrix_norm(subgradient, 2) <= 1 + 1e-12).all()
    assert (subgradient * u).sum().item() == pytest.approx(Nuclear().value(u).item())


def test_box_is_infinite_outside():
    assert Box(0, 1).value(torch.tensor([0.5, 1.5])) == math.inf


@pytest.mark.parametrize("make", [lambda: L1(-1), lambda: SCAD(1, 2), lambda: Box(1, 0), lambda: LogSum(1, 0)])
def test_bad_parameters_are_refused(make):
    with pytest.raises(ValueError, match="must be"):
        make()
