"""Fuse graphs that cover different samples, without completing them."""

from collections.abc import Sequence

import numpy as np

from imvc import Consensus, Context, Count, FitError, Fusion, Kind, NonNegative, Views
from imvc.numerics.edges import Edges
from imvc.numerics.graphs import scatter_graphs, without_loops
from imvc.numerics.linalg import stochastic_rows
from imvc.numerics.simplex import simplex_qp
from imvc.numerics.types import Array, Matrix


class IndexGraphFusion(Fusion):
    """Learn one graph, and view weights, from the part of it that each view sees.

    This is the fusion step of Zhang et al., "Adaptive Weighted Graph Fusion Incomplete Multi-View
    Subspace Clustering", Sensors 20(20), 2020, for fixed graphs. With S_v a view's graph, its rows
    scaled to sum 1, and G_v the index matrix that picks the view's samples, it minimises ::

        sum_v ||alpha_v S_v - G_v Z G_v'||^2 + lambda ||Z||_1

    over symmetric Z and alpha on the simplex. An edge is thus averaged over the views that have
    both its ends, and a view that the others confirm gains weight.

    Parameters
    ----------
    sparsity : float
        lambda. An edge whose weighted sum over the views is below half of it is dropped.
    max_iter : int
    tol : float
        Stop at this relative change of the objective.
    """

    takes = (Kind.GRAPHS,)
    gives = Kind.AFFINITY

    sparsity: NonNegative = 0.0
    max_iter: Count = 30
    tol: NonNegative = 1e-5

    def fit(self, views: Views, context: Context) -> Consensus:
        graphs = [stochastic_rows(without_loops(view.values)) for view in views]
        fused = FusedGraph(views, graphs, self.sparsity)
        parts = fused.parts_of(graphs)
        fused.merge(parts)
        context.iterate(lambda: fused.update(parts), max_iter=self.max_iter, tol=self.tol)
        return fused.consensus()


class FusedGraph:
    """The consensus Z and the view weights alpha, on the edges that any of `graphs` has.

    A part is one view's weights on ``view_edges[v]``, the edges between its samples.
    """

    def __init__(self, views: Views, graphs: Sequence[Matrix], sparsity: float) -> None:
        self.sparsity = sparsity
        union = scatter_graphs(graphs, [view.rows for view in views], views.n_samples)
        union = union + union.T
        self.edges = Edges(union)
        starts, ends = self.edges.starts, self.edges.ends
        self.view_edges = [Edges(union[view.rows][:, view.rows]) for view in views]
        self._slots = [np.flatnonzero(has[starts] & has[ends]) for has in views.mask.T]
        self._n_graphs = np.bincount(np.concatenate(self._slots), minlength=len(self.edges))
        self._reversed = self.edges.find(ends, starts)
        self.view_weights = np.full(len(views), 1 / len(views))
        self.weights = np.zeros(len(self.edges))

    def parts_of(self, graphs: Sequence[Matrix]) -> list[Array]:
        """Return the views' graphs as parts."""
        return [e.weights_of(graph) for e, graph in zip(self.view_edges, graphs, strict=True)]

    def seen_by(self, view: int) -> Array:
        """Return the consensus among the samples of one view, as a part."""
        return self.weights[self._slots[view]]

    def merge(self, parts: Sequence[Array]) -> None:
        """Set the consensus to the best one for these parts and the present view weights."""
        total = np.zeros(len(self.edges))
        for slots, weight, part in zip(self._slots, self.view_weights, parts, strict=True):
            total[slots] += weight * part
        total += total[self._reversed]
        self.weights = np.maximum(total - self.sparsity, 0) / (2 * self._n_graphs)

    def update(self, parts: Sequence[Array]) -> float:
        """Learn the view weights and then the consensus; return the objective."""
        sizes = np.array([part @ part for part in parts])
        # A view without edges would take all the weight, at no cost.
        if (used := sizes > 0).any():
            overlaps = np.array([part @ self.seen_by(v) for v, part in enumerate(parts)])
            self.view_weights = np.zeros(len(parts))
            self.view_weights[used] = simplex_qp(np.diag(sizes[used]), overlaps[used])
        self.merge(parts)
        gaps = (self.view_weights[v] * part - self.seen_by(v) for v, part in enumerate(parts))
        return float(sum(gap @ gap for gap in gaps) + self.sparsity * self.weights.sum())

    def consensus(self) -> Consensus:
        """Return the result."""
        if len(self.edges) and not self.weights.any():
            raise FitError("The penalty removed every edge of the fused graph. Lower `sparsity`.")
        return Consensus(affinity=self.edges.graph(self.weights), view_weights=self.view_weights)
