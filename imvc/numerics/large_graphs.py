"""The neighbour graph of single-cell tools, in time that grows about linearly with the points."""

import numpy as np

from imvc.numerics.graphs import neighbor_graph
from imvc.numerics.kmeans import kmeans
from imvc.numerics.neighbors import nearest_neighbors
from imvc.numerics.types import Array, Sparse

_EXACT_UP_TO = 8_000
_PART_SIZE = 400
_N_SEARCHED_PARTS = 16
_SAMPLES_PER_PART = 30
_N_BISECTIONS = 16
_BLOCK_ROWS = 8_192


def approximate_neighbors(points: Array, k: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """As `nearest_neighbors` among dense points, but among many it may miss a few.

    k-means cuts the points into parts of about 400. A point's neighbours are sought among the
    points that have its part among their 16 nearest.
    """
    n = len(points)
    if n <= _EXACT_UP_TO:
        return nearest_neighbors(points, k)
    n_parts = n // _PART_SIZE
    drawn = points[rng.choice(n, _SAMPLES_PER_PART * n_parts, replace=False)]
    centres = kmeans(drawn, n_parts, rng, start=drawn[:n_parts], max_iter=4).centres
    near = nearest_neighbors(centres, _N_SEARCHED_PARTS, points)[0]
    order = near.ravel().argsort(kind="stable")
    found, squared = np.empty((n, k), np.intp), np.empty((n, k))
    for entries in np.split(order, np.bincount(near.ravel()).cumsum()[:-1]):
        candidates, rank = np.divmod(entries, near.shape[1])
        if not len(members := candidates[rank == 0]):
            continue
        candidates = candidates if len(candidates) > k else np.arange(n)
        local, distances = nearest_neighbors(points[candidates], k + 1, points[members])
        # Each drops itself or, among many equal points that hide it, its last neighbour.
        others = candidates[local] != members[:, None]
        others[others.all(axis=1), -1] = False
        found[members] = candidates[local][others].reshape(-1, k)
        squared[members] = distances[others].reshape(-1, k)
    return found, squared


def fuzzy_graph(neighbors: Array, distances: Array) -> Sparse:
    """Return UMAP's symmetric weights for (n, k) neighbours, nearest first and without oneself.

    As in McInnes, Healy and Melville, "UMAP", 2018: a point's weights fall exponentially from its
    nearest distinct neighbour and sum to ``log2(k + 1)``, and two directions join as probabilities.
    """
    starts = range(0, len(distances), _BLOCK_ROWS)
    weights = np.vstack([_memberships(distances[start : start + _BLOCK_ROWS]) for start in starts])
    directed = neighbor_graph(neighbors, weights)
    return (directed + directed.T - directed.multiply(directed.T)).tocsr()


def _memberships(distances: Array) -> Array:
    nearest = distances.min(axis=1, where=distances > 0, initial=np.inf, keepdims=True)
    excess = np.maximum(distances - nearest, 0).astype(np.float32)
    mean = distances.mean(axis=1, keepdims=True).astype(np.float32)
    excess /= np.where(mean > 0, mean, 1)
    # Bisect the logarithm of each row's bandwidth, from a thousandth of its mean distance.
    target, step = np.log2(distances.shape[1] + 1), float(np.log(1e3))
    logs = np.zeros_like(mean)
    for _ in range(_N_BISECTIONS):
        weights = np.exp(-np.minimum(excess * np.exp(-logs), 30))
        step /= 2
        logs += np.where(weights.sum(axis=1, keepdims=True) > target, -step, step)
    return weights
