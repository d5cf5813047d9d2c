"""Drive a learned graph to a given number of connected components."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from imvc.numerics.edges import Edges
from imvc.numerics.graphs import laplacian_embedding, symmetrize
from imvc.numerics.types import Array, Matrix


class RankConstraint:
    """The penalty ``2 strength tr(F' L F)`` on a graph's Laplacian L, and its schedule.

    F holds the `n_clusters` lowest eigenvectors of L, so the penalty vanishes just when the graph
    has that many components (Nie, Wang, Jordan and Huang, AAAI 2016). Components are counted by
    graph search, which needs no threshold on eigenvalues.

    Start from a graph's `weights` on `edges`. In each round, add `costs` to the edges' costs, solve
    for new weights and `update`, until `settled`.

    Attributes
    ----------
    embedding : array of shape (n_nodes, n_clusters)
        F.
    settled : bool
        Whether the last graph had the right number of components, or no strength can give it.
    """

    def __init__(self, edges: Edges, weights: Array, n_clusters: int, strength: float) -> None:
        self.edges, self.n_clusters, self.strength = edges, n_clusters, strength
        self.settled = False
        self.embedding: Any = None
        graph = edges.graph(weights)
        # The penalty cuts edges; it cannot join what starts in too many pieces.
        self._starts_apart = _count_components(graph) > n_clusters
        # Every node keeps an edge, so some counts are never reached.
        self._max_strength = strength * 2**30
        self._embed(graph)

    @property
    def costs(self) -> Array:
        """What the penalty charges for a unit of weight on each edge."""
        return self.strength * self._squares

    def update(self, weights: Array) -> None:
        """Strengthen the penalty if the graph has too few components, and weaken it if too many."""
        graph = self.edges.graph(weights)
        n_components = _count_components(graph)
        exhausted = n_components < self.n_clusters and self.strength >= self._max_strength
        self.settled = n_components == self.n_clusters or self._starts_apart or exhausted
        if n_components <= self.n_clusters:
            self._embed(graph)
        if not self.settled:
            self.strength *= 2 if n_components < self.n_clusters else 0.5

    def _embed(self, graph: Matrix) -> None:
        self.embedding = laplacian_embedding(symmetrize(graph), self.n_clusters, self.embedding)
        self._squares = self.edges.squared_lengths(self.embedding)


class ConsensusGraph:
    """Minimise ``sum_v ||Z - S_v||`` over graphs Z with stochastic rows and c components.

    The norms are not squared, so each is replaced by its square times a weight that `reweigh`
    sets. Z keeps to the edges that some S_v has.

    The S_v are the sparse (n, n) `graphs`, and c is `n_clusters`. Call `learn` until
    ``rank.settled``, alternating with `reweigh`, and read the result from `affinity`.
    """

    def __init__(self, graphs: Sequence[Matrix], n_clusters: int) -> None:
        self.edges = Edges(sum(graphs[1:], graphs[0]))
        self.targets = np.array([self.edges.weights_of(graph) for graph in graphs])
        self.view_weights = np.full(len(graphs), 1 / len(graphs))
        self.weights = self.view_weights @ self.targets
        self.rank = RankConstraint(self.edges, self.weights, n_clusters, strength=1.0)

    def learn(self) -> None:
        """Update the graph for the present view weights, and then the rank penalty."""
        pulled = self.view_weights @ self.targets - self.rank.costs / 2
        self.weights = self.edges.project(pulled / self.view_weights.sum())
        self.rank.update(self.weights)

    def reweigh(self) -> None:
        """Weight each view by its nearness to the graph."""
        self.view_weights = 1 / (2 * np.maximum(self.distances(), 1e-3))

    def distances(self) -> Array:
        """Return each view's distance from the graph; their sum is the objective."""
        return np.linalg.norm(self.targets - self.weights, axis=1)

    def affinity(self) -> Matrix:
        """Return the symmetric form of the graph."""
        return symmetrize(self.edges.graph(self.weights))


def _count_components(graph: Matrix) -> int:
    return int(connected_components(graph, directed=False, return_labels=False))
