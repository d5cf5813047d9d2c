"""Each solver against its paper's updates, written plainly on n x n matrices."""

from dataclasses import replace

import numpy as np
import pytest

import imvc
from imvc.numerics.kernels import FactoredKernel, kernel_eigen, kernel_factor
from imvc.numerics.linalg import dense, polar, scatter_rows
from imvc.numerics.subspaces import overlap
from imvc.plugins.kernel.completion import mean_filled_factor
from imvc.plugins.kernel.limkkc import shared_neighborhoods
from imvc.plugins.kernel.mkkm_ik_mkc import best_weights, kernel_target

N, K = 75, 3
EYE = np.eye(N)


def fit(name, views, **params):
    context = imvc.Context(K)
    return imvc.stage(name, **params).fit(views, context), context.history.get("objective")


@pytest.fixture(scope="module")
def views():
    arrays, mask, _ = imvc.make_blobs((25,) * 3, (5, 8, 6, 4), separation=4)
    kernels = fit("center-kernel", fit("gaussian-kernel", imvc.as_views(arrays, mask))[0])[0]
    return kernels.with_views(replace(view, kind=imvc.Kind.KERNELS) for view in kernels)


def top(matrix):
    return np.linalg.eigh(matrix)[1][:, -K:]


def zero_filled(view):
    return EYE[:, view.rows] @ view.values @ EYE[view.rows]


def completed(view, cost, ridge):
    gap = np.setdiff1d(np.arange(N), view.rows)
    spread = EYE[:, view.rows]
    spread[gap] = -np.linalg.solve((cost + ridge * EYE)[np.ix_(gap, gap)], cost[gap][:, view.rows])
    return spread @ view.values @ spread.T


def plain_mkkm(views, counts, ridge, n_rounds):
    kernels, beta, trace = np.array([zero_filled(view) for view in views]), np.ones(4) / 4, []
    for _ in range(n_rounds):
        embedding = top(counts * np.tensordot(beta**2, kernels, 1))
        cost = counts * (EYE - embedding @ embedding.T)
        kernels = np.array([completed(view, cost, ridge) for view in views])
        losses = np.tensordot(kernels, cost)
        beta = 1 / losses / (1 / losses).sum()
        trace.append(beta**2 @ losses)
    return beta, trace


def test_mkkm_ik_follows_the_published_updates(views):
    result, trace = fit("mkkm-ik", views, balance=False, max_iter=8, tol=0)
    beta, expected = plain_mkkm(views, 1, 1e-3, 8)
    assert np.allclose(trace, expected, rtol=1e-3)
    assert np.allclose(result.view_weights, beta, atol=1e-3)


def test_limkkc_follows_the_published_updates(views):
    result, trace = fit("limkkc", views, balance=False, neighborhood=0.4, max_iter=8, tol=0)
    counts = shared_neighborhoods(sum(map(zero_filled, views)), 30)
    beta, expected = plain_mkkm(views, counts / N, 1e-4, 8)
    assert np.allclose(trace, expected, rtol=2e-3)
    assert np.allclose(result.view_weights, beta, atol=2e-3)


def test_shared_neighborhoods_count_pairs():
    kernel = -np.abs(np.subtract.outer([0, 1.0, 3], [0, 1, 3]))
    assert shared_neighborhoods(kernel, 2).tolist() == [[2, 2, 0], [2, 3, 1], [0, 1, 1]]


def test_ckkimc_follows_the_published_updates(views):
    kernels = [zero_filled(view) for view in views]
    pull = np.mean([np.linalg.eigvalsh(kernel)[-K:] for kernel in kernels])
    bases = [top(kernel) for kernel in kernels]
    for _ in range(6):
        consensus = top(sum(b @ b.T for b in bases))
        bases = [top(kernel + pull * consensus @ consensus.T) for kernel in kernels]
        kernels = [completed(v, EYE - b @ b.T, 1e-3) for v, b in zip(views, bases, strict=True)]
    result, _ = fit("ckkimc", views, max_iter=6, tol=0)
    assert overlap(result.embedding, top(sum(b @ b.T for b in bases))) > K - 1e-3


def test_lf_imvc_follows_the_published_updates(views):
    bases = [top(zero_filled(view)) for view in views]
    consensus, parts = top(sum(b @ b.T for b in bases)), bases
    rotations = [polar(b.T @ consensus) for b in bases]
    for _ in range(5):
        consensus = polar(sum(map(np.matmul, parts, rotations, strict=True)))
        rotations = [polar(part.T @ consensus) for part in parts]
        parts = [polar(consensus @ r.T + 0.5 * b) for r, b in zip(rotations, bases, strict=True)]
    result, _ = fit("lf-imvc", views, regularization=0.5, max_iter=5, tol=0)
    assert overlap(result.embedding, consensus) == pytest.approx(K)


@pytest.mark.parametrize("weight", [0, 2])
def test_ee_imvc_follows_the_published_updates(views, weight):
    parts, beta = [top(zero_filled(view)) for view in views], np.full(4, 0.5)
    prior = top(sum(map(zero_filled, views)) if weight else sum(p @ p.T for p in parts))
    rotations = [polar(part.T @ prior) for part in parts]
    for _ in range(5):
        aligned = np.array(list(map(np.matmul, parts, rotations, strict=True)))
        consensus = polar(np.tensordot(beta, aligned, 1) + weight * prior)
        rotations = [polar(part.T @ consensus) for part in parts]
        for part, rotation, seen in zip(parts, rotations, views.mask.T, strict=True):
            part[~seen] = polar(consensus[~seen] @ rotation.T)
        beta = np.tensordot(list(map(np.matmul, parts, rotations, strict=True)), consensus)
        beta /= np.linalg.norm(beta)
    result, _ = fit("ee-imvc", views, regularization=weight, max_iter=5, tol=0)
    assert overlap(result.embedding, consensus) == pytest.approx(K)
    assert np.allclose(result.view_weights, beta)


def test_the_steps_of_mkkm_ik_mkc_minimise_its_objective(views, rng):
    factors = [mean_filled_factor(view, N) for view in views]
    kernels = np.array([factor @ factor.T for factor in factors])
    embedding, beta, penalty = top(kernels.sum(axis=0)), np.array([0.1, 0.2, 0.3, 0.4]), 0.05

    def objective(kernels, beta):
        fit = beta**2 @ np.tensordot(kernels, EYE - embedding @ embedding.T)
        others = np.tensordot(beta * (1 - np.eye(4)), kernels, 1)
        return fit + penalty / 2 * np.square(kernels - others).sum()

    best, value = best_weights(factors, embedding, penalty)
    assert value == pytest.approx(objective(kernels, best))
    assert all(objective(kernels, 0.99 * best + 0.01 * corner) > value for corner in np.eye(4))

    pairs = [kernel_eigen(kernel, N) for kernel in kernels]
    kernels[1] = kernel_target(views[1], 1, pairs, beta, embedding, penalty) @ EYE
    assert np.allclose(kernels[1], kernels[1].T)
    assert np.allclose(kernels[1][np.ix_(views[1].rows, views[1].rows)], views[1].values)
    nudge = np.zeros_like(kernels)
    nudge[1] = rng.normal(size=(N, N)) * ~np.outer(views.mask[:, 1], views.mask[:, 1])
    assert objective(kernels + nudge, beta) == pytest.approx(objective(kernels - nudge, beta))


def test_mkkm_ik_mkc_at_low_rank_is_near_the_exact_form(views):
    exact, quick = fit("mkkm-ik-mkc", views)[0], fit("mkkm-ik-mkc", views, rank=15)[0]
    assert overlap(exact.embedding, quick.embedding) > K - 0.02


@pytest.mark.parametrize(
    ("name", "params", "direction"),
    [
        ("mkkm-ik", {"ridge": 1e-9}, -1),
        ("ckkimc", {"ridge": 1e-9}, -1),
        ("limkkc", {}, -1),
        ("lf-imvc", {}, 1),
        ("ee-imvc", {}, 1),
    ],
)
def test_objectives_are_monotone_whatever_the_storage(views, name, params, direction):
    result, trace = fit(name, views, **params)
    assert (direction * np.diff(trace)).min() > -1e-5 * trace[0]
    assert np.allclose(result.embedding.T @ result.embedding, np.eye(K), atol=1e-5)
    factored = views.with_values(FactoredKernel(kernel_factor(view.values)) for view in views)
    assert overlap(result.embedding, fit(name, factored, **params)[0].embedding) > K - 1e-3


def test_balance_keeps_a_rare_view_from_taking_the_weight(views):
    mask = np.ones((N, 4), dtype=bool)
    mask[30:, 0] = False
    rare = views.hide(mask)
    assert fit("mkkm-ik", rare, balance=False)[0].view_weights.argmax() == 0
    assert fit("mkkm-ik", rare)[0].view_weights.argmin() == 0


def test_late_fusion_is_the_same_from_kernels_and_their_embeddings(views):
    bases = [top(zero_filled(view)) for view in views]
    expected = top(sum(b @ b.T for b in bases))
    embedded = fit("spectral-embedding", views)[0]
    embedded = embedded.with_views(replace(view, kind=imvc.Kind.FEATURES) for view in embedded)
    assert overlap(scatter_rows(embedded[0].values, views[0].rows, N), bases[0]) == pytest.approx(K)
    for given in (views, embedded):
        assert overlap(fit("late-fusion", given)[0].embedding, expected) == pytest.approx(K)


def test_kcca_solves_the_dual_eigenproblem(views):
    pair = fit("mean-kernel-completion", views.with_views(views.views[:2]))[0]
    kernels = [dense(v.values) for v in fit("center-kernel", pair, unit_diagonal=False)[0]]
    # K (K² + κK)^(-1/2), which takes whitened coefficients to scores.
    roots = []
    for values, vectors in map(np.linalg.eigh, kernels):
        roots.append(vectors * np.sqrt(values.clip(0) / (values + 0.1 * values[-1])) @ vectors.T)
    left, _, right = np.linalg.svd(roots[0] @ roots[1])
    expected = (roots[0] @ left[:, :K] + roots[1] @ right[:K].T) / np.sqrt(8)
    found = fit("kcca", pair, regularization=0.1)[0].embedding
    assert np.allclose(found @ found.T, expected @ expected.T, atol=1e-7)
