"""Rules that turn neighbour lists, with their squared distances, into a weighted graph.

`neighbors` and `squared` are (n, k) arrays, nearest first, as `Metric.neighbors` returns them.
"""

from typing import Literal

import numpy as np

from imvc.numerics.graphs import neighbor_graph
from imvc.numerics.linalg import TINY, reciprocal, with_entries
from imvc.numerics.metric import Metric
from imvc.numerics.types import Array, Sparse

Weights = Literal["binary", "heat", "adaptive", "self-tuning"]

# An outlier's edges must not underflow, which would cut it off from the graph.
_MAX_EXPONENT = 30.0


def knn_graph(metric: Metric, k: int, weights: Weights) -> Sparse:
    """Return the sparse graph of each sample's `k` nearest others, weighted by the named rule.

    Each rule has its function here. The graph is symmetric, except under "adaptive". The width for
    "heat" is the mean distance between samples.
    """
    if weights == "adaptive":
        return adaptive_graph(*metric.neighbors(k + 1), k)
    neighbors, squared = metric.neighbors(k)
    if weights == "binary":
        return binary_graph(neighbors)
    if weights == "heat":
        return heat_graph(neighbors, squared, metric.mean_distance())
    return self_tuning_graph(neighbors, squared)


def binary_graph(neighbors: Array) -> Sparse:
    """Join two samples with weight 1 if either is among the other's neighbours."""
    return _undirected(neighbors, np.ones(neighbors.shape))


def heat_graph(neighbors: Array, squared: Array, width: float) -> Sparse:
    """Weight the edges of `binary_graph` by ``exp(-squared / (2 * width**2))``."""
    return _undirected(neighbors, _decay(squared / max(2 * width**2, TINY)))


def self_tuning_graph(neighbors: Array, squared: Array) -> Sparse:
    """Weight edge ij by ``exp(-squared / (2 s_i s_j))``; s_i is the mean length of i's edges."""
    # The offset keeps the edges between duplicates, which sparse arithmetic would drop as zeros.
    lengths = _undirected(neighbors, np.sqrt(squared) + TINY)
    degrees = np.diff(lengths.indptr)
    scales = lengths.sum(axis=1) * reciprocal(degrees)
    products = np.repeat(scales, degrees) * scales[lengths.indices]
    return with_entries(lengths, _decay(lengths.data**2 / np.maximum(2 * products, TINY)))


def adaptive_graph(neighbors: Array, squared: Array, k: int) -> Sparse:
    """Return the directed graph of `adaptive_weights`; the lists hold ``k + 1`` neighbours."""
    weights, _ = adaptive_weights(squared, k)
    graph = neighbor_graph(neighbors[:, : weights.shape[1]], weights)
    graph.eliminate_zeros()
    return graph


def adaptive_weights(squared: Array, k: int) -> tuple[Array, Array]:
    """Weight the `k` nearest by how much nearer they are than the next; rows sum to 1.

    These minimise ``squared[i] @ s + ridge[i] * s @ s`` on the simplex, at the largest ridge that
    leaves `k` neighbours (Nie, Wang and Huang, KDD 2014). Returns the weights and the ridges.
    """
    margins = squared[:, -1:] - squared[:, :k]
    totals = margins.sum(axis=1, keepdims=True)
    # The search is in single precision, so smaller margins than this are ties.
    tied = totals <= 1e-6 * squared.sum(axis=1, keepdims=True)
    even = np.full(margins.shape, 1 / max(margins.shape[1], 1))
    return np.divide(margins, totals, out=even, where=~tied), totals[:, 0] / 2


def _undirected(neighbors: Array, weights: Array) -> Sparse:
    graph = neighbor_graph(neighbors, weights)
    return graph.maximum(graph.T).tocsr()


def _decay(exponents: Array) -> Array:
    return np.exp(-np.minimum(exponents, _MAX_EXPONENT))
