"""Integration by matrix factorisation."""

import numpy as np

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Views
from imvc.numerics.linalg import TINY, row_squares, stochastic_rows
from imvc.numerics.nmf import mixed_nnls, nnls, quadratic_loss
from imvc.numerics.partitions import weighted_means
from imvc.numerics.types import Array
from imvc.plugins.classic.centroids import common_start

_PLACING_SWEEPS = 20


class Imf(Fusion):
    """Group the clusters that were found in each view into meta-clusters, by NMF.

    After Greene and Cunningham, "A Matrix Factorization Approach for Integrating Multiple Data
    Views", ECML PKDD 2009, from a survey's description; the details could not be checked against
    the paper or its code. A_v holds memberships in a view's clusters, as from ``base-partitions``.

        min  Σ_v |A_v - H[rows_v] P_v|²   over H ≥ 0 and P_v ≥ 0.

    H assigns samples to meta-clusters, and P_v (`bases_`) says which of the view's clusters make up
    each. A view's weight is its share of all the P_v.

    Departures: a missing sample is left out, not written as zeros. Exact coordinate steps replace
    multiplicative updates, and start from k-means, not from a non-negative SVD. The number of
    meta-clusters is given, not chosen by entropy.

    Parameters
    ----------
    n_init : int
        Restarts of the k-means that gives the start.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    gives = Kind.MEMBERSHIPS
    needs_non_negative = True

    n_init: Count = 10
    max_iter: Count = 100
    tol: NonNegative = 1e-4

    def fit(self, views: Views, context: Context) -> Consensus:
        shared = common_start(views, context, self.n_init)
        self.bases_ = [weighted_means(view.values, shared[view.rows]) for view in views]
        total = sum(float(row_squares(view.values).sum()) for view in views)

        def step() -> float:
            nonlocal shared
            shared, loss = self._encode(views, shared, 1), total
            for v, view in enumerate(views):
                own = shared[view.rows]
                gram, cross = own.T @ own, own.T @ view.values
                self.bases_[v] = nnls(gram, cross, self.bases_[v])
                loss += quadratic_loss(gram, cross, self.bases_[v])
            return loss

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        weights = np.array([basis.sum() + TINY for basis in self.bases_])
        return self.apply(views).replace(view_weights=weights)

    def apply(self, views: Views) -> Consensus:
        sizes = np.hstack(self.bases_).sum(axis=1)
        shared = self._encode(views, np.zeros((views.n_samples, len(sizes))), _PLACING_SWEEPS)
        return Consensus(memberships=stochastic_rows(shared * sizes))

    def _encode(self, views: Views, start: Array, n_sweeps: int) -> Array:
        cross = np.zeros(start.shape)
        for view, basis in zip(views, self.bases_, strict=True):
            cross[view.rows] += view.values @ basis.T
        grams = np.array([basis @ basis.T for basis in self.bases_])
        return mixed_nnls(grams, views.mask.T, cross.T, start.T, n_sweeps).T
