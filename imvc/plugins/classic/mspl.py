"""Multi-view self-paced learning."""

import numpy as np
from scipy.special import expit

from imvc import Context, Count, Views
from imvc.numerics.linalg import TINY
from imvc.numerics.partitions import nearest_members, weighted_means
from imvc.numerics.types import Array
from imvc.plugins.classic.centroids import CentroidFusion

# Far from every centre the loss is level to within rounding, and plain distance must decide.
_TIE_BREAK = 1e-12


class Mspl(CentroidFusion):
    """k-means that learns from the well-fitted (sample, view) pairs first, and the rest later.

    After Xu, Tao and Xu, "Multi-View Self-Paced Learning for Clustering", IJCAI 2015. The scheme is
    that of the abstract; the weight formula is as recalled, and could not be checked. With ℓ an
    observed pair's squared distance to its centre over τ, a the pace, and A = 1 + exp(-a),

        min  Σ_pairs w ℓ + (A - w) log(A - w) + w log w - a w

    over labels, centres and weights. The best w is A / (1 + exp(ℓ - a)). Each phase raises the pace
    to a higher quantile of ℓ, from the median to the largest.

    Departures: only observed pairs count. The start is k-means, and τ is the deviation of its
    squared distances. A label is chosen together with its sample's weights, not for fixed ones,
    which would hold it to the views that agree with it. New samples are placed in the same way.

    Parameters
    ----------
    n_phases : int
        The number of paces. The history holds the last phase.
    n_init : int
        Restarts of the k-means that gives the start.
    max_iter : int
        The most rounds in a phase.
    tol : float
        End a phase at this relative change of the objective.
    """

    needs_complete = False

    n_phases: Count = 6
    max_iter: Count = 10

    def solve(self, views: Views, members: Array, context: Context) -> None:
        observed = views.mask.T

        def move_centres(weights: Array) -> Array:
            # A cluster none of whose members has a view gets that view's mean.
            self.centres_ = [
                weighted_means(view.values, (members * each[:, None])[view.rows] + TINY)
                for view, each in zip(views, weights, strict=True)
            ]
            return self.distances(views)

        def own_distances() -> Array:
            return np.einsum("vik,ik->vi", distances, members)

        distances = move_centres(observed)
        self.unit_ = float(own_distances()[observed].std()) or 1.0

        def step() -> float:
            nonlocal distances, members
            distances = move_centres(pace_weights(own_distances() / self.unit_, self.pace_))
            costs = self._capped(distances)
            members = nearest_members(costs)
            loss = np.vdot(costs, members) / self.unit_ - self.pace_ * observed.sum()
            return float((1 + np.exp(-self.pace_)) * loss)

        for quantile in np.linspace(0.5, 1, self.n_phases):
            self.pace_ = float(np.quantile(own_distances()[observed], quantile)) / self.unit_
            context.iterate(step, max_iter=self.max_iter, tol=self.tol)

    def costs(self, views: Views) -> Array:
        return self._capped(self.distances(views))

    def _capped(self, distances: Array) -> Array:
        """Add up the views' losses at the best weights, each levelling off near the pace."""
        gains = np.logaddexp(0, self.pace_ - distances / self.unit_)
        capped = self.unit_ * (np.logaddexp(0, self.pace_) - gains)
        return np.maximum(capped + _TIE_BREAK * distances, 0).sum(axis=0)


def pace_weights(losses: Array, pace: float) -> Array:
    """Return the best weights: 1 at no loss, and about a half where the loss equals the pace."""
    return (1 + np.exp(-pace)) * expit(pace - losses)
