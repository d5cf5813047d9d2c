"""Fuse views into a shared subspace and a neighbour graph."""

import numpy as np

from imvc.core.context import Context
from imvc.core.data import Consensus, Views
from imvc.core.stages import Fusion
from imvc.numerics.eigen import principal_axes
from imvc.numerics.gaussian import condition, fit_joint_gaussian
from imvc.numerics.graphs import neighbor_graph, scatter_graphs, symmetrize
from imvc.numerics.linalg import TINY, dense, scatter_rows, stochastic_rows, unit_rows
from imvc.numerics.neighbors import nearest_neighbors
from imvc.numerics.types import Array, Matrix


def _graph(points: Array, k: int) -> Matrix:
    found, squared = nearest_neighbors(points, k)
    excess = squared - squared[:, :1]
    weights = np.exp(-excess / (excess.sum() / max(excess.size, 1) + TINY))
    return symmetrize(neighbor_graph(found, stochastic_rows(weights)))


def _padded(views: Views) -> Array:
    return np.hstack([scatter_rows(dense(v.values), v.rows, views.n_samples) for v in views])


class DiffusedSubspace(Fusion):
    """Generalised CCA with missing rows, smoothed over two neighbour graphs."""

    def fit(self, views: Views, context: Context) -> Consensus:
        n, c, padded = views.n_samples, context.n_clusters, _padded(views)
        k = int(np.clip(n / 3 / c, 5, 20))
        owners = np.repeat(np.arange(len(views)), [v.n_features for v in views])
        fused = scatter_graphs([_graph(v.values, k) for v in views], [v.rows for v in views], n)
        ridge = 1 / np.bincount(owners)[owners]
        whitening = ((padded**2).sum(axis=0) / views.mask.sum(axis=0)[owners] + ridge / 2) ** -0.5
        sizes, axes = principal_axes(padded * whitening / np.sqrt(views.counts)[:, None], 2 * c)
        self.projection_ = whitening[:, None] * axes * sizes
        precision = fit_joint_gaussian(padded, views.mask, owners, 0.3 * ridge, 3)
        completed = _graph(unit_rows(condition(padded, views.mask, owners, precision)[0]), k)
        shared = stochastic_rows(fused) @ self.apply(views).embedding
        return Consensus(unit_rows(stochastic_rows(completed) @ shared), fused)

    def apply(self, views: Views) -> Consensus:
        return Consensus(unit_rows(_padded(views) @ self.projection_))
