"""Multi-view sparse co-clustering."""

import math
from typing import Annotated

import numpy as np

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Range, Views
from imvc.numerics.linalg import one_hot, row_squares
from imvc.numerics.partitions import weighted_means
from imvc.numerics.types import Array
from imvc.plugins.classic.centroids import common_start


class SparseCocluster(Fusion):
    """Peel off one cluster at a time, each with the features that describe it in every view.

    Sun, Lu, Xu and Bi, "Multi-view Sparse Co-clustering via Proximal Alternating Linearized
    Minimization", ICML 2015, as the documentation of their program gives it. For one cluster,

        min  Σ_v |X_v - (z ⊙ u_v) b_v'|²   with at most s non-zeros in z, and s_v in b_v.

    The support of z is the cluster, which is then removed. Row c of ``loadings_[v]`` is b_v for
    cluster c, and its support is that cluster's features.

    Departures: exact steps replace gradient steps. z ⊙ u_v is non-negative, or clusters on opposite
    sides of the mean would merge. Only observed rows count, each over its sample's number of views.
    k-means gives each cluster's start and its size s, which the authors leave to the user. The
    cluster with the longest centre goes first.

    Parameters
    ----------
    feature_share : float
        s_v over the view's columns.
    n_init : int
        Restarts of the k-means that gives the start.
    max_iter : int
        The most rounds for one cluster. The history holds the last cluster.
    tol : float
        Stop at this relative change of the objective.
    """

    gives = Kind.MEMBERSHIPS

    feature_share: Annotated[float, Range(0, 1, strict=True)] = 0.5
    n_init: Count = 10
    max_iter: Count = 15
    tol: NonNegative = 1e-5

    def fit(self, views: Views, context: Context) -> Consensus:
        start = common_start(views, context, self.n_init)
        # A diffuse cluster that chose early would take the members of tighter ones.
        tightness = sum(row_squares(weighted_means(v.values, start[v.rows])) for v in views)
        labels, found = np.full(views.n_samples, -1), []
        for cluster, seeds in enumerate(start.T[np.argsort(-tightness)] > 0):
            left = np.flatnonzero(labels < 0)
            chosen, loadings = self._peel(views.take(left), seeds[left], seeds.sum(), context)
            labels[left[chosen]] = cluster
            found.append(loadings)
        members = one_hot(labels, context.n_clusters)
        # A model numbers its clusters from the largest, and the loadings must match.
        order = np.argsort(-members.sum(axis=0), kind="stable")
        self.loadings_ = [np.array(each)[order] for each in zip(*found, strict=True)]
        scores = np.zeros(members.shape)
        for view, each in zip(views, self.loadings_, strict=True):
            scores[view.rows] += view.values @ each.T
        return Consensus(scores / views.counts[:, None], None, members[:, order])

    def _peel(
        self, views: Views, seeds: Array, size: int, context: Context
    ) -> tuple[Array, list[Array]]:
        """Return the positions of one cluster's `size` samples, and its loadings in each view."""
        shares = 1 / views.counts
        total = sum(row_squares(view.values) @ shares[view.rows] for view in views)
        loadings = [np.zeros(view.n_features) for view in views]
        # If earlier clusters took all its seeds, any samples will do as a start.
        chosen = np.argsort(~seeds, kind="stable")[:size]
        strengths = np.zeros((len(views), views.n_samples))
        strengths[:, seeds if seeds.any() else chosen] = 1

        def step() -> float:
            nonlocal chosen
            for v, (view, strength) in enumerate(zip(views, strengths, strict=True)):
                loading = (strength * shares)[view.rows] @ view.values
                n_kept = math.ceil(self.feature_share * view.n_features)
                loading[np.argsort(-np.abs(loading))[n_kept:]] = 0
                loadings[v] = loading / (np.linalg.norm(loading) or 1)
                strength[:] = 0
                strength[view.rows] = np.maximum(view.values @ loadings[v], 0)
            gains = row_squares(strengths.T) * shares
            chosen, rest = np.split(np.argsort(-gains, kind="stable"), [size])
            strengths[:, rest] = 0
            return float(total - gains[chosen].sum())

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return chosen, loadings
