"""Weighted multi-view clustering with feature selection."""

from typing import Annotated

import numpy as np

from imvc import Context, Positive, Range, Views
from imvc.numerics.linalg import column_moments, reciprocal, stochastic_rows
from imvc.numerics.partitions import nearest_members, weighted_means
from imvc.numerics.simplex import power_weights
from imvc.numerics.types import Array
from imvc.plugins.classic.centroids import CentroidFusion, varying_views


class Wmcfs(CentroidFusion):
    """k-means with squared weights on features, and powered weights on views.

    After Xu, Wang and Lai, "Weighted Multi-view Clustering with Feature Selection", Pattern
    Recognition 53, 2016. The objective is as recalled, and could not be checked against the paper
    or its code. With t_j and s_j the total and within-cluster scatter of feature j, as shares of
    its view's total, and V views,

        min  Σ_v Σ_(j in v) u_j² (w_v^p s_j + β V^-p t_j)

    over labels and centres, with w on the simplex and Σ_j t_j u_j = 1 in each view.
    `feature_weights_` holds u, of which no varying feature's becomes 0.

    Departures: the paper has no t_j, and so favours wide views and features of small variance; the
    two forms agree on standardised views of equal width. It starts from k-means. Constant features
    and views get no weight.

    Parameters
    ----------
    power : float
        p: near 1 one view takes all the weight, and large values make the weights equal.
    feature_evenness : float
        β. Small values put a view's weight on its tightest features, and large ones make u = 1.
    n_init : int
        Restarts of the k-means that gives the start.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    power: Annotated[float, Range(1, 50, strict=True)] = 10.0
    feature_evenness: Positive = 1.0

    def solve(self, views: Views, members: Array, context: Context) -> Array:
        n_views, usable = len(views), varying_views(views)
        means, deviations = zip(*(column_moments(view.values) for view in views), strict=True)
        totals = [stochastic_rows(each[None] ** 2)[0] for each in deviations]
        self.scales_ = reciprocal(np.array([np.linalg.norm(each) for each in deviations]))
        self.weights_ = usable / usable.sum()
        self.feature_weights_ = [(each > 0) * 1.0 for each in deviations]
        self.centres_ = [weighted_means(view.values, members) for view in views]

        def step() -> float:
            nonlocal members
            losses, penalty = np.empty(n_views), 0.0
            for v, (view, total) in enumerate(zip(views, totals, strict=True)):
                self.centres_[v] = weighted_means(view.values, members)
                between = members.mean(axis=0) @ (self.centres_[v] - means[v]) ** 2
                within = np.maximum(total - between * self.scales_[v] ** 2, 0)
                strength = (n_views * self.weights_[v]) ** self.power
                weights = total * reciprocal(strength * within + self.feature_evenness * total)
                self.feature_weights_[v] = weights = weights / (total @ weights or 1)
                losses[v], penalty = weights**2 @ within, penalty + weights**2 @ total
            self.weights_[usable] = power_weights(losses[usable], self.power)
            members = nearest_members(self.costs(views))
            fit = self.weights_**self.power @ losses
            return float(fit + self.feature_evenness * n_views**-self.power * penalty)

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return self.weights_

    def costs(self, views: Views) -> Array:
        by_view = self.scales_ * (self.weights_ / self.weights_.max()) ** (self.power / 2)
        pairs = zip(by_view, self.feature_weights_, strict=True)
        return self.stretched_distances(views, [factor * weights for factor, weights in pairs])
