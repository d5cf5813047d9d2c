import numpy as np
import pytest
from scipy.spatial.distance import cdist

from imvc.core.errors import FitError
from imvc.numerics.eigen import dense_top_eigen
from imvc.numerics.graphs import laplacian, normalized_affinity, symmetrize
from imvc.numerics.linalg import polar, soft_threshold
from imvc.numerics.metric import Metric
from imvc.numerics.neighbor_weights import knn_graph
from imvc.numerics.simplex import project_simplex
from imvc.plugins.graph.imsc_agl import ImscAgl
from imvc.plugins.graph.low_rank_graph import FullGraph, LocalGraph
from imvc.plugins.graph.perturbation import residual_terms
from imvc.plugins.graph.scimc import MeanFilled, complete_embedding

COMPLETED = ("knn-graph", "graph-row-completion")


def padded(view, n):
    graph = np.zeros((n, n))
    graph[np.ix_(view.rows, view.rows)] = view.values.toarray()
    return graph


def test_a_missing_row_is_the_mean_of_the_observed_ones(features, run):
    graphs = np.array([padded(view, 60) for view in run(features, "knn-graph")[0]])
    mean = graphs.sum(axis=0) / features.counts[:, None]
    for view, graph, has in zip(run(features, *COMPLETED)[0], graphs, features.mask.T, strict=True):
        np.testing.assert_allclose(view.values.toarray(), np.where(has[:, None], graph, mean))
        np.testing.assert_allclose(view.values.sum(axis=1), 1)


def test_the_perturbation_programme_is_the_residual(features, run, rng):
    graphs = [normalized_affinity(symmetrize(v.values)) for v in run(features, *COMPLETED)[0]]
    pairs = [dense_top_eigen(graph.toarray(), 3) for graph in graphs]
    quadratic, linear = residual_terms(graphs, pairs)
    weights = rng.dirichlet(np.ones(3))
    fused = sum(w * graph for w, graph in zip(weights, graphs, strict=True))
    residual = sum(np.sum((fused @ u - u * d) ** 2) for d, u in pairs)
    constant = sum(d @ d for d, _ in pairs)
    assert weights @ quadratic @ weights - 2 * linear @ weights + constant == pytest.approx(
        residual
    )


def test_strong_smoothing_evens_the_perturbation_weights(features, run):
    def spread(smoothing):
        fusion = ("perturbation-fusion", {"smoothing": smoothing})
        return np.ptp(run(features, *COMPLETED, fusion)[0].view_weights)

    assert spread(1e6) < 1e-5 < spread(0)


def test_index_fusion_reaches_its_plain_fixed_point(features, run):
    fusion = ("index-graph-fusion", {"sparsity": 0.01, "tol": 0})
    consensus, history = run(features, "knn-graph", fusion)
    graphs = np.array([padded(view, 60) for view in consensus.views])
    weights, shared = consensus.view_weights, features.mask @ features.mask.T.astype(float)
    fused = soft_threshold(symmetrize(np.tensordot(weights, graphs, 1)), 0.005) / shared
    np.testing.assert_allclose(consensus.affinity.toarray(), fused, atol=1e-12)
    seen = [fused * np.outer(has, has) for has in features.mask.T]
    gaps = weights[:, None, None] * graphs - seen
    assert history["objective"][-1] == pytest.approx(np.sum(gaps**2) + 0.01 * fused.sum())
    assert np.ptp((gaps * graphs).sum(axis=(1, 2))) < 1e-6


def test_index_fusion_gives_a_noise_view_the_least_weight(features, run, rng):
    noisy = features.with_values(
        [rng.normal(size=(45, 6)), *(v.values for v in features.views[1:])]
    )
    assert run(noisy, "knn-graph", "index-graph-fusion")[0].view_weights.argmin() == 0


@pytest.mark.parametrize("fusion", ["index-graph-fusion", "awgf-imsc"])
def test_a_penalty_that_removes_every_edge_is_an_error(features, run, fusion):
    with pytest.raises(FitError, match="Lower `sparsity`"):
        run(features, "knn-graph", (fusion, {"sparsity": 100}))


@pytest.mark.parametrize(
    "fusion",
    [
        ("srlc", {}),
        ("srlc", {"fuzziness": 1, "smoothness": 1}),
        ("awgf-imsc", {}),
        ("awgf-imsc", {"self_expression": 10, "agreement": 0.1}),
    ],
)
def test_the_objective_never_rises(features, run, fusion):
    trace = run(features, "knn-graph", fusion)[1]["objective"]
    assert np.diff(trace).max() <= 1e-9
    assert trace[-1] < trace[0]


def test_awgf_learns_a_symmetric_graph_on_the_edges_of_its_start(features, run):
    start, learned = (
        run(features, "knn-graph", ("awgf-imsc", {"max_iter": rounds, "sparsity": 0}))[
            0
        ].affinity.toarray()
        for rounds in (0, 30)
    )
    np.testing.assert_array_equal(learned, learned.T)
    assert np.linalg.norm(learned - start) > 0.1 * np.linalg.norm(start)
    assert not learned[start == 0].any()


def test_the_mean_filled_operator_equals_the_filled_matrix(features, run):
    view = run(features, "knn-graph")[0][0]
    spread = np.full((60, 45), 1 / 45)
    spread[view.rows] = np.eye(45)
    filled = spread @ symmetrize(view.values) @ spread.T
    np.testing.assert_allclose(MeanFilled(view, 60) @ np.eye(60), normalized_affinity(filled))


def test_completing_an_embedding_recovers_rows_that_the_consensus_spans(rng):
    shared, observed = polar(rng.normal(size=(30, 3))), np.arange(30) < 20
    embedding = shared @ polar(rng.normal(size=(3, 3)))
    completed = complete_embedding(embedding * observed[:, None], shared, observed)
    np.testing.assert_allclose(completed, embedding, atol=1e-6)


@pytest.mark.parametrize("error_penalty", [1e5, 0.3])
def test_the_full_low_rank_graph_follows_the_plain_updates(rng, error_penalty):
    x, embedding = rng.normal(size=(25, 6)), 0.1 * rng.normal(size=(25, 3))
    start = knn_graph(Metric(x), 3, "binary")
    learner = FullGraph(x, start)
    s = p = start.toarray()
    e, c1, c2, c3 = 0 * x, 0 * x, 0 * s, 0 * s
    for mu in 0.01 * 1.5 ** np.arange(20):
        learner.step(embedding, error_penalty, mu)
        right = x @ (x - e + c1 / mu).T + s - c2 / mu + p - c3 / mu
        z = np.linalg.solve(x @ x.T + 2 * np.eye(25), right)
        pulled = z + c3 / mu - cdist(embedding, embedding, "sqeuclidean") / mu
        p = project_simplex(np.where(np.eye(25), -np.inf, pulled))
        u, singular, vt = np.linalg.svd(z + c2 / mu)
        s = u * soft_threshold(singular, 1 / mu) @ vt
        e = soft_threshold(x - z.T @ x + c1 / mu, error_penalty / mu)
        c1, c2, c3 = c1 + mu * (x - z.T @ x - e), c2 + mu * (z - s), c3 + mu * (z - p)
    assert e.any() == (error_penalty < 1)
    for found, expected in ((learner.graph(), p), (learner.low_rank, s), (learner.errors, e)):
        np.testing.assert_allclose(found, expected, atol=1e-8)


def test_the_local_graph_rebuilds_samples_from_stochastic_rows(rng):
    x = rng.normal(size=(200, 2))
    learner = LocalGraph(x, knn_graph(Metric(x), 3, "binary"), 12)
    for mu in 0.01 * 1.1 ** np.arange(100):
        learner.step(np.zeros((200, 1)), 1e5, mu)
    graph = learner.graph()
    np.testing.assert_allclose(graph.sum(axis=1), 1, atol=1e-5)
    assert graph.min() >= 0
    assert not graph.diagonal().any()
    assert np.median(np.abs(graph @ x - x)) < 1e-3


def test_the_power_steps_of_imsc_agl_solve_its_eigenproblem(features, run, rng):
    view = run(features, "knn-graph")[0][0]
    shared, embedding = polar(rng.normal(size=(60, 3))), polar(rng.normal(size=(60, 3)))
    for _ in range(15):
        embedding, cost = ImscAgl()._embed(embedding, view.values, view.rows, shared)
    problem = 0.1 * shared @ shared.T - 0.01 * laplacian(symmetrize(padded(view, 60)))
    values, vectors = dense_top_eigen(problem, 3)
    np.testing.assert_allclose(embedding @ embedding.T, vectors @ vectors.T, atol=1e-8)
    assert cost == pytest.approx(0.3 - values.sum())
