"""Robust multi-view k-means."""

from typing import Annotated, Literal

import numpy as np

from imvc import Context, Range, Views
from imvc.numerics.linalg import TINY, one_hot, row_squares
from imvc.numerics.partitions import nearest_members, weighted_means
from imvc.numerics.simplex import power_weights
from imvc.numerics.types import Array
from imvc.plugins.classic.centroids import CentroidFusion, varying_views

_SMOOTHING = 1e-10


class Rmkmc(CentroidFusion):
    """k-means with shared labels, unsquared distances and learned view weights.

    Cai, Nie and Huang, "Multi-View K-Means Clustering on Big Data", IJCAI 2013.

        min  Σ_v α_v^γ Σ_i |x_iv - μ_(y_i, v)|   over labels y, centres μ, and α on the simplex.

    An outlier pulls on its centre no harder than any other sample does.

    Departures: labels minimise the objective itself, not its reweighted bound, which would hold
    a sample to a centre that it is near. A constant view gets no weight.

    Parameters
    ----------
    power : float
        γ: near 1 one view takes all the weight, and large values make the weights equal.
    n_init : int
        Restarts of the k-means that gives the start.
    init : {"kmeans", "paper"}
        The start: k-means, or random labels.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    power: Annotated[float, Range(1, strict=True)] = 10.0
    init: Literal["kmeans", "paper"] = "kmeans"

    def start(self, views: Views, context: Context) -> Array:
        if self.init == "kmeans":
            return super().start(views, context)
        k = context.n_clusters
        return one_hot(context.rng.permutation(views.n_samples) % k, k)

    def solve(self, views: Views, members: Array, context: Context) -> Array:
        usable = varying_views(views)
        self.weights_ = usable / usable.sum()
        self.smoothing_ = _SMOOTHING * max(row_squares(v.values).mean() for v in views) + TINY
        pulls = np.ones((len(views), views.n_samples))

        def step() -> float:
            nonlocal members, pulls
            self.centres_ = [
                weighted_means(view.values, members * pull[:, None])
                for view, pull in zip(views, pulls, strict=True)
            ]
            lengths = self._lengths(views)
            members = nearest_members(self._weighted(lengths))
            errors = np.einsum("vik,ik->vi", lengths, members)
            pulls, losses = 1 / errors, errors.sum(axis=1)
            self.weights_[usable] = power_weights(losses[usable], self.power)
            return float(self.weights_**self.power @ losses)

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return self.weights_

    def costs(self, views: Views) -> Array:
        return self._weighted(self._lengths(views)) ** 2

    def _lengths(self, views: Views) -> Array:
        return np.sqrt(self.distances(views) + self.smoothing_)

    def _weighted(self, lengths: Array) -> Array:
        return np.tensordot((self.weights_ / self.weights_.max()) ** self.power, lengths, axes=1)
