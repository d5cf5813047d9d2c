import numpy as np

from imvc.numerics.large_graphs import approximate_neighbors, fuzzy_graph
from imvc.numerics.neighbors import nearest_neighbors


def test_few_neighbours_are_missed_and_no_point_finds_itself(rng):
    points = 3 * rng.normal(size=(12, 20))[rng.integers(12, size=12_000)]
    points += rng.normal(size=points.shape)
    points[-40:] = points[-1]
    found, squared = approximate_neighbors(points, 14, rng)
    exact = nearest_neighbors(points, 15, points[:300])[0][:, 1:]
    assert np.mean((found[:300, :, None] == exact[:, None]).any(axis=2)) > 0.95
    assert not (found == np.arange(12_000)[:, None]).any()
    np.testing.assert_allclose(squared, ((points[:, None] - points[found]) ** 2).sum(2), atol=1e-2)


def test_fuzzy_weights_follow_their_definition(rng):
    distances = np.sort(rng.random((5, 7)), axis=1)
    # Five points link to seven others, which link only among themselves.
    neighbors = np.tile(np.arange(5, 12), (13, 1))
    neighbors[5:] = [np.setdiff1d(np.arange(5, 13), own) for own in range(5, 13)]
    graph = fuzzy_graph(neighbors, np.vstack([distances, np.ones((8, 7))])).toarray()
    assert np.array_equal(graph, graph.T) and graph.max() == 1
    weights = graph[:5, 5:12]
    np.testing.assert_allclose(weights.sum(axis=1), np.log2(8), rtol=1e-3)
    rates = np.log(weights[:, 1:]) / (distances[:, 1:] - distances[:, :1])
    np.testing.assert_allclose(rates / rates[:, :1], 1, rtol=1e-3)
