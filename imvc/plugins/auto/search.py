"""Try several partitions, and keep the one that the graph and the views bear out best."""

from collections.abc import Iterator

import numpy as np

from imvc.core import progress
from imvc.core.context import Context
from imvc.core.data import Consensus, Views
from imvc.core.kinds import Kind
from imvc.core.parameters import Count
from imvc.numerics.eigen import principal_axes, top_eigen
from imvc.numerics.graphs import normalized_affinity
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import (
    TINY,
    dense,
    one_hot,
    row_squares,
    scatter_rows,
    stochastic_rows,
    unit_rows,
)
from imvc.numerics.types import Array, Matrix
from imvc.plugins.auto.merging import merge_parts
from imvc.plugins.auto.mixture import probabilities
from imvc.plugins.auto.neighborhoods import soft_graph
from imvc.plugins.auto.refinement import Refine, Refined, sum_over_views

_TRIAL_ROUNDS = 4
_TOL = 5e-3
_N_DRAWN = 1_500
_EXTRA = 10
_W = (0.25, 0.25)


class PartitionSearch(Refine):
    """Start from several partitions, refine each briefly, and refine the best to the end.

    The starts come from three spaces: the embedding, the graph's leading eigenvectors and the
    smoothed concatenation of the views. Each is cut by k-means, and also into about twice as many
    parts that are then merged, which finds small clusters that k-means misses. A partition is
    judged by how well it holds the graph's edges, by how well the views' held-out opinions agree,
    and by how far apart its centres are. The refinement is that of the stage ``refine``.

    Parameters
    ----------
    n_init : int
        How many times to draw the six starts.
    ridge, neighbor_share, max_iter
        As for ``refine``.
    """

    takes = (Kind.EMBEDDING,)

    n_init: Count = 1

    def fit(self, consensus: Consensus, context: Context) -> Consensus:
        views, k = consensus.views, context.n_clusters
        if consensus.affinity is None:
            consensus = consensus.replace(affinity=soft_graph(consensus.embedding, 10))
        graph, refine = consensus.affinity, self._refiner(consensus, context)
        joined = _concatenation(views, self.weights_, 3 * k)
        walk = stochastic_rows(graph)
        _, spectral = top_eigen(normalized_affinity(graph), k + min(k // 2 + 1, _EXTRA), tol=_TOL)
        spaces = [consensus.embedding, unit_rows(spectral), unit_rows(walk @ (walk @ joined))]
        best, best_merit = np.empty(0), -np.inf
        for done, start in enumerate(_starts(spaces * self.n_init, graph, k, context.rng)):
            progress.report(context.stage, done, 6 * self.n_init)
            trial = refine(start, _TRIAL_ROUNDS)
            if (merit := _merit(trial, graph, views, self.weights_, joined)) > best_merit:
                best, best_merit = trial.labels, merit
        return self._finish(consensus, best, context)


def _concatenation(views: Views, weights: Array, width: int) -> Array:
    blocks = [
        scatter_rows(
            (dense(v.values) - v.values.mean(axis=0)) * np.sqrt(w), v.rows, views.n_samples
        )
        for v, w in zip(views, weights, strict=True)
    ]
    joined = unit_rows(np.hstack(blocks))
    joined -= joined.mean(axis=0)
    return joined @ principal_axes(joined, width, n_power=1)[1]


def _starts(
    spaces: list[Array], graph: Matrix, k: int, rng: np.random.Generator
) -> Iterator[Array]:
    n_parts = min(k + min(k + 2, 40), graph.shape[0])
    for space in spaces:
        yield _cut(space, k, rng, n_init=4)
        parts = _cut(space, n_parts, rng, n_init=1)
        yield merge_parts(_flows(graph, parts, n_parts), k)[parts]


def _cut(space: Array, k: int, rng: np.random.Generator, n_init: int) -> Array:
    """Run k-means on some of the samples, and then a few steps on all."""
    drawn = space[rng.permutation(len(space))[: max(_N_DRAWN, 20 * k)]]
    centres = kmeans(drawn, k, rng, n_init=n_init, max_iter=25).centres
    return kmeans(space, k, rng, start=centres, max_iter=5).labels


def _flows(graph: Matrix, labels: Array, k: int) -> Array:
    members = one_hot(labels, k).astype(np.float32)
    return (members.T @ (graph @ members)).astype(float)


def _merit(trial: Refined, graph: Matrix, views: Views, weights: Array, joined: Array) -> float:
    labels, k = trial.labels, trial.memberships.shape[1]
    opinions = [w * probabilities(e / 2) for w, e in zip(weights, trial.evidence, strict=True)]
    everyone = sum_over_views(views, opinions)
    between = everyone @ everyone.T - sum(each @ each.T for each in opinions)
    # The constant keeps agreement from deciding where few samples have two views.
    agreement = _cohesion(np.maximum(between, 0) + 1 / k**2) + 0.01
    members = one_hot(labels, k)
    separation = row_squares(members.T @ joined) @ np.maximum(members.sum(axis=0), 1) ** -0.5
    cohesion = _cohesion(_flows(graph, labels, k))
    return float(cohesion * agreement ** _W[0] * separation ** _W[1])


def _cohesion(flows: Array) -> float:
    """Sum each cluster's excess of inner weight over chance, divided by the root of its size.

    Without the divisor this is modularity, which splits large clusters; with the size itself it
    is the normalised cut, which isolates outliers.
    """
    flows = flows / (flows.sum() + TINY)
    sizes = flows.sum(axis=0)
    return max(float((flows.diagonal() - sizes**2) @ (sizes + 1e-9) ** -0.5), 0.0)
