import itertools

import numpy as np
import pytest
import torch
from helpers import picture
from scipy.optimize import lsq_linear

from lowlight.classical import low_rank
from lowlight.classical.dehz import DeHz
from lowlight.classical.lime import LIME, solve_exactly
from lowlight.classical.lr3m import LR3M
from lowlight.classical.npe import NPE
from lowlight.classical.operators import gradient, gradient_adjoint, solve_uniform, solve_weighted

SHAPES = [(7, 9), (1, 5), (4, 1), (1, 1)]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def dense_d(height, width):
    def one_axis(n):
        return np.vstack([np.diff(np.eye(n), axis=0), np.zeros(n)])

    return np.vstack([np.kron(np.eye(height), one_axis(width)), np.kron(one_axis(height), np.eye(width))])


def dense_weighted(weights, rhs):
    d = dense_d(*rhs.shape)
    return np.linalg.solve(np.eye(rhs.size) + d.T @ (weights.reshape(-1, 1) * d), rhs.ravel()).reshape(rhs.shape)


def total_variation_optimum(rough, weights):
    """argmin ||rough - x||^2 + ||weights Dx||_1, from its dual: least squares in a box."""
    d, bound = dense_d(*rough.shape), weights.ravel()
    dual = lsq_linear(d.T / 2, rough.ravel(), (-bound, bound), tol=1e-14).x
    return rough - (d.T @ dual / 2).reshape(rough.shape)


@pytest.mark.parametrize("shape", SHAPES)
def test_operators_and_solvers_equal_dense_matrices(rng, shape):
    x, y, d = rng.random(shape), 10 ** rng.uniform(-2, 5, (2, *shape)), dense_d(*shape)
    np.testing.assert_allclose(gradient(x).ravel(), d @ x.ravel(), atol=1e-12)
    np.testing.assert_allclose(gradient_adjoint(y).ravel(), d.T @ y.ravel(), atol=1e-9)
    np.testing.assert_allclose(solve_uniform(2, 6, x), dense_weighted(np.full(y.shape, 3), x / 2))
    np.testing.assert_allclose(solve_weighted(y, x), dense_weighted(y, x))


def test_limes_exact_solver_reaches_the_optimum(rng):
    rough, weights = rng.random((7, 9)), rng.uniform(0.02, 0.3, (2, 7, 9))
    best = total_variation_optimum(rough, weights)
    reached, least = (
        np.square(t - rough).sum() + abs(weights * gradient(t)).sum() for t in (solve_exactly(rough, weights), best)
    )
    assert least <= reached < 1.001 * least
    np.testing.assert_allclose(solve_exactly(rough, weights, growth=1, iterations=5000), best, atol=1e-4)


def test_limes_sped_up_solver_equals_a_dense_solve(rng):
    image = rng.random((3, 9, 11))
    edges = (dense_d(9, 11) @ image.max(0).ravel()).reshape(2, 9, 11)
    window = np.exp(-(np.mgrid[-7:8, -7:8] ** 2).sum(0) / 8)
    views = np.lib.stride_tricks.sliding_window_view(
        np.pad(edges, [(0, 0), (7, 7), (7, 7)], "symmetric"), (15, 15), (1, 2)
    )
    weights = 0.15 / (abs((views * window).sum((3, 4)) / window.sum()) + 1e-3) / (abs(edges) + 1e-3)
    np.testing.assert_allclose(LIME().estimate(image)[0], dense_weighted(weights, image.max(0)))


def test_limes_denoising_removes_noise_where_it_is_dark(rng):
    image = (0.02 + rng.normal(0, 0.003, (1, 40, 40))).repeat(3, 0)
    plain, clean = (LIME(noise=noise).relight(image, np.full((1, 40, 40), 0.02))[0] for noise in (0, 25))
    assert clean.std() < plain.std() / 3
    assert clean.mean() == pytest.approx(plain.mean(), rel=0.01)


def test_npes_two_steps_solve_their_problems(rng):
    npe, target = NPE(), rng.uniform(0.1, 0.9, (7, 9))
    r, dual = np.zeros((7, 9)), np.zeros((2, 7, 9))
    for _ in range(2000):
        r, dual = npe.reflectance_step(target, r, dual)
    np.testing.assert_allclose(r, total_variation_optimum(target, np.full((2, 7, 9), 0.01)), atol=1e-4)
    light, d = npe.illumination_step(target, 0.3).ravel(), dense_d(7, 9)
    np.testing.assert_allclose(light - target.ravel() + 1000 * d.T @ d @ light + 0.1 * (light - 0.3), 0, atol=1e-9)


def test_npes_layers_rebuild_the_input():
    image = torch.tensor(picture(0) // 5).permute(2, 0, 1)[None] / 255
    layers = NPE()(image)
    assert (layers["reflectance"] * layers["illumination"] - image).abs().mean() < 1 / 255


def test_dehz_under_white_airlight_divides_by_the_transmission():
    image = np.zeros((3, 20, 60))
    image[..., 20:40], image[..., 40:] = 0.05, 0.5
    airlight = DeHz().estimate(image)
    assert airlight.ravel().tolist() == [1, 1, 1]
    output = DeHz().relight(image, airlight)[0][0, 10]
    assert output[[10, 30, 50]] == pytest.approx([0, 0.05 / (2 * 0.24**2), 0.5 / 0.6])


def test_lr3ms_admm_reaches_the_optimum_of_its_smooth_terms(rng):
    method, s, light = LR3M(noise=0, iterations=600), rng.random((3, 6, 7)) / 4, rng.uniform(0.2, 0.6, (1, 6, 7))
    r, d = method.reflectance(s, light, growth=1), dense_d(6, 7)
    for colour in range(3):
        ds = d @ s[colour].ravel()
        g = (1 + 2.5 * np.exp(-abs(ds) * 25.5)) * ds * (abs(ds) >= 0.5 / 255)
        slope = (light * (r[colour] * light - s[colour])).ravel() + 2 * d.T @ (d @ r[colour].ravel() - g)
        np.testing.assert_allclose(slope, 0, atol=1e-8)


def literal_low_rank(noisy, level):
    """The authors' denoiser: one patch and one SVD at a time."""
    rows, columns = (n - 6 for n in noisy.shape[1:])
    ys, xs = (sorted({*range(0, n, 6), *range((n - 1) // 6 * 6, n)}) for n in (rows, columns))

    def patch(image, corner):
        return image[:, corner[0] : corner[0] + 7, corner[1] : corner[1] + 7]

    groups = []
    for x, y in itertools.product(xs, ys):
        near = [c for c in np.ndindex(rows, columns) if max(abs(c[0] - y), abs(c[1] - x)) <= 25]
        distances = {c: np.square(patch(noisy, c) - patch(noisy, (y, x))).sum() for c in near}
        groups.append(sorted(near, key=distances.get)[:40])
    image = noisy
    for factor in (1, 0.65):
        image = image + 0.23 * (noisy - image)
        s, estimates = factor * np.sqrt(abs(level**2 - np.mean((image - noisy) ** 2))), {}
        for group in groups:
            matrix = np.stack([patch(image, corner).ravel() for corner in group], 1)
            mean = matrix.mean(1, keepdims=True)
            u, sv, vt = np.linalg.svd(matrix - mean, full_matrices=False)
            sv = np.maximum(sv - 2.9 * np.sqrt(2) * s**2 / (np.sqrt(np.maximum(sv**2 / 40 - s**2, 0)) + 2.2e-16), 0)
            for corner, column in zip(group, (u * sv @ vt + mean).T, strict=True):
                estimates[corner] = column.reshape(3, 7, 7), (147 - np.count_nonzero(sv)) / 147
        total, weights = np.zeros_like(image), np.zeros_like(image)
        for corner, (estimate, weight) in estimates.items():
            patch(total, corner)[...] += weight * estimate
            patch(weights, corner)[...] += weight
        image = total / weights
    return image


def test_the_low_rank_step_equals_its_literal_form_and_denoises(rng):
    clean = np.kron(rng.uniform(50, 200, (3, 2, 4)), np.ones((10, 12)))
    noisy = clean + rng.normal(0, 10, clean.shape)
    denoised = low_rank.denoise_low_rank(torch.tensor(noisy), 10).numpy()
    np.testing.assert_allclose(denoised, literal_low_rank(noisy, 10), atol=1e-6)
    assert (denoised - clean).std() < 8
