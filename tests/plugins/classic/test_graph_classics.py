import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import Lasso

import imvc
from imvc.core.context import Context
from imvc.core.recipes import stage
from imvc.evaluation.scores import accuracy
from imvc.numerics.graphs import normalized_affinity, symmetrize
from imvc.numerics.linalg import polar, unit_rows
from imvc.plugins.classic.mmsc import Smoother
from imvc.plugins.classic.mvsc import _Subspaces

METHODS = ["mmsc", "amgl", "mlan", "swmc", "pairwise-ssc", "mvsc"]


@pytest.fixture
def points(rng):
    """Two views of three overlapping clusters, and a view of noise."""
    centres = np.repeat(1.5 * np.eye(3, 5), 20, axis=0)
    return [unit_rows(signal * centres + 0.4 * rng.normal(size=(60, 5))) for signal in (1, 1, 0)]


def graphs_of(points):
    return stage("knn-graph").fit(imvc.as_views(points), Context(3))


def solve(name, views, **params):
    context = Context(3)
    return stage(name, **params).fit(views, context), context.history["objective"]


@pytest.mark.parametrize("method", METHODS)
def test_the_completion_can_be_swapped_and_is_idle_on_complete_data(points, method):
    default = imvc.make(method, 3, random_state=0).fit_predict(points[:2])
    swapped = imvc.make(method, 3, random_state=0, completion="gaussian-fill")
    assert accuracy(default, swapped.fit_predict(points[:2])) == 1
    assert "gaussian-fill" in [each.name for each in swapped.stages_]


@pytest.mark.parametrize("name", ["amgl", "pairwise-ssc", "mvsc"])
def test_the_objective_never_rises(points, name):
    views = graphs_of(points) if name == "amgl" else imvc.as_views(points)
    _, trace = solve(name, views, tol=1e-6)
    assert np.diff(trace).max() <= 1e-6 * trace[0]
    assert trace[-1] < trace[0]


@pytest.mark.parametrize("name", ["amgl", "swmc", "mlan"])
def test_a_noise_view_gets_the_least_weight(points, name):
    views = imvc.as_views(points) if name == "mlan" else graphs_of(points)
    assert solve(name, views)[0].view_weights.argmin() == 2


def test_amgl_reports_its_objective(points):
    graphs = graphs_of(points)
    consensus, trace = solve("amgl", graphs)
    f = consensus.embedding
    laplacians = [np.eye(60) - normalized_affinity(symmetrize(v.values)) for v in graphs]
    assert trace[-1] == pytest.approx(sum(np.sqrt(np.trace(f.T @ x @ f)) for x in laplacians))


def test_swmc_returns_identical_block_graphs_unchanged():
    blocks = sparse.csr_array((np.kron(np.eye(3), np.ones((5, 5))) - np.eye(15)) / 4)
    consensus, _ = solve("swmc", imvc.as_views([blocks, blocks]))
    np.testing.assert_allclose(consensus.affinity.toarray(), blocks.toarray(), atol=1e-12)


def test_mlan_keeps_to_the_neighbours_in_any_unit(points):
    graph, scaled = (
        solve("mlan", imvc.as_views([unit * x for x in points]))[0].affinity.toarray()
        for unit in (1, 1e4)
    )
    np.testing.assert_allclose(graph, scaled, atol=1e-4)
    near = cdist(np.hstack(points), np.hstack(points)).argsort(axis=1).argsort(axis=1) <= 9
    assert not graph[~(near | near.T)].any()
    assert graph.sum() == pytest.approx(60)


@pytest.mark.parametrize("alpha", [0.01, 1, 100])
def test_the_smoother_of_mmsc_is_the_sum_of_inverses(points, alpha):
    affinities = [normalized_affinity(symmetrize(v.values)) for v in graphs_of(points)]
    exact = sum(np.linalg.inv((1 + alpha) * np.eye(60) - each) for each in affinities)
    found = Smoother(affinities, alpha) @ np.eye(60)
    assert np.linalg.norm(found - exact, 2) < 1e-3 * np.linalg.norm(exact, 2)


def test_mmsc_reports_the_full_objective_of_a_non_negative_indicator(points):
    graphs = graphs_of(points)
    consensus, trace = solve("mmsc", graphs, agreement=0.5)
    shared, total = consensus.memberships, 0
    for view in graphs:
        laplacian = np.eye(60) - normalized_affinity(symmetrize(view.values))
        own = 0.5 * np.linalg.solve(laplacian + 0.5 * np.eye(60), shared)
        total += np.vdot(own, laplacian @ own) + 0.5 * np.sum((shared - own) ** 2)
    assert trace[-1] == pytest.approx(total, rel=1e-2)
    assert shared.min() >= 0


def test_pairwise_ssc_without_agreement_is_a_lasso(rng):
    x = unit_rows(rng.normal(size=(15, 20)))
    params = {"agreement": 0, "n_candidates": None, "max_iter": 300, "tol": 0}
    consensus, _ = solve("pairwise-ssc", imvc.as_views([x]), **params)
    lasso = Lasso(0.1 / (2 * 20), fit_intercept=False, tol=1e-10)
    codes = [np.insert(lasso.fit(np.delete(x, i, 0).T, x[i]).coef_, i, 0) for i in range(15)]
    np.testing.assert_allclose(consensus.affinity.toarray(), symmetrize(np.abs(codes)), atol=5e-3)


def test_a_sweep_of_mvsc_over_all_samples_is_the_plain_column_sweep(rng):
    x, embedding = unit_rows(rng.normal(size=(20, 6))), polar(rng.normal(size=(20, 3)))
    model = _Subspaces(x, 20, 3.0)
    z, padded = model.graph().toarray(), np.column_stack([x, np.full(20, 3)])
    prices = cdist(embedding, embedding, "sqeuclidean") / 4
    for j in range(20):
        z[:, j] = 0
        fit = (padded - z @ padded) @ padded[j]
        z[:, j] = np.sign(fit) * np.maximum(np.abs(fit) - prices[:, j], 0) / 10
        z[j, j] = 0
    model.update(embedding, 1.0, 0.1)
    np.testing.assert_allclose(model.graph().toarray(), np.abs(z), atol=1e-5)
