"""Adaptive weighted graph fusion."""

import numpy as np

from imvc import Consensus, Context, Fusion, Kind, NonNegative, NonNegativeInt, Positive, Views
from imvc.numerics.edges import Edges
from imvc.numerics.graphs import without_loops
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import one_hot, row_squares, stochastic_rows
from imvc.numerics.types import Array, Matrix
from imvc.plugins.graph.index_fusion import FusedGraph

_CODE_STEPS = 5
_GRAPH_STEPS = 3


class AwgfImsc(Fusion):
    """Factorise each view, learn a graph on its codes, and fuse those graphs, all at once.

    Zhang, Wang, Hu, Cheng, Guo, Zhu and Cai, "Adaptive Weighted Graph Fusion Incomplete Multi-View
    Subspace Clustering", Sensors 20(20), 2020. With Z*_v the consensus Z* among a view's samples,
    it minimises ::

        sum_v ||X_v - V_v U_v'||^2 + lambda1 ||V_v - Z_v V_v||^2 + lambda2 ||alpha_v Z_v - Z*_v||^2
            + lambda3 ||Z*||_1

    with V_v >= 0, and alpha and the rows of Z_v on the simplex. The given graphs are the start.

    Departures: Z_v keeps to the edges that any view's graph has, so a round is linear in the
    samples; `awgf-imsc` starts from 10 neighbours rather than 3 to leave it room. Z_v takes
    projected gradient steps and Z* is solved exactly, so the objective never rises; the authors'
    program clips Z_v, and at its published settings leaves Z* at its start. V_v starts 0.2 above
    the k-means indicator, whose zeros could never move.

    Parameters
    ----------
    self_expression : float
        lambda1.
    agreement : float
        lambda2.
    sparsity : float or None
        lambda3; None is 0.02 c / n.
    max_iter : int
        0 returns the fused starting graphs.
    tol : float
        Stop at this relative change of the objective.
    """

    takes = (Kind.GRAPHS,)
    gives = Kind.AFFINITY
    also_reads = Kind.FEATURES

    self_expression: NonNegative = 1.0
    agreement: Positive = 1.0
    sparsity: NonNegative | None = None
    max_iter: NonNegativeInt = 30
    tol: NonNegative = 1e-4

    def fit(self, views: Views, context: Context) -> Consensus:
        assert views.source is not None
        k = context.n_clusters
        sparsity = 0.02 * k / views.n_samples if self.sparsity is None else self.sparsity
        graphs = [stochastic_rows(without_loops(view.values)) for view in views]
        fused = FusedGraph(views, graphs, sparsity / self.agreement)
        models = [
            _ViewModel(view.values, edges, part, self.self_expression, context)
            for view, edges, part in zip(
                views.source, fused.view_edges, fused.parts_of(graphs), strict=True
            )
        ]
        fused.merge([model.part for model in models])

        def step() -> float:
            for position, model in enumerate(models):
                model.factorize()
                model.relink(fused.seen_by(position), fused.view_weights[position], self.agreement)
            fusion = fused.update([model.part for model in models])
            return sum(model.loss() for model in models) + self.agreement * fusion

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return fused.consensus()


class _ViewModel:
    """One view's codes V, basis U and graph Z, whose weights on `edges` are `part`."""

    def __init__(
        self, values: Matrix, edges: Edges, part: Array, strength: float, context: Context
    ) -> None:
        self.values, self.edges, self.part, self.strength = values, edges, part, strength
        k = min(context.n_clusters, values.shape[0])
        self.codes = one_hot(kmeans(values, k, context.rng, n_init=1).labels, k) + 0.2
        self._size = float(row_squares(values).sum())

    def factorize(self) -> None:
        """Solve for the basis, then take multiplicative steps in the codes."""
        codes, graph = self.codes, self.edges.graph(self.part)
        basis = (self.values.T @ codes) @ np.linalg.pinv(codes.T @ codes, hermitian=True)
        self._scores, self._gram = scores, gram = self.values @ basis, basis.T @ basis
        gains, costs = np.maximum(scores, 0), np.maximum(-scores, 0)
        for _ in range(_CODE_STEPS):
            # (I - Z)'(I - Z) is (I + Z'Z) - (Z + Z'), and both brackets are non-negative.
            rebuilt = graph @ codes
            up = gains + codes @ np.maximum(-gram, 0) + self.strength * (rebuilt + graph.T @ codes)
            down = costs + codes @ np.maximum(gram, 0) + self.strength * (codes + graph.T @ rebuilt)
            codes = codes * np.sqrt(up / np.maximum(down, 1e-10))
        self.codes = codes

    def relink(self, consensus: Array, view_weight: float, agreement: float) -> None:
        """Take projected gradient steps in the graph, each row at a length that is safe for it."""
        edges, codes = self.edges, self.codes
        curvature = self.strength * edges.row_sums(edges.squared_lengths(codes))
        curvature = np.maximum(curvature + agreement * view_weight**2, 1e-10)[edges.starts]
        for _ in range(_GRAPH_STEPS):
            slope = self.strength * edges.products(self._residual(), codes)
            slope += agreement * view_weight * (view_weight * self.part - consensus)
            self.part = edges.project(self.part - slope / curvature)

    def loss(self) -> float:
        """Return the view's own two terms of the objective."""
        misfit = self._size + np.vdot(self.codes, self.codes @ self._gram - 2 * self._scores)
        return float(misfit + self.strength * row_squares(self._residual()).sum())

    def _residual(self) -> Array:
        return self.edges.graph(self.part) @ self.codes - self.codes
