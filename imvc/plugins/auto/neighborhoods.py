"""Neighbour graphs of the views, and how far each view deserves to be heard."""

import numpy as np
from scipy import sparse

from imvc.core.data import View, Views
from imvc.numerics.graphs import neighbor_graph, scatter_graphs, symmetrize
from imvc.numerics.linalg import (
    TINY,
    dense,
    row_squares,
    scale_columns,
    scale_rows,
    stochastic_rows,
)
from imvc.numerics.neighbors import nearest_neighbors
from imvc.numerics.types import Array, Matrix

_MIN_WEIGHT = 0.001
_N_JUDGES = 1_000
_N_DIRECTIONS = 10
_FULL_VOICE = 0.25


def soft_graph(points: Matrix, k: int) -> Matrix:
    """Return a symmetric neighbour graph in which each sample gives out a total weight of 1."""
    n = points.shape[0]
    if n < 2:
        return sparse.csr_array((n, n), dtype=np.float32)
    found, squared = nearest_neighbors(points, k)
    excess = squared - squared[:, :1]
    weights = stochastic_rows(np.exp(-excess / (excess.mean() + TINY)))
    return symmetrize(neighbor_graph(found, weights.astype(np.float32)))


def fused_graph(views: Views, k: int) -> tuple[Matrix, Array]:
    """Return the weighted sum of the views' graphs, and the weights, which are at most 1.

    Each edge is divided by the root of the weight that its two samples have in all, so that a
    sample with few views counts as much as one with many.
    """
    n = views.n_samples
    graphs = [scatter_graphs([soft_graph(view.values, k)], [view.rows], n) for view in views]
    weights = _view_weights(views, graphs)
    factors = ((views.mask @ weights) ** -0.5).astype(np.float32)
    total = sum(graph * np.float32(w) for graph, w in zip(graphs, weights, strict=True))
    return scale_columns(scale_rows(total, factors), factors), weights


def _view_weights(views: Views, graphs: list[Matrix]) -> Array:
    """Mute the views that do not vary smoothly over the other views' graphs."""
    heads = [graph[:_N_JUDGES] for graph in graphs]
    total = sum(heads)
    measured = [_smoothness(view, total - own) for view, own in zip(views, heads, strict=True)]
    smoothness, errors = np.transpose(measured)
    significant = smoothness > 4 * errors
    heard = significant | [not is_formless(dense(view.values)) for view in views]
    weights = np.where(heard | ~heard.any(), 1, _MIN_WEIGHT)
    if significant.any():
        shares = np.maximum(smoothness + errors, 0) / (_FULL_VOICE * smoothness[significant].max())
        weights = np.clip(shares**4, _MIN_WEIGHT, weights)
    return weights


def _smoothness(view: View, links: Matrix) -> tuple[float, float]:
    """Return the view's correlation across `links` (Moran's I) and its standard error."""
    judges = view.rows[view.rows < links.shape[0]]
    links = links[judges][:, view.rows]
    values = dense(view.values[:, :_N_DIRECTIONS])
    if not len(values) or not np.ptp(values, axis=0).any():
        return 0.0, 0.0
    values = values - values.mean(axis=0)
    mass = float(links.sum() * row_squares(values).mean())
    if mass <= TINY:
        return 0.0, 1.0
    spread = np.linalg.norm(values.T @ values) / len(values)
    error = spread * np.sqrt(2 * np.sum(links.data**2)) / mass
    return float(np.sum(values[: len(judges)] * (links @ values)) / mass), float(error)


def is_formless(values: Array) -> bool:
    """Tell whether a view's top variance is no more than noise gives (Marchenko-Pastur).

    A narrow view can hold clusters and still have equal variances, so it is never formless.
    """
    n, d = values.shape
    if d <= _N_DIRECTIONS or n <= _N_DIRECTIONS:
        return False
    centred = values - values.mean(axis=0)
    top = np.linalg.eigvalsh(centred.T @ centred)[-1]
    return bool(top * d <= 1.2 * (1 + np.sqrt(d / n)) ** 2 * np.sum(centred**2))
