"""Fuse views into a shared subspace and a neighbour graph."""

import numpy as np

from imvc import Consensus, Context, Count, Fusion, Views
from imvc.numerics.eigen import principal_axes
from imvc.numerics.gaussian import condition, fit_joint_gaussian
from imvc.numerics.linalg import (
    TINY,
    reciprocal,
    scatter_rows,
    stochastic_rows,
    unit_rows,
)
from imvc.numerics.types import Array
from imvc.plugins.auto.neighborhoods import fused_graph, soft_graph
from imvc.plugins.auto.weights import coarse_views

_MAX_VIEW_WIDTH = 50
_JOINT_WIDTH = 300
_MAX_NEIGHBORS = 30


class DiffusedSubspace(Fusion):
    """Generalised CCA with missing rows, smoothed over two neighbour graphs.

    One graph is the weighted sum of the views' own. The other joins samples that are near once a
    joint Gaussian has filled their missing views, so it also links samples that share no view.
    The consensus holds the smoothed subspace as its embedding, the sum of the two graphs as its
    affinity, and the view weights. New samples are projected without smoothing.

    Parameters
    ----------
    n_neighbors : int or None
        None takes a third of the mean cluster size, between 5 and 30.
    """

    reads_unreduced = True

    n_neighbors: Count | None = None

    def fit(self, views: Views, context: Context) -> Consensus:
        n, n_clusters = views.n_samples, context.n_clusters
        k = self.n_neighbors or int(np.clip(n / 3 / n_clusters, 5, _MAX_NEIGHBORS))
        fused, weights = fused_graph(views, k, coarse_views(views))
        width = int(np.clip(_JOINT_WIDTH // len(views), 10, _MAX_VIEW_WIDTH))
        means, axes, blocks, variances = [], [], [], []
        for view in views:
            means.append(view.values.sum(axis=0) / view.n_observed)
            sizes, directions = principal_axes(view.values, width, centre=means[-1])
            total = np.linalg.norm(sizes) + TINY
            variances.append((sizes / total) ** 2)
            axes.append(directions * (np.sqrt(view.n_observed) / total if sizes.any() else 0))
            blocks.append(scatter_rows(view.values @ axes[-1] - means[-1] @ axes[-1], view.rows, n))
        padded = np.hstack(blocks, dtype=float)
        owners = np.repeat(np.arange(len(views)), [len(each) for each in variances])
        mean_variances = 1 / np.bincount(owners)[owners]

        whitening = np.sqrt(weights[owners] / (np.concatenate(variances) + mean_variances / 2))
        balanced = padded * whitening * reciprocal(np.sqrt(views.mask @ weights))[:, None]
        sizes, shared = principal_axes(balanced, 2 * n_clusters)
        projection = whitening[:, None] * shared * (sizes / (sizes[0] + TINY))
        self.maps_: list[tuple[Array, Array]] = []
        for position, (mean, directions) in enumerate(zip(means, axes, strict=True)):
            weights_in = (directions @ projection[owners == position]).astype(np.float32)
            self.maps_.append((weights_in, (mean @ weights_in).astype(np.float32)))

        padded *= np.sqrt(weights[owners])
        precision = fit_joint_gaussian(padded, views.mask, owners, 0.3 * mean_variances, 3)
        filled, _ = condition(padded, views.mask, owners, precision)
        completed = soft_graph(unit_rows(filled) if filled.shape[1] > 10 else filled, k)

        smoothed = stochastic_rows(fused) @ self.apply(views).embedding
        embedding = unit_rows(stochastic_rows(completed) @ smoothed)
        return Consensus(embedding, fused + completed, view_weights=weights)

    def apply(self, views: Views) -> Consensus:
        shared = np.zeros((views.n_samples, len(self.maps_[0][1])), dtype=np.float32)
        for view, (weights, offsets) in zip(views, self.maps_, strict=True):
            shared[view.rows] += view.values @ weights - offsets
        return Consensus(unit_rows(shared))
