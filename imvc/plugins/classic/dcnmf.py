"""Double constrained NMF."""

import numpy as np

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Positive, Views
from imvc.numerics.graphs import symmetrize
from imvc.numerics.linalg import TINY, row_squares, scatter_rows, unit_rows
from imvc.numerics.nmf import bounded_basis
from imvc.plugins.classic.centroids import common_start


class Dcnmf(Fusion):
    """NMF of each view's observed rows, held near a common factor and smooth on the view's graph.

    After Qian, Shen, Gu, Tang and Ding, "Double Constrained NMF for Partial Multi-View Clustering",
    DICTA 2016. It is reconstructed from one sentence of a survey: neither the objective nor the
    solver could be checked against the paper or its code. With L_v the Laplacian of a view's graph
    over its mean degree, and everything non-negative,

        min  Σ_v |X_v - H_v B_v|² + λ |H_v - H[rows_v]|² + μ tr(H_v' L_v H_v).

    The embedding is H. This is the model of ``gpmvc``, with another way to fix the scale.

    Our choices: rows of the bases B_v are no longer than 1, since otherwise the factors would
    shrink to escape both penalties. All factors start from one k-means partition.

    Parameters
    ----------
    pull : float
        λ, for rows of length about 1.
    smoothness : float
        μ: how alike the factors of neighbours are made.
    n_init : int
        Restarts of the k-means that gives the start.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    takes = (Kind.GRAPHS,)
    also_reads = Kind.FEATURES
    needs_non_negative = True

    pull: Positive = 1.0
    smoothness: NonNegative = 0.1
    n_init: Count = 10
    max_iter: Count = 100
    tol: NonNegative = 1e-4

    def fit(self, views: Views, context: Context) -> Consensus:
        assert views.source is not None
        features = views.source.with_values(view.values.astype(float) for view in views.source)
        graphs = [symmetrize(view.values) for view in views]
        graphs = [each * (self.smoothness * each.shape[0] / (each.sum() or 1)) for each in graphs]
        degrees = [graph.sum(axis=1)[:, None] for graph in graphs]
        total = sum(float(row_squares(view.values).sum()) for view in features)
        # Multiplicative updates never leave 0.
        shared = common_start(features, context, self.n_init) + 0.2 / context.n_clusters
        factors = [shared[view.rows] for view in views]
        self.bases_ = [unit_rows(shared[view.rows].T @ view.values) for view in features]

        def step() -> float:
            nonlocal shared
            loss, summed = total, np.zeros(shared.shape)
            for v, (view, own) in enumerate(zip(features, factors, strict=True)):
                basis = self.bases_[v] = bounded_basis(
                    own.T @ own, own.T @ view.values, self.bases_[v]
                )
                projected, gram = view.values @ basis.T, basis @ basis.T
                gains = projected + self.pull * shared[view.rows] + graphs[v] @ own
                own *= gains / (own @ gram + (self.pull + degrees[v]) * own + TINY)
                curvature = own @ gram + (self.pull + degrees[v]) * own - graphs[v] @ own
                loss += np.vdot(curvature - 2 * projected, own)
                summed += scatter_rows(own, view.rows, views.n_samples)
            shared = summed / views.counts[:, None]
            return float(loss - self.pull * np.vdot(shared, summed))

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        return Consensus(embedding=shared)
