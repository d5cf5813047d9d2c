"""Neighbour graphs of the views."""

import numpy as np
from scipy import sparse

from imvc import Views
from imvc.numerics.graphs import neighbor_graph, scatter_graphs, symmetrize
from imvc.numerics.linalg import (
    TINY,
    scale_columns,
    scale_rows,
    stochastic_rows,
)
from imvc.numerics.neighbors import nearest_neighbors
from imvc.numerics.types import Array, Matrix
from imvc.plugins.auto.weights import view_weights


def soft_graph(points: Matrix, k: int) -> Matrix:
    """Return a symmetric neighbour graph in which each sample gives out a total weight of 1."""
    n = points.shape[0]
    if n < 2:
        return sparse.csr_array((n, n), dtype=np.float32)
    found, squared = nearest_neighbors(points, k)
    excess = squared - squared[:, :1]
    weights = stochastic_rows(np.exp(-excess / (excess.mean() + TINY)))
    return symmetrize(neighbor_graph(found, weights.astype(np.float32)))


def fused_graph(views: Views, k: int, coarse: Array) -> tuple[Matrix, Array]:
    """Return the weighted sum of the views' graphs, and the weights, which are at most 1.

    Each edge is divided by the root of the weight that its two samples have in all, so that a
    sample with few views counts as much as one with many. `coarse` is from `coarse_views`.
    """
    n = views.n_samples
    graphs = [scatter_graphs([soft_graph(view.values, k)], [view.rows], n) for view in views]
    weights = view_weights(views, graphs, coarse)
    factors = ((views.mask @ weights) ** -0.5).astype(np.float32)
    total = sum(graph * np.float32(w) for graph, w in zip(graphs, weights, strict=True))
    return scale_columns(scale_rows(total, factors), factors), weights
