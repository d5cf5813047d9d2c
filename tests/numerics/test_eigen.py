import numpy as np
import pytest
from scipy import sparse

from imvc.numerics import eigen, graphs
from imvc.numerics.linalg import dense


@pytest.mark.parametrize("n", [40, 400])
def test_top_eigen_finds_the_algebraically_largest(rng, n):
    basis = np.linalg.qr(rng.normal(size=(n, n)))[0]
    spectrum = np.concatenate([[5, 4, 4, 3, -20], rng.uniform(-1, 1, n - 5)])
    matrix = basis * spectrum @ basis.T
    values, vectors = eigen.top_eigen(matrix, 4, tol=1e-9)
    np.testing.assert_allclose(values, [5, 4, 4, 3])
    np.testing.assert_allclose(vectors @ vectors.T, basis[:, :4] @ basis[:, :4].T, atol=1e-6)


def test_spectral_embedding_separates_every_component(rng):
    blocks = [sparse.random_array((60, 60), density=0.3, rng=rng) for _ in range(7)]
    graph = graphs.symmetrize(sparse.csr_array(sparse.block_diag(blocks)))
    vectors = graphs.spectral_embedding(graph, 7)
    directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    expected = np.kron(np.eye(7), np.ones((60, 60)))
    np.testing.assert_allclose(directions @ directions.T, expected, atol=0.02)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(200, 20), (20, 200), (150, 140)])
def test_principal_axes_match_the_svd(rng, shape, storage):
    signal = rng.normal(size=(shape[0], 4)) * [8, 6, 4, 2] @ rng.normal(size=(4, shape[1]))
    matrix = signal + 0.1 * rng.normal(size=shape) + 3
    means = matrix.mean(axis=0)
    _, expected, right = np.linalg.svd(matrix - means, full_matrices=False)
    values, axes = eigen.principal_axes(storage(matrix), 4, centre=means)
    np.testing.assert_allclose(values, expected[:4])
    np.testing.assert_allclose(np.abs(right[:4] @ axes), np.eye(4), atol=1e-6)


def test_principal_axes_drop_directions_without_variance(rng):
    matrix = rng.normal(size=(30, 2)) @ rng.normal(size=(2, 10))
    assert eigen.principal_axes(matrix, 5)[1].shape == (10, 2)


def test_leading_left_vectors_match_the_svd(rng):
    matrix = rng.normal(size=(50, 6))
    overlap = np.linalg.svd(matrix)[0][:, :3].T @ eigen.leading_left_vectors(matrix, 3)
    np.testing.assert_allclose(np.abs(overlap), np.eye(3), atol=1e-8)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_graph_operators_match_their_formulas_with_an_isolated_node(rng, storage):
    graph = np.pad(graphs.symmetrize(rng.random((5, 5))), (0, 1))
    degrees = graph.sum(axis=1)
    np.testing.assert_allclose(dense(graphs.laplacian(storage(graph))), np.diag(degrees) - graph)
    degrees[-1] = 1
    np.testing.assert_allclose(
        dense(graphs.normalized_affinity(storage(graph))), graph / np.outer(degrees, degrees) ** 0.5
    )


def test_scattered_graphs_add_up_where_they_overlap():
    link = graphs.neighbor_graph(np.array([[1], [0]]), np.array([[1.0], [2.0]]))
    rows = [np.array([0, 2]), np.array([0, 2]), np.array([1, 2])]
    total = graphs.scatter_graphs([link] * 3, rows, 3)
    assert total.toarray().tolist() == [[0, 0, 2], [0, 0, 1], [4, 2, 0]]
