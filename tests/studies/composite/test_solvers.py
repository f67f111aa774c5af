import dataclasses
import itertools
import math
import re

import numpy as np
import pytest
import torch
from helpers import REPOSITORY
from sklearn.linear_model import Lasso

from lowlight.optim import EnvelopeSGD, MiniBatch, prox
from lowlight.studies.composite import race, theory
from lowlight.studies.composite.problems import classification, regression
from lowlight.studies.composite.sga import MBSGA, VRSGA
from lowlight.studies.composite.solver import TwoTrack
from lowlight.studies.composite.ssdc import SSDCSPG, SSDCSVRG

LASSO = regression(prox.L1(0.1), samples=64, features=10, nonzero=3)


def digits(count=125):
    whole = classification()
    return dataclasses.replace(whole, features=whole.features[:count], targets=whole.targets[:count])


def soft(x, threshold):
    return np.sign(x) * np.maximum(np.abs(x) - threshold, 0)


def scikit_learns(problem):
    lasso = Lasso(problem.penalty.weight, fit_intercept=False, tol=1e-14, max_iter=100_000)
    return lasso.fit(problem.features.numpy(), problem.targets.numpy()).coef_


def last(solver):
    *_, iterate = itertools.takewhile(lambda iterate: iterate.gradients <= solver.budget, solver.iterates())
    return iterate.point.numpy()


@pytest.mark.parametrize("estimator", ["SAGA", "SARAH", "SVRG", "SPIDER", "MiniBatch"])
def test_variance_reduction_takes_stnadam_to_scikit_learns_lasso(estimator):
    found = last(TwoTrack(LASSO, 400 * 64, 0, f"lowlight.optim.{estimator}", 0.04, 16))
    expected = scikit_learns(LASSO)
    assert 0 < np.count_nonzero(expected) < 10
    if estimator == "MiniBatch":
        assert np.abs(found - expected).max() > 1e-3
    else:
        assert found == pytest.approx(expected, abs=1e-6)
        assert np.array_equal(found == 0, expected == 0)


def squared_gradients(solver):
    """Of the majorant E_k at w_k, for each iterate that the theory may draw."""
    problem, smoothing = solver.problem, solver.settings["smoothing"]
    points = [iterate.point for iterate in solver.iterates()][:-1]
    assert len(points) == solver.settings["steps"]
    return [(problem.gradient(w) + (w - solver.output(w)) / smoothing).square().sum().item() for w in points]


def reachable_drop(problem):
    """At most h_lambda(0) - min h_lambda, as h_lambda <= h with equality at 0. So it can only tighten a bound."""
    best = last(TwoTrack(problem, 20 * len(problem), 0, "lowlight.optim.SAGA", 0.05, 16))
    return problem.objective(problem.start()) - problem.objective(torch.tensor(best))


def test_mbsga_obeys_lemma_2():
    problem = digits()
    sigma = problem.features.square().sum(1).mean().sqrt().item()  # holds at every w: the loss's slope is at most 1
    solvers = [MBSGA(problem, 1200, seed, sigma=sigma) for seed in range(3)]
    n, m, delta = solvers[0].settings["steps"], solvers[0].settings["batch_size"], 2 * reachable_drop(problem)
    assert (n, m) == (256, 4)
    smooth = problem.smoothness + n**0.25
    assert solvers[0].settings["lr"] == pytest.approx(min(1 / smooth, 1 / (sigma * 16)))
    bound = delta * smooth / n + sigma / math.sqrt(n) * (delta + smooth / m)
    measured = np.mean([squared_gradients(solver) for solver in solvers], axis=0)
    assert measured.mean() < bound < measured[0]  # standing still would break it


def test_vrsga_obeys_lemma_7():
    problem = digits()
    solvers = [VRSGA(problem, 65_000, seed) for seed in range(2)]
    steps = solvers[0].settings["steps"]
    assert (solvers[0].settings["period"], solvers[0].settings["batch_size"], steps) == (5, 25, 1000)
    assert solvers[0].settings["lr"] == pytest.approx(1 / (6 * (problem.term_smoothness + 10)))
    bound = 36 * reachable_drop(problem) * (problem.term_smoothness + 10) / steps
    measured = np.mean([squared_gradients(solver) for solver in solvers], axis=0)
    assert measured.mean() < bound < measured[0]


def gradient(w, rows):
    x, y = LASSO.features.numpy()[rows], LASSO.targets.numpy()[rows]
    return x.T @ (x @ w - y) / len(y)


def draws(batch_size, replacement):
    """The batches that an estimator with seed 0 draws, step by step."""
    w = LASSO.start()
    estimator, batches = MiniBatch([w], 64, batch_size, replacement=replacement), []
    while True:
        estimator.backward(lambda rows: batches.append(list(rows)) or w.sum())
        yield batches[-1]


def test_vrsga_is_algorithm_2():
    solver = VRSGA(LASSO, 3 * 160, 0)
    w, batches, smoothing = np.zeros(10), draws(16, True), 12 ** (-1 / 3)
    for _ in range(3):
        snapshot = w
        for rows in itertools.islice(batches, 4):
            v = gradient(w, rows) - gradient(snapshot, rows) + gradient(snapshot, slice(None))
            w = w - (v + (w - soft(w, 0.1 * smoothing)) / smoothing) / (6 * (LASSO.term_smoothness + 1 / smoothing))
    assert last(solver) == pytest.approx(w, abs=1e-14)
    assert solver.output(torch.tensor(w)).numpy() == pytest.approx(soft(w, 0.1 * smoothing))


def ssdc_step(u, v, eta, x, gamma, mu):
    return (u / eta + gamma * x + soft(x, 0.1 * mu) / mu - v) / (1 / eta + gamma + 1 / mu)


def test_ssdc_spg_follows_its_formulas():
    x, batches, lipschitz = np.zeros(10), draws(1, False), LASSO.smoothness
    for k in range(1, 6):
        us = [x]
        for t, rows in enumerate(itertools.islice(batches, 4 * k), 1):
            us.append(ssdc_step(us[-1], gradient(us[-1], rows), 1 / (lipschitz * (t + 1)), x, 3 * lipschitz, 5**-0.25))
        x = np.average(us[1:], axis=0, weights=range(2, 4 * k + 2))
    assert last(SSDCSPG(LASSO, 2 * 5 * 6, 0)) == pytest.approx(x, abs=1e-14)


def test_ssdc_svrg_follows_its_formulas():
    x, batches, lipschitz = np.zeros(10), draws(1, False), LASSO.term_smoothness
    for rounds in (1, 1, 2):
        snapshot = x
        for _ in range(rounds):
            us = [snapshot]
            for rows in itertools.islice(batches, 128):
                v = gradient(us[-1], rows) - gradient(snapshot, rows) + gradient(snapshot, slice(None))
                us.append(ssdc_step(us[-1], v, 0.05 / lipschitz, x, 100 * lipschitz / 64, 3**-0.25))
            snapshot = np.mean(us[1:], axis=0)
        x = snapshot
    assert last(SSDCSVRG(LASSO, 4 * (64 + 2 * 127), 0)) == pytest.approx(x, abs=1e-14)


def test_the_drawn_output_is_uniform_over_the_steps():
    drawn = [[iterate.drawn for iterate in MBSGA(LASSO, 8, seed, sigma=1).iterates()] for seed in range(100)]
    assert np.sum(drawn, axis=1).tolist() == [1] * 100
    assert np.mean(drawn, axis=0) == pytest.approx([0.25] * 4 + [0], abs=0.12)


def test_the_envelope_rule_shows_the_prox_and_puts_x_back():
    w = torch.tensor([0.05, -1.0], requires_grad=True)
    optimizer = EnvelopeSGD([w], prox=prox.L1(1), smoothing=0.1)
    with optimizer.output_weights(), optimizer.output_weights():
        assert w.tolist() == pytest.approx([0, -0.9])
    assert w.tolist() == pytest.approx([0.05, -1])


def test_the_problems_measures_match_their_definitions():
    problem, w = digits(40), 0.1 * torch.randn(64, dtype=torch.float64)
    margins = (problem.features @ w * problem.targets).tolist()
    loss = np.mean([math.log(1 + (v - 1) ** 2) if v <= 1 else 0 for v in margins])
    assert problem.objective(w) == pytest.approx(loss + w.abs().log1p().sum().item() / 64)
    each = torch.stack([torch.func.grad(problem.smooth)(w, [j]) for j in range(40)])
    assert torch.allclose(problem.gradient(w), each.mean(0))
    assert problem.variance(w) == pytest.approx(each.var(0, correction=0).sum().item())
    assert LASSO.stationarity(torch.tensor(scikit_learns(LASSO))) < 1e-10 < LASSO.stationarity(w[:10])


def test_no_solver_is_measured_past_the_budget():
    curve = race.run(TwoTrack(LASSO, 200, 0, "lowlight.optim.SPIDER", 0.05, 16))["curve"]
    assert [point["gradients"] for point in curve] == [0, 64, 96, 128, 160]  # a restart would take it to 224


def test_the_literal_intervals_hold_for_a_small_alpha_only():
    assert theory.solve(LASSO).numpy() == pytest.approx(scikit_learns(LASSO), abs=1e-12)
    small, large = (theory.run(LASSO, lr, False, 400, 0) for lr in (1e-3, 0.05))
    assert [small[f"empty_{name}"] for name in ("gamma", "lambda", "alpha_k")] == [1, 0, 0]
    assert large["empty_lambda"] > 350
    assert large["linear"]


def test_a_linear_rate_is_told_from_a_sublinear_one():
    steps = np.arange(1, 3000)
    fit = theory.linear_rate(np.maximum(0.98**steps, 1e-15))
    assert fit["linear"]
    assert fit["rate"] == pytest.approx(0.98)
    assert not theory.linear_rate(1 / steps**2)["linear"]


def test_the_manuals_own_loop_finds_the_sparse_weights():
    [code] = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/optimizers.md").read_text("utf-8"), re.DOTALL)
    exec(code, names := {})
    assert torch.equal(names["result"] != 0, names["truth"] != 0)
    assert torch.allclose(names["result"], names["truth"], atol=0.1)
