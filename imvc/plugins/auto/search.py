"""Try several partitions, and keep the one that the graph and the views bear out best."""

import numpy as np

from imvc import Consensus, Context, Count, Kind, Views
from imvc.numerics.eigen import principal_axes, top_eigen
from imvc.numerics.graphs import normalized_affinity
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import (
    dense,
    one_hot,
    row_squares,
    scatter_rows,
    stochastic_rows,
    unit_rows,
)
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.partitions import weighted_means
from imvc.numerics.types import Array, Matrix
from imvc.plugins.auto.merging import (
    Gain,
    cohesion,
    cohesion_gain,
    flows_between,
    information_gain,
    merge_parts,
)
from imvc.plugins.auto.neighborhoods import soft_graph
from imvc.plugins.auto.refinement import Refine

_TRIAL_ROUNDS = 4
_N_DRAWN = 1_500
_MAX_EXTRA_PARTS = 40


class PartitionSearch(Refine):
    """Start from several partitions, refine each briefly, and refine the best to the end.

    The starts come from three spaces: the embedding, the graph's leading eigenvectors and the
    smoothed concatenation of the views. Each is cut by k-means, and also into about twice as many
    parts that are then merged, which finds small clusters that k-means misses. Two last starts
    merge the groups of samples that all of those keep together. A partition is judged by how well
    it holds the graph's edges and by how far apart its centres are. The refinement is that of the
    stage ``refine``.

    Parameters
    ----------
    n_init : int
        How many times to draw the first six starts.
    ridge, neighbor_share, max_iter
        As for ``refine``.
    """

    takes = (Kind.EMBEDDING,)

    n_init: Count = 1

    def fit(self, consensus: Consensus, context: Context) -> Consensus:
        k = context.n_clusters
        if consensus.affinity is None:
            consensus = consensus.replace(affinity=soft_graph(consensus.embedding, 10))
        graph, refine = consensus.affinity, self._refiner(consensus, context)
        joined = _concatenation(consensus.views, self.weights_, 3 * k)
        walk = stochastic_rows(graph)
        smoothed = unit_rows(walk @ (walk @ joined))
        _, spectral = top_eigen(normalized_affinity(graph), k + min(k // 2 + 1, 10), tol=5e-3)
        n_parts = min(k + min(k + 2, _MAX_EXTRA_PARTS), len(joined))

        trials: list[Array] = []
        for space in [consensus.embedding, unit_rows(spectral), smoothed] * self.n_init:
            context.record(len(trials), 6 * self.n_init + 2)
            parts = _cut(space, n_parts, context.rng, n_init=1)
            merged = _merged(graph, parts, k, information_gain)
            for start in (_cut(space, k, context.rng, n_init=4), merged):
                trials.append(refine(start, _TRIAL_ROUNDS).labels)
        cells = _common_cells(trials, smoothed, k + min(2 * k, 2 * _MAX_EXTRA_PARTS))
        for gain in (information_gain, cohesion_gain):
            trials.append(refine(_merged(graph, cells, k, gain), _TRIAL_ROUNDS).labels)
        best = max(trials, key=lambda labels: _merit(labels, k, graph, joined))
        return self._finish(consensus, best, context)


def _concatenation(views: Views, weights: Array, width: int) -> Array:
    centred = (dense(view.values) - view.values.mean(axis=0) for view in views)
    blocks = [
        scatter_rows(values * np.sqrt(weight), view.rows, views.n_samples)
        for values, view, weight in zip(centred, views, weights, strict=True)
    ]
    joined = unit_rows(np.hstack(blocks)).astype(np.float32)
    joined -= joined.mean(axis=0)
    return joined @ principal_axes(joined, width, n_power=1)[1]


def _cut(space: Matrix, k: int, rng: np.random.Generator, n_init: int) -> Array:
    """Run k-means on some of the samples, and then a few steps on all."""
    drawn = space[rng.permutation(space.shape[0])[: max(_N_DRAWN, 20 * k)]]
    centres = kmeans(drawn, k, rng, n_init=n_init, max_iter=25).centres
    return kmeans(space, k, rng, start=centres, max_iter=5).labels


def _merged(graph: Matrix, parts: Array, k: int, gain: Gain) -> Array:
    _, parts = np.unique(parts, return_inverse=True)
    return merge_parts(flows_between(graph, parts, parts.max() + 1), k, gain)[parts]


def _common_cells(partitions: list[Array], space: Array, n_cells: int) -> Array:
    """Return the largest groups that every partition keeps whole; others join the nearest."""
    cells = np.zeros(len(space), dtype=np.intp)
    for labels in partitions:
        _, cells = np.unique(cells * (labels.max() + 1) + labels, return_inverse=True)
    members = cells[:, None] == np.argsort(-np.bincount(cells), kind="stable")[:n_cells]
    nearest = squared_distances(space, weighted_means(space, members)).argmin(axis=1)
    return np.where(members.any(axis=1), members.argmax(axis=1), nearest)


def _merit(labels: Array, k: int, graph: Matrix, joined: Array) -> tuple[int, float]:
    """Rank a partition: first by having all its clusters, then by cohesion and separation."""
    members = one_hot(labels, k)
    sizes = members.sum(axis=0)
    separation = row_squares(members.T @ joined) @ np.maximum(sizes, 1) ** -0.5
    held = cohesion(flows_between(graph, labels, k))
    return int(np.count_nonzero(sizes)), held * separation**0.25
