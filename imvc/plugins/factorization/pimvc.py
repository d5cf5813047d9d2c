"""PIMVC."""

import numpy as np
from scipy import sparse

from imvc import Consensus, Context, Count, Fusion, NonNegative, Positive, View, Views
from imvc.numerics.conjugate import conjugate_gradients
from imvc.numerics.eigen import principal_axes
from imvc.numerics.graphs import laplacian, scatter_graphs
from imvc.numerics.linalg import reciprocal
from imvc.numerics.metric import Metric
from imvc.numerics.neighbor_weights import knn_graph
from imvc.numerics.types import Array
from imvc.plugins.factorization.start import Init, first_scores
from imvc.plugins.factorization.targets import Target


class Pimvc(Fusion):
    """Project every view onto one embedding that is smooth on the views' neighbour graphs.

    Deng, Wen, Liu, Yan, Xu and Xu, "Projective Incomplete Multi-View Clustering", IEEE TNNLS 2023.
    L is the sum of the views' graph Laplacians. With F_v' (X_v' X_v + lambda_v I) F_v = I, minimise

        sum_v (|X_v F_v - P[rows_v]|^2 + lambda_v |F_v|^2) + smoothness tr(P' L P).

    The constraint makes a part of this constant, and the recorded objective leaves that out. A
    new sample is placed at the mean of its views' projections.

    Departures: lambda_v follows the view's size, so one value suits any number of samples. A view
    with fewer columns than there are clusters counts as padded with zeros. Both steps use
    conjugate gradients, so nothing of size n x n or d x d is stored.

    Parameters
    ----------
    n_neighbors : int
        Neighbours per sample in each view's graph, whose edges weigh 1.
    smoothness : float
        The paper's beta: how alike the embeddings of neighbours are made.
    ridge : float
        The paper's lambda, as a multiple of |X_v|^2. Large values give nearly orthogonal
        projections, and small ones whiten each view.
    init : {"shared", "random", "paper"}
        The start: the principal scores of all views together, a random embedding, or the paper's,
        from each view's own principal directions.
    max_iter : int
        The most rounds.
    tol : float
        The relative change of the objective at which to stop.
    """

    n_neighbors: Count = 5
    smoothness: NonNegative = 0.3
    ridge: Positive = 0.1
    init: Init = "shared"
    max_iter: Count = 30
    tol: NonNegative = 1e-3

    def fit(self, views: Views, context: Context) -> Consensus:
        targets = [Target(view) for view in views]
        graphs = [knn_graph(Metric(view.values), self.n_neighbors, "binary") for view in views]
        graph = scatter_graphs(graphs, [view.rows for view in views], views.n_samples)
        system = sparse.diags_array(views.counts * 1.0) + self.smoothness * laplacian(graph)
        system, diagonal = system.tocsr(), system.diagonal()[:, None]
        if self.init == "paper":
            self.projections_ = [_principal_rows(view, context.n_clusters) for view in views]
            embedding = conjugate_gradients(system.dot, self._summed_projections(views), diagonal)
        else:
            embedding = first_scores(views, context, self.init)

        def step() -> float:
            nonlocal embedding
            self.projections_ = [self.solve_projection(t, embedding[t.rows]) for t in targets]
            total = self._summed_projections(views)
            embedding = conjugate_gradients(system.dot, total, diagonal, embedding)
            return float(np.vdot(system @ embedding - 2 * total, embedding))

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return Consensus(embedding=embedding)

    def solve_projection(self, target: Target, embedding: Array) -> Array:
        """Return F_v' for the F_v under the constraint that best maps a view to `embedding`."""
        ridge = self.ridge * target.squared_norm or 1.0
        cross = target.correlate(embedding)

        def times(block: Array) -> Array:
            return target.correlate(target.project(block)) + ridge * block

        solved = conjugate_gradients(times, cross, ridge, tol=1e-3)
        squares, axes = np.linalg.eigh(times(solved) @ solved.T)
        roots = np.sqrt(np.where(squares > 1e-10 * squares[-1], squares, 0))
        return (axes * reciprocal(roots)) @ axes.T @ solved

    def apply(self, views: Views) -> Consensus:
        return Consensus(embedding=self._summed_projections(views) / views.counts[:, None])

    def _summed_projections(self, views: Views) -> Array:
        total = np.zeros((views.n_samples, len(self.projections_[0])))
        for view, projection in zip(views, self.projections_, strict=True):
            total[view.rows] += view.values @ projection.T
        return total


def _principal_rows(view: View, k: int) -> Array:
    """Return a view's `k` leading principal directions as rows; zeros beyond its rank."""
    axes = principal_axes(view.values, k, centre=view.values.sum(axis=0) / view.n_observed)[1]
    return np.pad(axes.T, ((0, k - axes.shape[1]), (0, 0)))
