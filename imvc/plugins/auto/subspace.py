"""Fuse views into a shared subspace and a neighbour graph."""

import numpy as np

from imvc import Consensus, Context, Count, Fusion, View, Views
from imvc.numerics.eigen import has_many_directions, principal_axes
from imvc.numerics.linalg import (
    dense,
    scale_columns,
    scale_rows,
    scatter_rows,
    stochastic_rows,
    unit_rows,
)
from imvc.numerics.types import Array, Sparse
from imvc.plugins.auto.neighborhoods import each_of, view_graph
from imvc.plugins.auto.weights import total_variances

_JOINT_WIDTH = 30
_MAX_NEIGHBORS = 30


class DiffusedSubspace(Fusion):
    """The principal components of all views together, smoothed over two neighbour graphs.

    One graph is the sum of the views' own, on their measured rows. The other joins samples that
    are near in the components, so after a completion it also links samples that share no view.
    A view counts by its total variance. The consensus holds the smoothed components as its
    embedding, the sum of the two graphs as its affinity, and the view weights. New samples are
    projected without smoothing. Smoothing draws samples with the same views together, so where
    some are missing, the model reports the training samples without it too.

    Parameters
    ----------
    n_neighbors : int or None
        None takes a third of the mean cluster size, between 5 and 30.
    """

    n_neighbors: Count | None = None

    def fit(self, views: Views, context: Context) -> Consensus:
        n_clusters, measured = context.n_clusters, views.measured()
        k = self.n_neighbors or int(np.clip(views.n_samples / 3 / n_clusters, 5, _MAX_NEIGHBORS))
        weights = total_variances(measured)
        joint, axes = joint_components(views, max(_JOINT_WIDTH, 2 * n_clusters))
        self.maps_: list[tuple[Array, Array]] = []
        starts = np.cumsum([view.n_features for view in views])[:-1]
        for view, part in zip(views, np.split(axes[:, : 2 * n_clusters], starts), strict=True):
            self.maps_.append((part, (view.values.mean(axis=0) @ part).astype(np.float32)))
        points = unit_rows(joint) if has_many_directions(joint) else joint
        spaces = [View("joint", points, np.arange(len(points))), *measured]
        together, *own = each_of(lambda view: view_graph(view, len(points), k), spaces, views)
        apart = _summed_graphs(own, measured.mask, weights)
        embedding = projected = self.apply(views).embedding
        for graph in (apart, together):
            embedding = stochastic_rows(graph) @ embedding
        found = Consensus(unit_rows(embedding), apart + together, view_weights=weights)
        return found if measured.is_complete else found.replace(coordinates=projected)

    def apply(self, views: Views) -> Consensus:
        shared = np.zeros((views.n_samples, len(self.maps_[0][1])), dtype=np.float32)
        for view, (weights, offsets) in zip(views, self.maps_, strict=True):
            rows = slice(None) if view.n_observed == views.n_samples else view.rows
            shared[rows] += view.values @ weights - offsets
        return Consensus(unit_rows(shared))


def joint_components(views: Views, width: int) -> tuple[Array, Array]:
    """Return the principal scores and axes of the views side by side. A gap holds the mean."""
    centred = (dense(view.values) - view.values.mean(axis=0) for view in views)
    pairs = zip(centred, views, strict=True)
    joined = np.hstack([scatter_rows(values, view.rows, views.n_samples) for values, view in pairs])
    joined = (joined / (abs(joined).max() or 1)).astype(np.float32)
    _, axes = principal_axes(joined, width, n_power=1)
    return joined @ axes, axes


def _summed_graphs(graphs: list[Sparse], mask: Array, weights: Array) -> Sparse:
    """Add the views' graphs, so that a sample with few views counts as much as one with many."""
    total = sum(graph * np.float32(weight) for graph, weight in zip(graphs, weights, strict=True))
    factors = ((mask @ weights) ** -0.5).astype(np.float32)
    return scale_columns(scale_rows(total, factors), factors)
