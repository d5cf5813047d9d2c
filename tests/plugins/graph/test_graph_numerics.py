import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from imvc.numerics.edges import Edges
from imvc.numerics.eigen import orthonormal
from imvc.numerics.graphs import laplacian, symmetrize
from imvc.numerics.kernels import FactoredKernel
from imvc.numerics.linalg import unit_rows
from imvc.numerics.metric import Metric
from imvc.numerics.neighbor_weights import knn_graph
from imvc.numerics.rank import ConsensusGraph
from imvc.numerics.simplex import project_simplex

RULES = ["binary", "heat", "adaptive", "self-tuning"]


def plain_graph(points, k, rule):
    distances = cdist(points, points)
    ranks = distances.argsort(axis=1).argsort(axis=1)
    near = (ranks > 0) & (ranks <= k)
    if rule == "adaptive":
        margins = near * ((distances**2)[ranks == k + 1][:, None] - distances**2)
        return margins / margins.sum(axis=1, keepdims=True)
    near |= near.T
    scales = (near * distances).sum(axis=1) / near.sum(axis=1)
    widths = {"binary": np.inf, "heat": distances.mean() ** 2}.get(rule, np.outer(scales, scales))
    return near * np.exp(-(distances**2) / (2 * widths))


@pytest.mark.parametrize("rule", RULES)
def test_every_form_of_a_view_gives_the_plain_graph(rng, rule):
    points = rng.normal(size=(40, 5))
    for metric in (
        Metric(points),
        Metric(sparse.csr_array(points)),
        Metric(cdist(points, points), "distances"),
        Metric(points @ points.T, "kernels"),
        Metric(FactoredKernel(points), "kernels"),
    ):
        graph = knn_graph(metric, 6, rule).toarray()
        np.testing.assert_allclose(graph, plain_graph(points, 6, rule), atol=1e-5)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("points", [np.ones((20, 3)), np.eye(2), np.arange(4.0)[:, None]])
def test_duplicates_and_tiny_views_keep_their_edges(rule, points):
    graph = knn_graph(Metric(points), 10, rule)
    assert (graph.sum(axis=1) > 0).all()
    assert not graph.diagonal().any()


def test_an_empty_document_is_not_everyones_neighbour(rng):
    words = rng.random((60, 400)) < 0.05
    words[0] = False
    graph = knn_graph(Metric(unit_rows(sparse.csr_array(words, dtype=float))), 5, "adaptive")
    assert graph[:, [0]].nnz == 0


def test_pairs_absent_from_sparse_distances_are_far():
    chain = sparse.diags_array([np.arange(1.0, 10)] * 2, offsets=[-1, 1], format="csr")
    neighbors, _ = Metric(chain, "distances").neighbors(1)
    assert neighbors.ravel().tolist() == [1, *range(9)]


@pytest.mark.parametrize("density", [0.02, 0.5])
def test_edge_operations_equal_dense_ones(rng, density):
    present = rng.random((80, 80)) < density
    edges, points = Edges(sparse.csr_array(present)), rng.normal(size=(80, 4))
    squares = cdist(points, points, "sqeuclidean")[present]
    np.testing.assert_allclose(edges.squared_lengths(points), squares, atol=1e-12)
    np.testing.assert_allclose(edges.squared_lengths(sparse.csr_array(points)), squares, atol=1e-12)
    values, used = rng.normal(size=(80, 80)), present.any(axis=1)
    projected = edges.graph(edges.project(values[present])).toarray()
    expected = project_simplex(np.where(present, values, -np.inf)[used])
    np.testing.assert_allclose(projected[used], expected, atol=1e-12)


def test_a_consensus_step_lowers_the_surrogate_and_ends_in_k_components(rng):
    points = np.repeat(2.5 * np.eye(3), 25, axis=0)
    noisy = (points + rng.normal(size=points.shape) for _ in range(2))
    learner = ConsensusGraph([knn_graph(Metric(x), 8, "adaptive") for x in noisy], 3)

    def surrogate(strength):
        graph, embedding = symmetrize(learner.edges.graph(learner.weights)), learner.rank.embedding
        penalty = np.vdot(embedding, laplacian(graph) @ embedding)
        return learner.view_weights @ learner.distances() ** 2 + 2 * strength * penalty

    for _ in range(50):
        strength = learner.rank.strength
        before = surrogate(strength)
        learner.learn()
        assert surrogate(strength) <= before + 1e-9
        if learner.rank.settled:
            break
    assert strength > 1
    assert connected_components(learner.affinity())[0] == 3
    np.testing.assert_allclose(learner.edges.row_sums(learner.weights), 1)


@pytest.mark.parametrize("smallest", [1, 1e-5, 1e-12, 0])
def test_orthonormal_is_accurate_at_any_conditioning(rng, smallest):
    block = rng.normal(size=(600, 10)) * np.append(np.ones(9), smallest) @ rng.normal(size=(10, 10))
    basis = orthonormal(block)
    np.testing.assert_allclose(basis.T @ basis, np.eye(10), atol=1e-11)
    np.testing.assert_allclose(basis @ (basis.T @ block), block, atol=1e-8)
