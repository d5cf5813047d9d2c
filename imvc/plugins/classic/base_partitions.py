"""Describe each view by clusterings of it, for the methods that fuse clusterings."""

import math
from typing import Any

import numpy as np

from imvc import Context, Count, PerView
from imvc.numerics.graphs import neighbor_graph
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import TINY, softmax
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.types import Matrix


class BasePartitions(PerView):
    """Replace each view by its memberships in k-means partitions of it: a column for each cluster.

    Each row sums to 1. New samples are placed by the centres.

    Parameters
    ----------
    n_partitions : int
        Partitions of each view. They stand side by side.
    vary_clusters : bool
        Draw each one's number of clusters between n_clusters and the root of the view's rows.
    soft : bool
        Give the softmax of -k d² over the mean d² to the nearest of the k centres, and not a sparse
        indicator of the nearest.
    n_init : int
        Restarts for each partition.
    max_iter : int
        The most rounds of k-means.
    """

    n_partitions: Count = 1
    vary_clusters: bool = False
    soft: bool = False
    n_init: Count = 10
    max_iter: Count = 100

    def learn(self, values: Matrix, context: Context) -> Any:
        n, fewest = values.shape[0], min(context.n_clusters, values.shape[0])
        most = max(fewest, math.isqrt(n)) if self.vary_clusters else fewest
        found = [
            kmeans(values, int(k), context.rng, n_init=self.n_init, max_iter=self.max_iter)
            for k in context.rng.integers(fewest, most + 1, self.n_partitions)
        ]
        return [(each.centres, max(each.inertia / n / len(each.centres), TINY)) for each in found]

    def map(self, values: Matrix, learned: Any) -> Matrix:
        scores = (squared_distances(values, centres) / -spread for centres, spread in learned)
        if self.soft:
            return np.hstack([softmax(each) for each in scores]) / len(learned)
        bounds = np.cumsum([0, *(len(centres) for centres, _ in learned)])
        columns = np.column_stack([each.argmax(axis=1) for each in scores]) + bounds[:-1]
        return neighbor_graph(columns, np.full(columns.shape, 1 / len(learned)), bounds[-1])
