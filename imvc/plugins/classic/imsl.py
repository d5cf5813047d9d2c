"""Incomplete multi-view clustering via subspace learning."""

import numpy as np
from scipy import sparse

from imvc import Consensus, Context, Count, Fusion, NonNegative, Positive, Views
from imvc.numerics.graphs import laplacian
from imvc.numerics.linalg import TINY, dense, row_squares, unit_rows
from imvc.numerics.metric import Metric
from imvc.numerics.neighbor_weights import knn_graph
from imvc.numerics.types import Array
from imvc.plugins.classic.centroids import common_start

_SMOOTHING = 1e-8
_INDICATOR_STEPS = 5


class Imsl(Fusion):
    """Project every view onto one non-negative cluster indicator, using few of its columns.

    After Yin, Wu and Wang, "Incomplete Multi-view Clustering via Subspace Learning", CIKM 2015. The
    first term is from a survey's description; the penalties are as recalled, and could not be
    checked. With T_v = X_v U_v + 1 b_v', L_v the Laplacian of a view's neighbour graph over its
    mean degree, and s = n_samples / n_clusters, it minimises over F ≥ 0

        Σ_v [|T_v - F[rows_v]|² + β_v Σ_j |row j of U_v| + γ tr(T_v' L_v T_v)]
            + γ Σ_i Σ_(u < v) |T_u[i] - T_v[i]|² + ρ / 2s |F'F - s I|².

    The embedding is the mean of a sample's rows of the T_v, which serves new samples too.
    `projections_` holds each U_v, with b_v as its last row.

    Departures: the solver and the intercepts b_v are ours, and a penalty replaces the constraint
    that F is orthogonal. F starts from k-means. A round is cubic in a view's columns.

    Parameters
    ----------
    sparsity : float
        β_v over |X_v| / sqrt(columns), which is about what a column of noise explains.
    smoothness : float
        γ: how near neighbours, and a sample's own views, are kept.
    orthogonality : float
        ρ.
    n_neighbors : int
        Neighbours in each view's graph.
    n_init : int
        Restarts of the k-means that gives the start.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    sparsity: Positive = 0.3
    smoothness: NonNegative = 0.1
    orthogonality: NonNegative = 10.0
    n_neighbors: Count = 5
    n_init: Count = 10
    max_iter: Count = 30
    tol: NonNegative = 1e-4

    def fit(self, views: Views, context: Context) -> Consensus:
        context.require_memory(sum(32.0 * v.n_features * max(v.values.shape) for v in views))
        size, counts = views.n_samples / context.n_clusters, views.counts[:, None]
        designs = [np.c_[dense(view.values), np.ones(view.n_observed)] for view in views]
        penalties = [self.sparsity * (np.sqrt(row_squares(x.T[:-1]).mean()) or 1) for x in designs]
        grams = [self._gram(x, counts[v.rows, 0]) for x, v in zip(designs, views, strict=True)]
        # Multiplicative updates never leave 0.
        indicator = common_start(views, context, self.n_init) + 0.2 / context.n_clusters
        indicator = np.sqrt(size) * unit_rows(indicator.T).T
        self.projections_ = [np.zeros((x.shape[1], context.n_clusters)) for x in designs]
        summed = np.zeros(indicator.shape)

        def project(lengths: list[Array]) -> None:
            for v, (view, design) in enumerate(zip(views, designs, strict=True)):
                others = summed[view.rows] - design @ self.projections_[v]
                system = grams[v] + np.diag(np.r_[penalties[v] / (2 * lengths[v]), 0])
                target = design.T @ (indicator[view.rows] + self.smoothness * others)
                self.projections_[v] = np.linalg.solve(system, target)
                summed[view.rows] = others + design @ self.projections_[v]

        def lengths() -> list[Array]:
            return [np.sqrt(row_squares(each[:-1]) + _SMOOTHING) for each in self.projections_]

        project([np.ones(view.n_features) for view in views])

        def step() -> float:
            nonlocal indicator
            indicator, loss = self._improve_indicator(indicator, summed, counts, size)
            project(lengths())
            loss -= np.vdot(2 * indicator + self.smoothness * summed, summed)
            parts = zip(designs, self.projections_, grams, penalties, lengths(), strict=True)
            for design, projection, gram, penalty, norms in parts:
                loss += np.vdot(projection, gram @ projection) + penalty * norms.sum()
                loss += self.smoothness * np.sum((design @ projection) ** 2)
            return float(loss)

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return self.apply(views)

    def apply(self, views: Views) -> Consensus:
        summed = np.zeros((views.n_samples, self.projections_[0].shape[1]))
        for view, projection in zip(views, self.projections_, strict=True):
            summed[view.rows] += view.values @ projection[:-1] + projection[-1]
        return Consensus(embedding=summed / views.counts[:, None])

    def _improve_indicator(
        self, indicator: Array, summed: Array, counts: Array, size: float
    ) -> tuple[Array, float]:
        """Return a better F for the `summed` T_v, and the objective's terms in F alone."""
        above, below = summed.clip(min=0), TINY - summed.clip(max=0)
        for _ in range(_INDICATOR_STEPS):
            crowding = indicator @ (indicator.T @ indicator * (self.orthogonality / size))
            gains, losses = above + self.orthogonality * indicator, below + counts * indicator
            indicator = indicator * np.sqrt(np.sqrt(gains / (losses + crowding)))
        overlaps = indicator.T @ indicator - size * np.eye(indicator.shape[1])
        penalty = self.orthogonality / (2 * size) * np.sum(overlaps**2)
        return indicator, float(np.vdot(counts * indicator, indicator) + penalty)

    def _gram(self, design: Array, counts: Array) -> Array:
        """Return the matrix of the objective's quadratic form in one view's projection."""
        graph = knn_graph(Metric(design[:, :-1]), self.n_neighbors, "binary")
        mean_degree = graph.sum() / len(design) or 1
        links = laplacian(graph) / mean_degree + sparse.diags_array(counts - 1.0)
        return design.T @ (design + self.smoothness * (links @ design))
