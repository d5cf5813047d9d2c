"""Collaborative fuzzy k-means."""

from typing import Annotated

import numpy as np

from imvc import Context, Fraction, Range, Views
from imvc.numerics.linalg import TINY, column_moments, row_squares
from imvc.numerics.partitions import weighted_means
from imvc.numerics.simplex import power_weights
from imvc.numerics.types import Array
from imvc.plugins.classic.centroids import CentroidFusion


class Cofkm(CentroidFusion):
    """Fuzzy k-means in each view, with a penalty on the views' disagreement.

    Cleuziou, Exbrayat, Martin and Sublemontier, "CoFKM: A Centralized Method for Multiple-View
    Clustering", ICDM 2009. With memberships u and centres μ in each of V views,

        min  Σ_v Σ_i Σ_k [(1 - η) u_ikv^β + η / (V - 1) Σ_(w ≠ v) u_ikw^β] |x_iv - μ_kv|².

    A sample's memberships are the normalised geometric mean of its memberships in the views.

    Departure: all views start from one k-means partition, so that their clusters correspond.

    Parameters
    ----------
    fuzziness : float or None
        β. Large values make memberships uniform and centres merge, the sooner the wider the views.
        None takes the paper's 1.25, or less where the starting centres would merge at that.
    collaboration : float
        η over its largest value, (V - 1) / V. At 0 the views are clustered apart, and at 1 as if
        they stood side by side.
    n_init : int
        Restarts of the k-means that gives the start.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    fuzziness: Annotated[float, Range(1, strict=True)] | None = None
    collaboration: Fraction = 0.5

    def solve(self, views: Views, members: Array, context: Context) -> None:
        self.fuzziness_ = self.fuzziness or _safe_fuzziness(views, members)
        pulls = np.stack([members] * len(views))

        def step() -> float:
            nonlocal pulls
            self.centres_ = [weighted_means(v.values, p) for v, p in zip(views, pulls, strict=True)]
            costs = self._mix(self.distances(views))
            powers = power_weights(costs, self.fuzziness_) ** self.fuzziness_
            pulls = self._mix(powers)
            return float(np.vdot(powers, costs))

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)

    def costs(self, views: Views) -> Array:
        return np.exp(np.log(self._mix(self.distances(views)) + TINY).mean(axis=0))

    def memberships(self, views: Views, costs: Array) -> Array:
        return power_weights(costs, self.fuzziness_)

    def _mix(self, by_view: Array) -> Array:
        return (1 - self.collaboration) * by_view + self.collaboration * by_view.mean(axis=0)


def _safe_fuzziness(views: Views, members: Array) -> float:
    """Centres merge along a direction that holds less than (β - 1) / 2β of the variance.

    This puts that bound at half of what a typical direction between the centres holds.
    """
    between = total = 0.0
    for view in views:
        means, deviations = column_moments(view.values)
        distances = row_squares(weighted_means(view.values, members) - means)
        between += float(members.mean(axis=0) @ distances)
        total += deviations @ deviations
    share = between / max(total, TINY) / max(members.shape[1] - 1, 1)
    return float(np.clip(1 / (1 - min(share, 0.5)), 1.001, 1.25))
