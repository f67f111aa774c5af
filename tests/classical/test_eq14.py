"""Eq. (14) for one image, against its formula written out, and against a search of tiny cases."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import picture
from scipy import optimize

from lowlight.classical.eq14 import Problem, Solver, Weights
from lowlight.classical.eq14.groups import PatchGroups
from lowlight.classical.eq14.nuclear import GroupNuclear
from lowlight.classical.lr3m import LR3M
from lowlight.inference import Enhancer
from lowlight.inference.methods import load_method
from lowlight.inference.tiles import enhance_layers
from lowlight.optim import SAGA, STNAdam
from lowlight.studies.reproduction.rows import EQ14


def differences(x):
    return np.stack([np.diff(x, axis=2, append=x[..., -1:]), np.diff(x, axis=1, append=x[:, -1:])])


def written_out(r, light, image, wanted, weights, places):
    stacks = r.ravel()[places]
    nuclear = np.linalg.svd(stacks - stacks.mean(1, keepdims=True), compute_uv=False).sum()
    smooth = np.square(r * light - image).sum() + weights.gradient * np.square(differences(r) - wanted).sum()
    return smooth + weights.l_half * np.sqrt(abs(differences(light))).sum() + weights.nuclear * nuclear


def make(image, weights, light=None, **sizes):
    wanted, groups = LR3M().adjusted_gradient(image), PatchGroups(torch.tensor(image), **sizes)
    light = image.mean(0, keepdims=True) if light is None else light
    problem = Problem(torch.tensor(image), torch.tensor(light), torch.tensor(wanted), weights, groups)
    places = groups.gather(torch.arange(image.size)).numpy()
    return problem, lambda r, light: written_out(r, light, image, wanted, weights, places)


def test_groups_hold_every_entry_once_and_like_patches_together():
    kinds = torch.randperm(64).view(1, 8, 8) % 4
    image = kinds.repeat_interleave(4, 1).repeat_interleave(4, 2).repeat(3, 1, 2) + 0.01 * torch.rand(3, 32, 64)
    groups = PatchGroups(image, shifts=[0])
    stacks = groups.gather(image)
    assert stacks.shape == (8, 16, 48)
    assert torch.equal(groups.add_up(stacks), image)
    assert stacks.std((1, 2)).max() < 0.01


def test_the_second_grid_is_shifted_by_half_a_patch_and_mirrored_at_the_border():
    image = np.random.default_rng(0).random((3, 32, 64))
    groups, mirrored = PatchGroups(torch.tensor(image)), np.pad(image, [(0, 0), (0, 2), (0, 2)], "symmetric")
    corners = [(y + shift, x + shift) for shift in (0, 2) for y in range(0, 32, 4) for x in range(0, 64, 4)]
    patches = [mirrored[:, y : y + 4, x : x + 4].ravel().tolist() for y, x in corners]
    stacks = groups.gather(torch.tensor(image))
    assert sorted(stacks.flatten(0, 1).tolist()) == sorted(patches)
    other = torch.randn_like(stacks)
    assert (groups.add_up(other).numpy() * image).sum() == pytest.approx((other * stacks).sum().item())


def test_f_and_g_add_up_to_eq_14_where_e_is_dl():
    rng, weights = np.random.default_rng(0), Weights(0.1, 0.2, 0.3, 0.4)
    problem, formula = make(rng.uniform(0.05, 0.5, (3, 8, 8)), weights, shifts=[0, 1], patch=2, block=4, members=2)
    r, _, edges = (unknown.detach() for unknown in problem.unknowns)
    r.mul_(torch.tensor(rng.uniform(0.5, 1.5, r.shape)))
    layers = [layer.numpy() for layer in problem.layers()]
    edges.copy_(torch.tensor(differences(layers[1]) / weights.slack**0.5))
    f = np.mean([problem.smooth([sample]).item() for sample in range(4)])
    g = problem.penalties[0].value(r) + problem.penalties[2].value(edges)
    assert f + g.item() == pytest.approx(formula(*layers))
    assert problem.objective(*problem.layers()) == pytest.approx(formula(*layers))


def dense_prox(x, t, weight, groups, units):
    """The true proximal map, by projected gradient ascent on its dual, with each group as a dense matrix."""
    picks = np.eye(x.size)[groups.gather(torch.arange(x.size)).numpy()] / units.ravel()
    operator = picks - picks.mean(1, keepdims=True)
    dual, size = np.zeros(operator.shape[:3]), np.linalg.norm(operator.reshape(-1, x.size), 2) ** -2
    for _ in range(2000):
        point = x.ravel() - np.tensordot(dual, operator, 3)
        u, s, vh = np.linalg.svd(dual + size * operator @ point, full_matrices=False)
        dual = u * np.minimum(s, t * weight)[:, None] @ vh
    return point.reshape(x.shape)


def penalty_and_point(shifts, spread):
    rng = np.random.default_rng(1)
    x, units = rng.normal(size=(2, 4, 8)), 0.7 + spread * rng.random((2, 4, 8))
    groups = PatchGroups(torch.tensor(x), shifts, patch=2, block=4, members=4)
    return GroupNuclear(0.3, groups, torch.tensor(units)), x, lambda t: dense_prox(x, t, 0.3, groups, units)


@pytest.mark.parametrize("t", [0.1, 5.0, 100.0])  # which zero none of the singular values, some, and all
def test_the_prox_of_disjoint_groups_is_the_minimiser(t):
    penalty, x, exact = penalty_and_point([0], spread=0)
    np.testing.assert_allclose(penalty.prox(torch.tensor(x), t), exact(t), atol=1e-8)


def test_the_prox_of_overlapping_groups_is_right_to_first_order_in_the_step():
    penalty, x, exact = penalty_and_point([0, 1], spread=1)
    errors = [np.linalg.norm(penalty.prox(torch.tensor(x), t).numpy() - exact(t)) / t for t in (0.1, 0.01, 0.001)]
    np.testing.assert_allclose(np.log10(errors[:-1]) - np.log10(errors[1:]), 1, atol=0.5)  # nearer 1 than 0 or 2


@pytest.mark.parametrize("t", [0.1, 5.0, 100.0])
def test_the_averaged_map_is_the_prox_of_a_convex_function(t):
    """Moreau: such a map has a symmetric Jacobian with eigenvalues in [0, 1]."""
    penalty, x, _ = penalty_and_point([0, 1], spread=1)
    nudges = 1e-5 * torch.eye(x.size, dtype=torch.float64).view(-1, *x.shape)
    ahead, behind = (torch.stack([penalty.prox(torch.tensor(x) + d, t) for d in ds]) for ds in (nudges, -nudges))
    jacobian = (ahead - behind).flatten(1).numpy() / 2e-5
    np.testing.assert_allclose(jacobian, jacobian.T, atol=1e-6)
    assert np.abs(np.linalg.eigvalsh(jacobian) - 0.5).max() <= 0.5 + 1e-6


@pytest.mark.parametrize("levels", [[[0.1, 0.12], [0.11, 0.13]], [[0.1, 0.8], [0.12, 0.84]]])
def test_on_four_pixels_it_finds_the_minimum_of_a_global_search(levels):
    image, weights = np.array([levels]), Weights(l_half=0.01, nuclear=0.002, gradient=0.05, slack=0.5)
    problem, _ = make(image, weights, shifts=[0], patch=1, block=2, members=4)
    *_, (_, result) = Solver(STNAdam, SAGA, 0.3, passes=400).iterates(problem)
    found, s, g = np.concatenate(result()).ravel(), image.reshape(4, 1), LR3M().adjusted_gradient(image).reshape(8, 1)
    d = np.stack([differences(pixel.reshape(1, 2, 2)).ravel() for pixel in np.eye(4)], axis=1)
    grid = np.linspace(0, 1, 2001)
    tied = (weights.l_half * grid**0.5 + (grid[:, None] - grid) ** 2 / (2 * weights.slack)).min(1)  # over E

    def cost(x, relaxed=True):
        r, light = x.reshape(2, 4, -1)
        light = light * found[4:].mean() / light.mean(0)  # R and L may trade a factor almost freely
        edges = np.interp(abs(d @ light), grid, tied) if relaxed else weights.l_half * abs(d @ light) ** 0.5
        smooth = np.square(r * light - s).sum(0) + weights.gradient * np.square(d @ r - g).sum(0)
        return smooth + edges.sum(0) + weights.nuclear * np.linalg.norm(r - r.mean(0), axis=0)

    relaxed, exact = (
        optimize.differential_evolution(
            cost,
            [(0.01, 3)] * 8,
            (flag,),
            seed=0,
            tol=1e-4,
            polish=False,
            vectorized=True,
            updating="deferred",
        ).fun
        for flag in (True, False)
    )
    assert cost(found).item() == pytest.approx(relaxed, rel=0.01)
    # Each of the four differences gains less from the slack than it costs at the prox's threshold.
    assert relaxed <= exact <= relaxed + 4 * weights.l_half * (1.5 * (weights.l_half * weights.slack) ** (2 / 3)) ** 0.5


@pytest.mark.parametrize("name", EQ14)
def test_every_rule_lowers_the_objective_of_a_noisy_picture_with_lamps(name):
    rng = np.random.default_rng(0)
    image = (picture(0, 30, 60).transpose(2, 0, 1) / 2550 + rng.normal(0, 0.008, (3, 30, 60))).clip(0, 1)
    image[0, ::7, ::9], image[:, 20:, 50:] = 1, 1
    solver, image = load_method(None, name, "float32"), image.astype(np.float32)
    problem = solver.problem(image, solver.estimate(image))
    start = problem.objective(*problem.layers())
    *_, (passes, result) = solver.iterates(problem)
    assert solver.passes <= passes < solver.passes + 1
    assert problem.objective(*result()) < start


@pytest.mark.parametrize("name", ["lr3m_stnadam_saga", "lr3m_stnadam_sarah"])
@pytest.mark.parametrize("level", [0, 20, 255])
def test_a_flat_picture_stays_flat(name, level):
    output = Enhancer(method=name)(np.full((9, 33, 3), level, np.uint8))
    assert np.ptp(output) <= 1
    assert output.min() >= level - 1


def test_tiles_leave_no_seam():
    solver = replace(load_method(None, "lr3m_stnadam_saga", "float32"), passes=3)
    dark = picture(1, 32, 256) // 8
    whole, tiled = (enhance_layers(solver, dark, ["enhanced"], tile=tile)["enhanced"] for tile in (None, 128))
    assert np.abs(whole.astype(int) - tiled)[:, 120:136].mean() < 1
