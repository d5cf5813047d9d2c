"""k-means with weights on views and on features."""

from typing import Literal

import numpy as np
from scipy.special import xlogy

from imvc import Context, Positive, Views
from imvc.numerics.linalg import column_moments, dense, reciprocal, softmax
from imvc.numerics.partitions import nearest_members, weighted_means
from imvc.numerics.types import Array
from imvc.plugins.classic.centroids import CentroidFusion, varying_views


class TwKmeans(CentroidFusion):
    """k-means that learns a weight for each view, and for each feature within its view.

    Chen, Xu, Huang and Ye, "TW-k-means: Automated Two-Level Variable Weighting Clustering
    Algorithm for Multiview Data", IEEE TKDE 25(4), 2013. With s_j the within-cluster scatter of
    the standardised feature j,

        min  Σ_v w_v Σ_(j in v) u_j s_j + η Σ_j u_j log u_j + λ Σ_v w_v log w_v

    over labels and centres, with w on the simplex and u on a simplex within each view. The stage
    standardises the features itself, since otherwise small units would attract weight.

    Departures: constant features and views get no weight.

    Parameters
    ----------
    feature_evenness : float
        η over (n_samples / n_views). Small values put a view's weight on few features.
    view_evenness : float
        λ over n_samples. Small values put the weight on few views.
    n_init : int
        Restarts of the k-means that gives the start.
    init : {"kmeans", "paper"}
        The start: k-means, or random samples as the centres.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    feature_evenness: Positive = 1.0
    view_evenness: Positive = 1.0
    init: Literal["kmeans", "paper"] = "kmeans"

    def start(self, views: Views, context: Context) -> Array:
        if self.init == "kmeans":
            return super().start(views, context)
        drawn = context.rng.choice(views.n_samples, context.n_clusters, replace=False)
        self.centres_ = [dense(view.values[drawn]) for view in views]
        return nearest_members(self.distances(views).sum(axis=0))

    def solve(self, views: Views, members: Array, context: Context) -> Array:
        n, usable = views.n_samples, varying_views(views)
        feature_heat, view_heat = self.feature_evenness * n / len(views), self.view_evenness * n
        means, deviations = zip(*(column_moments(view.values) for view in views), strict=True)
        self.precisions_ = [reciprocal(each) ** 2 for each in deviations]
        barred = [np.where((each > 0) | ~each.any(), 0, -np.inf) for each in deviations]
        self.weights_ = usable / usable.sum()

        def step() -> float:
            nonlocal members
            self.centres_ = [weighted_means(view.values, members) for view in views]
            sizes, losses = members.sum(axis=0), np.empty(len(views))
            self.feature_weights_: list[Array] = []
            for v, (centres, precisions) in enumerate(
                zip(self.centres_, self.precisions_, strict=True)
            ):
                scatters = n * (precisions > 0) - sizes @ (centres - means[v]) ** 2 * precisions
                shares = softmax(barred[v] - self.weights_[v] * scatters / feature_heat)
                self.feature_weights_.append(shares)
                losses[v] = shares @ scatters
            self.weights_[usable] = softmax(-losses[usable] / view_heat)
            members = nearest_members(self.costs(views))
            return float(
                self.weights_ @ losses
                + feature_heat * sum(xlogy(u, u).sum() for u in self.feature_weights_)
                + view_heat * xlogy(self.weights_, self.weights_).sum()
            )

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return self.weights_

    def costs(self, views: Views) -> Array:
        parts = zip(self.weights_, self.feature_weights_, self.precisions_, strict=True)
        return self.stretched_distances(views, [np.sqrt(w * u * p) for w, u, p in parts])
