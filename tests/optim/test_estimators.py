import copy
import io
import itertools

import pytest
import torch
from finite_sum import ESTIMATORS, REDUCED, LeastSquares, solve_on_rank, solve_with_each

from lowlight.optim import SAGA, SARAH, SPIDER, SVRG, MiniBatch, STNAdam


def walk(problem, estimator, optimizer, steps):
    """The estimate's error at each step."""
    errors = []
    for _ in range(steps):
        estimator.backward(problem.loss)
        errors.append((problem.estimate - problem.gradient(problem.x)).norm().item())
        optimizer.step()
    return errors


@pytest.mark.parametrize(
    ("make", "settings", "population", "drawn"),
    [
        (MiniBatch, {}, 7, 4),
        (SVRG, {"period": 50}, 7, 4),
        (SAGA, {"block_size": 1}, 7, 4),
        (SAGA, {"block_size": 2}, 4, 2),  # blocks of unequal sizes
        (SAGA, {}, 2, 1),
    ],
)
def test_unbiased_over_all_batches(make, settings, population, drawn):
    problem = LeastSquares(7)
    estimator = make(problem.params, 7, 4, **settings)
    walk(problem, estimator, torch.optim.SGD(problem.params, lr=0.2), 5)
    state, estimates = estimator.state_dict(), []
    for choice in itertools.combinations(range(population), drawn):
        estimator.load_state_dict(state)
        estimator._choose = lambda *_, choice=choice: list(choice)
        estimator.backward(problem.loss)
        estimates.append(problem.estimate)
    assert torch.stack(estimates).std(0).min() > 1e-4
    torch.testing.assert_close(torch.stack(estimates).mean(0), problem.gradient(problem.x), rtol=0, atol=1e-12)


@pytest.mark.parametrize("rule", [torch.optim.SGD, STNAdam])
@pytest.mark.parametrize("name", [*REDUCED, "sgd"])
def test_the_error_falls_to_zero_only_with_variance_reduction(name, rule):
    problem = LeastSquares(22)
    optimizer = rule(problem.params, lr=0.1, **({"eps": 1.0} if rule is STNAdam else {}))
    late = walk(problem, ESTIMATORS[name](problem.params, 22, 4), optimizer, 700)[-30:]
    assert max(late) < 1e-6 if name in REDUCED else sum(late) / 30 > 0.2


def test_sarah_is_the_papers_recursion():
    problem = LeastSquares(10)
    estimator, optimizer = SARAH(problem.params, 10, 2, p=0.2), torch.optim.SGD(problem.params, lr=0.1)
    expected = previous = None
    restarts = 0
    for _ in range(500):
        x, problem.calls = problem.x, []
        estimator.backward(problem.loss)
        if len(problem.calls) == 5:
            expected, restarts = problem.gradient(x), restarts + 1
        else:
            batch, again = problem.calls
            assert batch == again
            expected = problem.gradient(x, batch) - problem.gradient(previous, batch) + expected
        torch.testing.assert_close(problem.estimate, expected, rtol=0, atol=1e-12)
        assert torch.equal(problem.x, x)
        optimizer.step()
        previous = x
    assert 70 < restarts < 130


@pytest.mark.parametrize(("make", "settings"), [(SARAH, {"p": 1e-9, "max_period": 4}), (SPIDER, {"period": 4})])
def test_restarts_come_on_time(make, settings):
    problem = LeastSquares(10)
    errors = walk(problem, make(problem.params, 10, 2, **settings), torch.optim.SGD(problem.params, lr=0.1), 12)
    assert [step for step, error in enumerate(errors) if error < 1e-12] == [0, 4, 8]


@pytest.mark.parametrize(("make", "settings"), [(SARAH, {"p": 1e-9}), (SPIDER, {"period": 100})])
@pytest.mark.parametrize("max_ratio", [None, 3])
def test_an_estimate_left_far_too_long_is_replaced(make, settings, max_ratio):
    problem = LeastSquares(10)
    estimator = make(problem.params, 10, 2, max_ratio=max_ratio, **settings)
    optimizer = torch.optim.SGD(problem.params, lr=0.01)
    problem.params[0].data += 1000  # where gradients are steep
    walk(problem, estimator, optimizer, 1)
    problem.params[0].data.zero_()
    [error] = walk(problem, estimator, optimizer, 1)
    assert error > 100 if max_ratio is None else error < 1e-12
    assert estimator.gradients == (7 if max_ratio is None else 12)


@pytest.mark.parametrize("make", ESTIMATORS.values(), ids=ESTIMATORS)
def test_it_counts_its_work_and_resumes_exactly(make):
    problem = LeastSquares(11)
    estimator = make(problem.params, 11, 4, seed=3)
    walk(problem, estimator, torch.optim.SGD(problem.params, lr=0.1), 5)
    assert estimator.gradients == sum(map(len, problem.calls)) / 4
    assert max(map(len, problem.calls)) <= 4
    for param in problem.params:
        param.grad.zero_()  # what callers do to .grad must not reach the estimator's memory
    torch.save(estimator.state_dict(), file := io.BytesIO())
    twin = copy.deepcopy(problem)
    resumed = make(twin.params, 11, 4, seed=3)
    resumed.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    unbroken = LeastSquares(11)
    walk(unbroken, make(unbroken.params, 11, 4, seed=3), torch.optim.SGD(unbroken.params, lr=0.1), 15)
    walk(twin, resumed, torch.optim.SGD(twin.params, lr=0.1), 10)
    assert torch.equal(twin.x, unbroken.x)


@pytest.mark.slow
def test_three_ranks_share_the_work_and_take_one_ranks_steps(tmp_path):
    torch.multiprocessing.spawn(solve_on_rank, (3, tmp_path), 3)  # more ranks than a batch has samples
    results, reductions = zip(*(torch.load(tmp_path / f"{rank}.pt") for rank in range(3)), strict=True)
    assert set(reductions) == {20 * len(ESTIMATORS) + 2}  # one a step, and one for each restart that max_ratio calls
    for name, (x, work) in solve_with_each().items():
        torch.testing.assert_close(results[0][name][0], x, rtol=0, atol=1e-12)
        assert all(torch.equal(result[name][0], results[0][name][0]) for result in results)
        assert sum(result[name][1] for result in results) == work


@pytest.mark.parametrize(
    ("make", "bad"),
    [(SAGA, {"block_size": 3}), (SAGA, {"max_table_gb": 1e-9}), (SARAH, {"p": 0}), (SVRG, {"period": 0})],
)
def test_bad_settings_are_named(make, bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        make(LeastSquares(8).params, 8, 4, **bad)
