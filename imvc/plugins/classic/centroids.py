"""What the classic variants of k-means share: their start, and their map for new samples."""

import numpy as np

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Views
from imvc.numerics.eigen import principal_axes
from imvc.numerics.joint import joint_labels
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import (
    TINY,
    column_moments,
    one_hot,
    scale_columns,
    scatter_rows,
    side_by_side,
)
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.partitions import spherical_memberships, spherical_variance
from imvc.numerics.types import Array


def kmeans_start(views: Views, context: Context, n_init: int) -> Array:
    """Return the (n, k) indicator of k-means on the views' k leading principal components.

    Among many noisy columns, k-means on them all stops in poor local minima.
    """
    joined, k = side_by_side([view.values for view in views]), context.n_clusters
    means = joined.sum(axis=0) / views.n_samples
    _, axes = principal_axes(joined, k, centre=means, n_power=2)
    return one_hot(kmeans(joined @ axes, k, context.rng, n_init=n_init).labels, k)


def common_start(views: Views, context: Context, n_init: int) -> Array:
    """Return an (n, k) indicator for views that may be incomplete: one partition for them all."""
    matrices, rows, k = [v.values for v in views], [v.rows for v in views], context.n_clusters
    return one_hot(joint_labels(matrices, rows, k, context.rng, n_init=n_init), k)


def varying_views(views: Views) -> Array:
    """Tell which views may have weight. A constant one fits perfectly, and would take it all."""
    varying = np.array([column_moments(view.values)[1].any() for view in views])
    return varying if varying.any() else ~varying


class CentroidFusion(Fusion):
    """A solver whose result is `centres_`, a (k, d_v) array for each view."""

    gives = Kind.MEMBERSHIPS
    needs_complete = True

    n_init: Count = 10
    max_iter: Count = 100
    tol: NonNegative = 1e-6

    def solve(self, views: Views, members: Array, context: Context) -> Array | None:
        """Learn `centres_`, starting from the indicator `members`; return any view weights."""
        raise NotImplementedError

    def costs(self, views: Views) -> Array:
        """Return the (n, k) cost of each sample in each cluster, as a squared distance."""
        raise NotImplementedError

    def start(self, views: Views, context: Context) -> Array:
        """Return the first indicator."""
        return (kmeans_start if self.needs_complete else common_start)(views, context, self.n_init)

    def fit(self, views: Views, context: Context) -> Consensus:
        self.centres_: list[Array] = []
        weights = self.solve(views, self.start(views, context), context)
        self.variance_ = spherical_variance(self.costs(views))
        return self.apply(views).replace(view_weights=weights)

    def apply(self, views: Views) -> Consensus:
        costs = self.costs(views)
        embedding = (costs.mean(axis=1, keepdims=True) - costs) / max(self.variance_, TINY)
        return Consensus(embedding, None, self.memberships(views, costs))

    def memberships(self, views: Views, costs: Array) -> Array:
        """Return memberships whose largest entry is the method's label."""
        return spherical_memberships(costs, self.variance_)

    def distances(self, views: Views) -> Array:
        """Return the (n_views, n, k) squared distances to the centres; 0 in a missing view."""
        parts = (
            scatter_rows(squared_distances(view.values, centres), view.rows, views.n_samples)
            for view, centres in zip(views, self.centres_, strict=True)
        )
        return np.stack(list(parts))

    def stretched_distances(self, views: Views, factors: list[Array]) -> Array:
        """Return the (n, k) squared distances over all views, with each feature times a factor."""
        costs = np.zeros((views.n_samples, len(self.centres_[0])))
        for view, centres, each in zip(views, self.centres_, factors, strict=True):
            costs += squared_distances(scale_columns(view.values, each), centres * each)
        return costs
