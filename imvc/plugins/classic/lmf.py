"""Linked matrix factorisation."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Positive, Views
from imvc.numerics.eigen import orthonormal
from imvc.numerics.graphs import normalized_affinity, scatter_graphs, spectral_embedding, symmetrize
from imvc.numerics.linalg import row_squares
from imvc.numerics.types import Array, Matrix


class Lmf(Fusion):
    """Factorise every view's graph with one shared factor and a small matrix of its own.

    After Tang, Lu and Dhillon, "Clustering with Multiple Graphs", ICDM 2009. The model is that of
    the abstract; the penalty is as recalled, and could not be checked. With A_v a view's normalised
    graph, P the shared factor, P_v its rows in that view, and Λ_v symmetric,

        min  ½ Σ_v |A_v - P_v Λ_v P_v'|² + ½ α (Σ_v |Λ_v|² + |P|²).

    The embedding is an orthonormal basis of P.

    Departures: a graph covers only the samples that have its view. Each Λ_v has a closed form, so
    L-BFGS runs on P alone, from the spectral embedding of the summed graphs.

    Parameters
    ----------
    ridge : float
        α.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the part of the objective that P affects.
    """

    takes = (Kind.GRAPHS,)

    ridge: Positive = 0.01
    max_iter: Count = 100
    tol: NonNegative = 1e-5

    def fit(self, views: Views, context: Context) -> Consensus:
        graphs = [normalized_affinity(symmetrize(view.values)) for view in views]
        rows = [view.rows for view in views]
        start = spectral_embedding(
            scatter_graphs(graphs, rows, views.n_samples), context.n_clusters
        )
        if not self.max_iter:
            return Consensus(embedding=start)
        constant = sum(float(row_squares(graph).sum()) for graph in graphs) / 2

        def evaluate(flat: Array) -> tuple[float, Array]:
            value, gradient = linked_loss(flat.reshape(start.shape), graphs, rows, self.ridge)
            return value, gradient.ravel()

        def record(intermediate_result: OptimizeResult) -> None:
            done = len(context.history.get("objective", ())) + 1
            context.record(done, self.max_iter, objective=constant + intermediate_result.fun)

        options = {"maxiter": self.max_iter, "ftol": self.tol, "gtol": 0, "maxcor": 5}
        found = minimize(
            evaluate, start.ravel(), jac=True, method="L-BFGS-B", callback=record, options=options
        )
        return Consensus(embedding=orthonormal(found.x.reshape(start.shape)))


def linked_loss(
    factor: Array, graphs: Sequence[Matrix], rows: Sequence[Array], ridge: float
) -> tuple[float, Array]:
    """Return the objective at the best Λ_v, less ½ Σ |A_v|², and its gradient in `factor`."""
    value, gradient = ridge * np.vdot(factor, factor) / 2, ridge * factor
    for graph, observed in zip(graphs, rows, strict=True):
        own = factor[observed]
        image, gram = graph @ own, own.T @ own
        squares, axes = np.linalg.eigh(gram)
        projected = own.T @ image
        links = axes @ (axes.T @ projected @ axes / (np.outer(squares, squares) + ridge)) @ axes.T
        value -= np.vdot(projected, links) / 2
        gradient[observed] += 2 * (own @ (links @ gram @ links) - image @ links)
    return float(value), gradient
