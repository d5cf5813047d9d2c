"""The best single view."""

from copy import copy
from typing import Literal, Self

import numpy as np
from scipy import sparse

from imvc.core.context import Context
from imvc.core.data import Consensus, View, Views
from imvc.core.errors import ParameterError
from imvc.core.kinds import Kind
from imvc.core.parameters import Count, NonNegativeInt
from imvc.core.stages import Fusion
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import one_hot, reciprocal
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.partitions import spherical_memberships, spherical_variance, weighted_means
from imvc.numerics.types import Array


class BestSingleView(Fusion):
    """Run k-means on each mean-filled view alone, and keep one view's clusters.

    The baseline BSV of Wen et al., "A Survey on Incomplete Multi-view Clustering", IEEE TSMC:
    Systems, 2022. For each view v, with missing rows set to its mean,

        min  Σ_i |x_iv - μ_(y_i)|²   over the labels y and the centres μ.

    The filled rows are one weighted point, so a sparse view stays sparse.

    Departures: papers report the view that is most accurate against the true labels. `imvc bench`
    reports that too, as an oracle. This estimator sees no labels and takes the view with the best
    silhouette (by distances to the centres, over the observed rows). By default it also spares
    the samples that lack that view from all landing in one cluster.

    Parameters
    ----------
    view : str, int or None
        The view to use, by name or by position from 0. None chooses it.
    absent : {"other-views", "mean"}
        With "mean", a sample without the chosen view stands at its mean, as published. With
        "other-views", only observed rows are clustered, and such a sample joins the cluster whose
        mean is nearest in the views that it has.
    n_init : int
        Restarts of k-means.
    """

    gives = Kind.MEMBERSHIPS

    view: str | NonNegativeInt | None = None
    absent: Literal["other-views", "mean"] = "other-views"
    n_init: Count = 10

    def fit(self, views: Views, context: Context) -> Consensus:
        if self.view not in (None, *views.names, *range(len(views))):
            raise ParameterError(
                f"There is no view {self.view!r}. The views: {', '.join(views.names)}."
            )
        self.means_ = [view.values.sum(axis=0)[None] / view.n_observed for view in views]
        self.filled_centres_ = [
            self._centres(view, mean, views.n_samples - view.n_observed, context)
            for view, mean in zip(views, self.means_, strict=True)
        ]
        if self.view is None:
            self.chosen_ = int(np.argmax(list(map(_silhouette, views, self.filled_centres_))))
        else:
            self.chosen_ = views.names.index(views[self.view].name)
        self.centres_ = self._carry_over(views, context) if self.absent != "mean" else None
        self.variance_ = spherical_variance(self._distances(views))
        return self.apply(views)

    def apply(self, views: Views) -> Consensus:
        memberships = spherical_memberships(self._distances(views), self.variance_)
        return Consensus(None, None, memberships, np.eye(len(views))[self.chosen_])

    def single_view(self, position: int) -> Self:
        """Return a fitted copy that gives the published method's labels for one view."""
        variant = copy(self)
        variant.chosen_, variant.centres_ = position, None
        return variant

    def _centres(self, view: View, mean: Array, n_filled: int, context: Context) -> Array:
        points, weights = view.values, np.ones(view.n_observed)
        if n_filled:
            stack = sparse.vstack if sparse.issparse(points) else np.vstack
            points, weights = stack([points, mean]), np.r_[weights, n_filled]
            points = sparse.csr_array(points) if sparse.issparse(points) else points
        k = context.n_clusters
        found = kmeans(
            points, min(k, len(weights)), context.rng, n_init=self.n_init, weights=weights
        )
        return np.resize(found.centres, (k, view.n_features))

    def _carry_over(self, views: Views, context: Context) -> list[Array]:
        """Cluster the chosen view's rows, and find the clusters' means in the other views."""
        labels, centres = np.full(views.n_samples, -1), {}
        while len(centres) < len(views):
            overlaps = (labels >= 0) @ views.mask.astype(int)
            overlaps[list(centres)] = -1
            position = int(overlaps.argmax()) if centres else self.chosen_
            view, mean = views[position], self.means_[position]
            known = labels[view.rows]
            if centres:
                members = one_hot(known, context.n_clusters) * (known >= 0)[:, None]
                found = np.where(
                    members.any(0)[:, None], weighted_means(view.values, members), mean
                )
            else:
                found = self._centres(view, mean, 0, context)
            centres[position] = found
            nearest = squared_distances(view.values, found).argmin(axis=1)
            labels[view.rows] = np.where(known >= 0, known, nearest)
        return [centres[position] for position in range(len(views))]

    def _distances(self, views: Views) -> Array:
        chosen = views[self.chosen_]
        centres = (self.centres_ or self.filled_centres_)[self.chosen_]
        distances = np.zeros((views.n_samples, len(centres)))
        if self.centres_ is None:
            distances += squared_distances(self.means_[self.chosen_], centres)
        for view, others in zip(views, self.centres_ or (), strict=False):
            if view is not chosen:
                distances[view.rows] += squared_distances(view.values, others)
        distances[chosen.rows] = squared_distances(chosen.values, centres)
        return distances


def _silhouette(view: View, centres: Array) -> float:
    """Return the mean of 1 - a / b, for the distances a and b to the two nearest centres."""
    distances = np.sqrt(np.sort(squared_distances(view.values, centres), axis=1)[:, :2])
    return float(np.mean((distances[:, -1] - distances[:, 0]) * reciprocal(distances[:, -1])))
