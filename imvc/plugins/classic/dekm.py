"""Discriminatively embedded k-means."""

import numpy as np

from imvc import Context, Count, NonNegative, Views
from imvc.numerics.eigen import principal_axes
from imvc.numerics.linalg import reciprocal, unit_rows
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.partitions import nearest_members, weighted_means
from imvc.numerics.types import Array, Matrix
from imvc.plugins.classic.centroids import CentroidFusion

_SAMPLES_PER_DIRECTION = 5
_SMOOTHING = 1e-12


class Dekm(CentroidFusion):
    """Alternate discriminant analysis in each view with k-means over all the projected views.

    After Xu, Han and Nie, "Discriminatively Embedded K-Means for Multi-view Clustering", CVPR 2016.
    The constraint and the weight rule are as recalled, and could not be checked against the paper
    or its code. With centred views X_v, the indicator Y, projections W_v and centres M_v,

        min  Σ_v sqrt(|X_v W_v - Y M_v|² + κ_v |W_v|²)   with W_v' (X_v' X_v + κ_v I) W_v = I.

    A view's weight is half the reciprocal of its term.

    Departures: the ridge κ is ours. Every view is projected to n_clusters - 1 dimensions at most,
    where the paper searches. A view keeps one principal direction for five samples at most, since
    with more any labels are separable. It starts from k-means.

    Parameters
    ----------
    ridge : float
        κ_v over the mean squared singular value of the view.
    n_init : int
        Restarts of the k-means that gives the start.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    ridge: NonNegative = 0.1
    max_iter: Count = 30

    def solve(self, views: Views, members: Array, context: Context) -> Array:
        rank = max(context.n_clusters - 1, 1)
        means = [view.values.sum(axis=0) / views.n_samples for view in views]
        maps = [self._whitening(v.values, m, rank) for v, m in zip(views, means, strict=True)]
        whitened = [v.values @ w - m @ w for v, m, w in zip(views, means, maps, strict=True)]
        self.projections_, self.centres_ = list(maps), list(maps)

        def discriminate() -> Array:
            """Project each view for the present labels; return the (n, k) costs."""
            costs, self.weights_ = np.zeros(members.shape), np.empty(len(views))
            for v, points in enumerate(whitened):
                between = unit_rows(members.T) @ points
                _, correlations, axes = np.linalg.svd(between, full_matrices=False)
                loss = max(np.sum(1 - correlations[:rank] ** 2), 0) + _SMOOTHING
                self.weights_[v] = 1 / (2 * np.sqrt(loss))
                self.projections_[v], projected = maps[v] @ axes[:rank].T, points @ axes[:rank].T
                centres = weighted_means(projected, members)
                self.centres_[v] = centres + means[v] @ self.projections_[v]
                costs += self.weights_[v] * squared_distances(projected, centres)
            return costs

        costs = discriminate()

        def step() -> float:
            nonlocal costs, members
            members = nearest_members(costs)
            costs = discriminate()
            return float(np.sum(1 / (2 * self.weights_)))

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return self.weights_

    def costs(self, views: Views) -> Array:
        pairs = zip(views, self.projections_, strict=True)
        projected = views.with_values(view.values @ projection for view, projection in pairs)
        return np.tensordot(self.weights_, self.distances(projected), axes=1)

    def _whitening(self, values: Matrix, means: Array, rank: int) -> Array:
        width = min(values.shape[1], max(values.shape[0] // _SAMPLES_PER_DIRECTION, rank))
        sizes, axes = principal_axes(values.astype(float), width, centre=means)
        return axes * reciprocal(np.sqrt(sizes**2 + self.ridge * np.mean(sizes**2)))
