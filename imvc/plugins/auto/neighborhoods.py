"""Neighbour graphs of the views, and how far the views agree on them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from imvc import View, Views
from imvc.numerics.graphs import neighbor_graph
from imvc.numerics.linalg import TINY, dense, row_squares, scatter_rows, stochastic_rows
from imvc.numerics.neighbors import nearest_neighbors
from imvc.numerics.threads import THREADS_FROM, threaded_map
from imvc.numerics.types import Array, Matrix, Sparse

N_PROBE_SAMPLES = 800
_N_PROBE_NEIGHBORS = 8
_N_DIRECTIONS = 10
FULL_AGREEMENT = 0.25


def each_of[Result](
    function: Callable[[Any], Result], items: Iterable[Any], views: Views
) -> list[Result]:
    """Map `function` over `items`, on several threads if the samples are many."""
    return list(threaded_map(function, items, when=views.n_samples >= THREADS_FROM))


def soft_graph(points: Matrix, k: int, rows: Array | None = None, n_samples: int = 0) -> Sparse:
    """Return a symmetric neighbour graph in which each point gives out a total weight of 1.

    With `rows`, the points stand at those positions among `n_samples`.
    """
    if rows is None:
        rows, n_samples = np.arange(points.shape[0]), points.shape[0]
    if len(rows) < 2:
        return sparse.csr_array((n_samples, n_samples), dtype=np.float32)
    found, squared = nearest_neighbors(points, k)
    excess = squared - squared[:, :1]
    weights = stochastic_rows(np.exp(-excess / (excess.mean() + TINY))).astype(np.float32) / 2
    outgoing = neighbor_graph(rows[found], weights, n_samples)
    # Two transpositions sort the indices in linear time, and sorted graphs add quickly.
    incoming = sparse.csr_array(scatter_rows(outgoing, rows, n_samples).T)
    return incoming + sparse.csr_array(incoming.T)


def probe_samples(views: Views) -> Views:
    """Return the samples on which views are compared. A fit has shuffled them already."""
    return views.between(0, min(views.n_samples, N_PROBE_SAMPLES))


def view_graph(view: View, n_samples: int, k: int = _N_PROBE_NEIGHBORS) -> Sparse:
    """Return one view's `soft_graph`, padded to all the samples."""
    return soft_graph(view.values, k, view.rows, n_samples)


def smoothness(views: Views, graphs: Sequence[Sparse]) -> Array:
    """Return how each view (a row) correlates across each other's edges (a column): Moran's I."""
    table = np.zeros((len(views), len(views)))
    for row, view in enumerate(views):
        values = dense(view.values[:, :_N_DIRECTIONS])
        if not view.n_observed or not np.ptp(values, axis=0).any():
            continue
        padded = np.zeros((views.n_samples, values.shape[1] + 1), dtype=np.float32)
        padded[view.rows] = np.c_[values - values.mean(axis=0), np.ones(len(values))]
        variance = row_squares(padded[view.rows, :-1]).mean()
        for column, graph in enumerate(graphs):
            products = (padded * (graph @ padded)).sum(axis=0)
            # One more edge, of no correlation, keeps a few shared samples from deciding.
            table[row, column] = products[:-1].sum() / ((products[-1] + 1) * variance + TINY)
    np.fill_diagonal(table, 0)
    return table


def agreement(correlations: Array, full: Array | float = FULL_AGREEMENT) -> Array:
    """Turn `smoothness` into numbers from 0, for chance, to 1, for `full` or more."""
    return np.clip(correlations / full, 0, 1) ** 2
