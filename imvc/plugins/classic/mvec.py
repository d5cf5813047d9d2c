"""Multi-view ensemble clustering."""

import numpy as np

from imvc import Consensus, Context, Fusion, Kind, NonNegative, NonNegativeInt, Positive, Views
from imvc.numerics.graphs import laplacian_embedding, spectral_embedding, symmetrize
from imvc.numerics.linalg import (
    dense,
    reciprocal,
    scatter_rows,
    shrink_singular_values,
    soft_threshold,
    stochastic_rows,
)
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.simplex import project_simplex
from imvc.numerics.types import Array

_FIRST_PENALTY = 0.1
_GROWTH = 1.2
_MAX_PENALTY = 1e4


class Mvec(Fusion):
    """Learn one low-rank graph that explains how often each view's clusterings join two samples.

    After Tao, Liu, Li, Ding and Fu, "From Ensemble Clustering to Multi-View Clustering", IJCAI
    2017. The parts are those of the abstract; the constraint is as recalled, and could not be
    checked. The input is memberships, as from ``base-partitions``, and S_v is the share of a view's
    partitions that put two samples together. With L the Laplacian of (Z + Z') / 2,

        min  tr(H' L H) + |Z|_* + λ Σ_v |E_v|_1   with S_v + H H' = S_v Z + E_v,

    H'H = I, and each row of Z on the simplex. The affinity is (Z + Z') / 2.

    Departures: a pair that a view lacks takes its mean over the views that have it. The solver, by
    alternating directions, is ours; its step for H ignores H's place in the constraint, so the
    history holds the residual and no objective. A round is cubic in the samples.

    Parameters
    ----------
    error_penalty : float
        λ over n_clusters / (n_samples * n_views).
    max_iter : int
        The most rounds. With 0, the affinity is the views' mean S, with no decomposition.
    tol : float
        Stop when no constraint is off by more than this share of the norm of its terms.
    """

    gives = Kind.AFFINITY
    needs_non_negative = True

    error_penalty: Positive = 0.3
    max_iter: NonNegativeInt = 60
    tol: NonNegative = 1e-2

    def memory(self, views: Views, n_clusters: int) -> float:
        return 4.0 * (8 * len(views) + 24) * views.n_samples**2

    def fit(self, views: Views, context: Context) -> Consensus:
        shares, mean = co_associations(views)
        if not self.max_iter:
            return Consensus(affinity=mean.astype(float))
        n, k = views.n_samples, context.n_clusters
        sparsity = self.error_penalty * k / (n * len(views))
        stacked = shares.reshape(-1, n)
        system = stacked.T.astype(float) @ stacked + 2 * np.eye(n)
        inverse = np.linalg.inv(system).astype(mean.dtype)
        embedding, penalty = spectral_embedding(mean.astype(float), k), _FIRST_PENALTY
        graph = stochastic = stochastic_rows(mean)
        rebuilt = shares @ graph
        # The multipliers of the fit, the low-rank copy and the stochastic copy, over the penalty.
        duals = [np.zeros_like(each) for each in (shares, graph, graph)]

        def step() -> float:
            nonlocal graph, stochastic, rebuilt, embedding, penalty
            points = embedding.astype(mean.dtype)
            targets = shares + points @ points.T
            low_rank, _ = shrink_singular_values(graph + duals[1], 1 / penalty)
            costs = squared_distances(points, points) / (2 * penalty)
            stochastic = project_simplex(graph + duals[2] - costs).astype(mean.dtype)
            clean = targets - soft_threshold(targets - rebuilt + duals[0], sparsity / penalty)
            pull = stacked.T @ (clean + duals[0]).reshape(-1, n)
            graph = inverse @ (pull + low_rank + stochastic - duals[1] - duals[2])
            rebuilt = shares @ graph
            gaps = [clean - rebuilt, graph - low_rank, graph - stochastic]
            growth = min(_GROWTH, _MAX_PENALTY / penalty)
            duals[:] = [(dual + gap) / growth for dual, gap in zip(duals, gaps, strict=True)]
            penalty *= growth
            embedding = laplacian_embedding(symmetrize(stochastic.astype(float)), k, embedding)
            pairs = zip(gaps, (targets, stochastic, stochastic), strict=True)
            return max(float(np.linalg.norm(gap) / np.linalg.norm(size)) for gap, size in pairs)

        context.iterate(
            step,
            max_iter=self.max_iter,
            tol=0,
            until=lambda: context.history["residual"][-1] <= self.tol,
            name="residual",
        )
        return Consensus(affinity=symmetrize(stochastic.astype(float)))


def co_associations(views: Views) -> tuple[Array, Array]:
    """Return the (n_views, n, n) shares of partitions that join each pair, and their mean.

    They are in single precision, which halves the time of a round.
    """
    n = views.n_samples
    shares = np.empty((len(views), n, n), dtype=np.float32)
    for share, view in zip(shares, views, strict=True):
        padded = scatter_rows(view.values, view.rows, n)
        share[:] = dense(padded @ padded.T)
        share /= share.max() or 1
    paired = views.mask.T[:, :, None] & views.mask.T[:, None, :]
    mean = shares.sum(axis=0) * reciprocal(paired.sum(axis=0, dtype=np.float32))
    return np.where(paired, shares, mean), mean
