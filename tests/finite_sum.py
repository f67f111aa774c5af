"""A least-squares problem whose terms disagree at the optimum, so that mini-batch noise never fades."""

from functools import partial

import torch
import torch.distributed as dist

from lowlight.optim import SAGA, SARAH, SPIDER, SVRG, FullGradient, MiniBatch, STNAdam

REDUCED = {
    "saga": SAGA,
    "saga_per_sample": partial(SAGA, block_size=1),
    "sarah": partial(SARAH, p=0.2, max_period=6),
    "sarah_guarded": partial(SARAH, p=0.2, max_ratio=1.5),
    "svrg": SVRG,
    "spider": SPIDER,
}
ESTIMATORS = REDUCED | {"sgd": MiniBatch, "full": FullGradient}


class LeastSquares:
    def __init__(self, count):
        data = torch.randn(count, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
        self.a, self.b = data[:, :3], data[:, 3]
        self.params = [torch.ones(size, dtype=torch.float64, requires_grad=True) for size in (2, 1)]
        self.calls = []

    def loss(self, indices):
        indices = list(indices)
        self.calls.append(indices)
        return (self.a[indices] @ torch.cat(self.params) - self.b[indices]).square().mean() / 2

    @property
    def x(self):
        return torch.cat(self.params).detach()

    @property
    def estimate(self):
        return torch.cat([param.grad for param in self.params])

    def gradient(self, x, indices=slice(None)):
        a, b = self.a[indices], self.b[indices]
        return a.T @ (a @ x - b) / len(b)


def solve_with_each(group=None):
    """For each estimator: x after 20 steps, and the number of samples that this process looked at."""
    results = {}
    for name, make in ESTIMATORS.items():
        problem = LeastSquares(11)
        estimator, optimizer = make(problem.params, 11, 2, process_group=group), STNAdam(problem.params)
        for _ in range(20):
            estimator.backward(problem.loss)
            optimizer.step()
        results[name] = problem.x, sum(map(len, problem.calls))
    return results


def solve_on_rank(rank, ranks, folder):
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=ranks)
    reductions, all_reduce = [], dist.all_reduce
    dist.all_reduce = lambda *args, **kwargs: reductions.append(all_reduce(*args, **kwargs))
    torch.save((solve_with_each(dist.group.WORLD), len(reductions)), folder / f"{rank}.pt")
    dist.destroy_process_group()
