"""The general model of pattern matrices."""

import numpy as np
from scipy.special import kl_div

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Positive, Views
from imvc.numerics.linalg import TINY, dense, stochastic_rows
from imvc.numerics.partitions import weighted_means
from imvc.numerics.types import Array
from imvc.plugins.classic.centroids import common_start

_PLACING_ROUNDS = 30


class CommonPattern(Fusion):
    """Find the one soft clustering that maps best onto every view's own.

    After Long, Yu and Zhang, "A General Model for Multiple View Unsupervised Learning", SDM 2008,
    from a survey's description; the objective is as recalled, and could not be checked. A_v is a
    view's pattern, such as the soft memberships of ``base-partitions``. With the generalised
    Kullback-Leibler divergence I,

        min  Σ_v I(A_v | H[rows_v] P_v) + α I(1 | H 1)   over H ≥ 0 and maps P_v ≥ 0 (`maps_`).

    The memberships are the rows of H. Views may have different numbers of clusters.

    Departures: a missing sample is left out of a view's sum. It starts from k-means.

    Parameters
    ----------
    row_penalty : float
        α, which holds the row sums of H near 1.
    n_init : int
        Restarts of the k-means that gives the start.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    gives = Kind.MEMBERSHIPS
    needs_non_negative = True

    row_penalty: Positive = 1.0
    n_init: Count = 10
    max_iter: Count = 100
    tol: NonNegative = 1e-3

    def fit(self, views: Views, context: Context) -> Consensus:
        views = views.with_values(dense(view.values) for view in views)
        # Multiplicative updates never leave 0.
        shared = stochastic_rows(
            common_start(views, context, self.n_init) + 0.2 / context.n_clusters
        )
        self.maps_ = [weighted_means(view.values, shared[view.rows]) for view in views]

        def step() -> float:
            nonlocal shared
            shared = self._improve(views, shared)
            loss = self.row_penalty * kl_div(1, shared.sum(axis=1)).sum()
            for v, view in enumerate(views):
                own = shared[view.rows]
                self.maps_[v] *= weighted_means(view.values / (own @ self.maps_[v] + TINY), own)
                loss += kl_div(view.values, own @ self.maps_[v] + TINY).sum()
            return float(loss)

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return self.apply(views)

    def apply(self, views: Views) -> Consensus:
        views, k = views.with_values(dense(view.values) for view in views), len(self.maps_[0])
        shared = np.full((views.n_samples, k), 1 / k)
        for _ in range(_PLACING_ROUNDS):
            shared = self._improve(views, shared)
        return Consensus(memberships=stochastic_rows(shared))

    def _improve(self, views: Views, shared: Array) -> Array:
        gains = np.zeros(shared.shape) + self.row_penalty / shared.sum(axis=1, keepdims=True)
        for view, mapping in zip(views, self.maps_, strict=True):
            gains[view.rows] += view.values / (shared[view.rows] @ mapping + TINY) @ mapping.T
        masses = views.mask @ np.array([mapping.sum(axis=1) for mapping in self.maps_])
        return shared * gains / (masses + self.row_penalty)
