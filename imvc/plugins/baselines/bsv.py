"""The best single view."""

from copy import copy
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse

from imvc import (
    Consensus,
    Context,
    Count,
    Fusion,
    Kind,
    NonNegativeInt,
    ParameterError,
    View,
    Views,
)
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import reciprocal
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.partitions import spherical_memberships, spherical_variance, weighted_means
from imvc.numerics.types import Array


class BestSingleView(Fusion):
    """Run k-means on each view alone, and keep one view's clusters.

    The baseline BSV of Wen et al., "A Survey on Incomplete Multi-view Clustering", IEEE TSMC:
    Systems, 2022. For each view v, with missing rows set to its mean,

        min  Σ_i |x_iv - μ_(y_i)|²   over the labels y and the centres μ.

    The filled rows are one weighted point, so a sparse view stays sparse.

    Departures: papers report the view that is most accurate against the true labels. `imvc bench`
    reports that too, as an oracle. This estimator sees no labels and takes the view with the best
    silhouette (by distances to the centres, over the observed rows). By default it also spares
    the samples that lack that view from all landing in one cluster; ``absent="mean"`` with the
    oracle is the published figure.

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
        own = [self._cluster(views, position, context) for position in range(len(views))]
        if self.view is None:
            self.chosen_ = int(np.argmax(list(map(_silhouette, views, own, strict=True))))
        else:
            self.chosen_ = views.names.index(views[self.view].name)
        context.explain(views[self.chosen_], "chosen as the single view")
        # Entry [u][v] holds the centres, in view v, of the clusters that view u found.
        self.centres_ = [self._carry_over(views, *pair) for pair in enumerate(own)]
        self.variance_ = spherical_variance(self._distances(views))
        return self.apply(views)

    def apply(self, views: Views) -> Consensus:
        memberships = spherical_memberships(self._distances(views), self.variance_)
        return Consensus(memberships=memberships, view_weights=np.eye(len(views))[self.chosen_])

    def single_view(self, position: int) -> Self:
        """Return a fitted copy that has chosen the view at this position."""
        variant = copy(self)
        variant.chosen_ = position
        return variant

    def _cluster(self, views: Views, position: int, context: Context) -> Array:
        view, k = views[position], context.n_clusters
        points, weights = view.values, np.ones(view.n_observed)
        if self.absent == "mean" and (n_filled := views.n_samples - view.n_observed):
            rows, weights = [points, self.means_[position]], np.r_[weights, n_filled]
            points = sparse.vstack(rows, "csr") if sparse.issparse(points) else np.vstack(rows)
        found = kmeans(
            points, min(k, len(weights)), context.rng, n_init=self.n_init, weights=weights
        )
        return np.resize(found.centres, (k, view.n_features))

    def _carry_over(self, views: Views, position: int, own: Array) -> list[Array]:
        """Find one view's clusters in the others, passing through the largest overlaps first."""
        centres: list[Any] = [None] * len(views)
        centres[position] = own
        labels, waiting = np.full(views.n_samples, -1), set(range(len(views))) - {position}
        while waiting and self.absent != "mean":
            view = views[position]
            if (fresh := labels[view.rows] < 0).any():
                distances = squared_distances(view.values, centres[position])
                labels[view.rows[fresh]] = distances[fresh].argmin(axis=1)
            position = max(waiting, key=lambda other: np.sum(labels[views[other].rows] >= 0))
            waiting.remove(position)
            members = labels[views[position].rows, None] == np.arange(len(own))
            means = weighted_means(views[position].values, members)
            centres[position] = np.where(members.any(axis=0)[:, None], means, self.means_[position])
        return centres

    def _distances(self, views: Views) -> Array:
        chosen, centres = views[self.chosen_], self.centres_[self.chosen_]
        distances = np.zeros((views.n_samples, len(centres[self.chosen_])))
        if self.absent == "mean":
            distances += squared_distances(self.means_[self.chosen_], centres[self.chosen_])
        for view, found in zip(views, centres, strict=True):
            if view is not chosen and found is not None:
                distances[view.rows] += squared_distances(view.values, found)
        distances[chosen.rows] = squared_distances(chosen.values, centres[self.chosen_])
        return distances


def _silhouette(view: View, centres: Array) -> float:
    """Return the mean of 1 - a / b, for the distances a and b to the two nearest centres."""
    distances = np.sqrt(np.sort(squared_distances(view.values, centres), axis=1)[:, :2])
    return float(np.mean((distances[:, -1] - distances[:, 0]) * reciprocal(distances[:, -1])))
