import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import imvc
from imvc.numerics.kmeans import kmeans
from imvc.numerics.neighbors import nearest_neighbors, smallest

STORAGES = [np.asarray, sparse.csr_array]


@pytest.mark.parametrize("storage", STORAGES)
def test_kmeans_is_consistent_and_as_good_as_scikit_learns(rng, storage):
    (points,), _, _ = imvc.make_blobs([40] * 8, (6,), separation=6)
    found = kmeans(storage(points), 8, rng)
    squared = cdist(points, found.centres, "sqeuclidean")
    assert np.array_equal(found.labels, squared.argmin(axis=1))
    assert found.inertia == pytest.approx(squared.min(axis=1).sum())
    assert found.inertia <= 1.01 * KMeans(8, n_init=10, random_state=0).fit(points).inertia_


def test_kmeans_weights_act_as_repeats(rng):
    points, repeats = rng.normal(size=(30, 2)), rng.integers(1, 4, 30)
    weighted = kmeans(points, 3, rng, start=points[:3], weights=repeats.astype(float))
    repeated = kmeans(np.repeat(points, repeats, axis=0), 3, rng, start=points[:3])
    np.testing.assert_allclose(weighted.centres, repeated.centres, atol=1e-5)


@pytest.mark.parametrize(("size", "scale", "offset"), [(4000, 1, 0), (40, 1e-30, 0), (40, 1, 1e9)])
def test_kmeans_holds_at_any_size_and_scale(rng, size, scale, offset):
    (points,), _, truth = imvc.make_blobs([size] * 3, (8,), separation=20)
    assert imvc.score(truth, kmeans(points * scale + offset, 3, rng).labels)["accuracy"] == 1


def test_kmeans_with_fewer_distinct_points_than_clusters(rng):
    found = kmeans(np.repeat(np.eye(2), 5, axis=0), 4, rng)
    assert found.inertia == pytest.approx(0, abs=1e-9)
    assert np.isfinite(found.centres).all()


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("n_queries", [None, 7])
def test_neighbors_match_a_full_sort(rng, storage, n_queries):
    points = rng.normal(size=(1100, 5))
    queries = None if n_queries is None else rng.normal(size=(n_queries, 5))
    squared = cdist(points if queries is None else queries, points, "sqeuclidean")
    if queries is None:
        np.fill_diagonal(squared, np.inf)
    found, distances = nearest_neighbors(storage(points), 6, queries)
    np.testing.assert_allclose(distances, np.sort(squared)[:, :6], atol=1e-4)
    np.testing.assert_allclose(distances, np.take_along_axis(squared, found, 1), atol=1e-4)


def test_a_duplicate_is_a_neighbor_but_the_point_itself_is_not():
    found, _ = nearest_neighbors(np.ones((3, 2)), 5)
    assert np.sort(found).tolist() == [[1, 2], [0, 2], [0, 1]]


@pytest.mark.parametrize(("n_columns", "k"), [(5, 5), (101, 1), (997, 10)])
def test_smallest_matches_a_sort_despite_ties(rng, n_columns, k):
    scores = rng.integers(300, size=(20, n_columns)).astype(float)
    columns, values = smallest(scores, k)
    assert np.array_equal(values, np.sort(scores)[:, :k])
    assert all(len(set(row)) == k for row in columns)
