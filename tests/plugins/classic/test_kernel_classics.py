"""The classic kernel and projection solvers against their papers' plain updates."""

import numpy as np
import pytest

import imvc
from imvc.numerics.graphs import normalized_affinity
from imvc.numerics.linalg import one_hot, unit_rows
from imvc.numerics.subspaces import overlap

K = 3


def fit(name, views, **params):
    context = imvc.Context(K)
    return imvc.stage(name, **params).fit(views, context), context.history.get("objective")


def top(matrix):
    return np.linalg.eigh(matrix)[1][:, -K:]


@pytest.fixture(scope="module")
def views():
    arrays, _, _ = imvc.make_blobs((25,) * 3, (5, 8, 6), separation=4)
    return fit("gaussian-kernel", imvc.as_views(arrays))[0]


def test_cotrain_follows_the_published_updates(views):
    bases = [top(normalized_affinity(view.values)) for view in views]
    for _ in range(3):
        total = sum(b @ b.T for b in bases)
        graphs = [(total - b @ b.T) @ v.values for b, v in zip(bases, views, strict=True)]
        bases = [top(normalized_affinity(graph + graph.T)) for graph in graphs]
    expected = np.hstack([unit_rows(basis) for basis in bases])
    found = fit("cotrain", views, n_rounds=3)[0].embedding
    assert np.allclose(found @ found.T, expected @ expected.T, atol=1e-5)


def test_coreg_pairwise_follows_the_published_updates(views):
    affinities = [normalized_affinity(view.values) for view in views]
    bases = [top(affinity) for affinity in affinities]
    for v in [0, 1, 2] * 4:
        bases[v] = top(affinities[v] + 0.05 * sum(b @ b.T for b in bases if b is not bases[v]))
    result, trace = fit("coreg-pairwise", views, agreement=0.05, max_iter=4, tol=0)
    assert min(map(overlap, np.hsplit(result.embedding, 3), bases, strict=True)) > K - 1e-4
    assert np.diff(trace).min() > 0


def test_coreg_centroid_follows_the_published_updates(views):
    affinities = [normalized_affinity(view.values) for view in views]
    centroid = top(sum(b @ b.T for b in map(top, affinities)))
    for _ in range(4):
        bases = [top(affinity + 0.05 * centroid @ centroid.T) for affinity in affinities]
        centroid = top(sum(b @ b.T for b in bases))
    result, trace = fit("coreg-centroid", views, agreement=0.05, max_iter=4, tol=0)
    assert overlap(result.embedding, centroid) > K - 1e-4
    assert np.diff(trace).min() > 0


def test_mvkkm_reports_its_objective_and_distrusts_noise(views, rng):
    noise = rng.normal(size=(75, 10))
    noisy = views.with_values([views[0].values, views[1].values, noise @ noise.T])
    result, trace = fit("mvkkm", noisy, power=2)
    members = one_hot(result.memberships.argmax(axis=1), K)
    within = np.eye(75) - members / members.sum(axis=0) @ members.T
    scatters = np.array(
        [
            np.vdot(v.values, within) / (2 * v.values.trace() / 75 - 2 * v.values.mean())
            for v in noisy
        ]
    )
    assert np.allclose(result.view_weights, 1 / scatters / (1 / scatters).sum())
    assert trace[-1] == pytest.approx(result.view_weights**2 @ scatters)
    assert np.diff(trace).max() < 1e-9
    assert result.view_weights.argmin() == 2


def test_cca_finds_the_canonical_variates_under_any_linear_map(rng):
    first = rng.normal(size=(80, 4))
    second = first[:, :3] * [3, 1, 0.3] + rng.normal(size=(80, 3))
    bases = [np.linalg.qr(view - view.mean(axis=0))[0] for view in (first, second)]
    left, _, right = np.linalg.svd(bases[0].T @ bases[1])
    expected = (bases[0] @ left[:, :2] + bases[1] @ right[:2].T) / np.sqrt(8)
    mapped = imvc.as_views([first @ rng.normal(size=(4, 4)) + 5, second])
    found = fit("cca", mapped, regularization=0)[0].embedding
    assert np.allclose(found @ found.T, expected @ expected.T)


@pytest.mark.parametrize(
    "method", ["cotrain", "coreg-pairwise", "coreg-centroid", "mvkkm", "cca", "kcca"]
)
def test_the_completion_can_be_swapped_and_matters_only_where_views_are_missing(method):
    arrays, mask, _ = imvc.make_blobs((20, 20, 20), separation=12)
    models = [imvc.make(method, K, random_state=0, **k) for k in ({}, {"completion": "mean-fill"})]
    assert np.allclose(*(model.fit_transform(arrays) for model in models))
    assert not np.allclose(*(model.fit_transform(arrays, mask=mask) for model in models))
