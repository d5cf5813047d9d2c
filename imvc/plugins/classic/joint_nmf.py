"""NMF of all views with one matrix of coefficients."""

from collections.abc import Sequence

import numpy as np

from imvc import Consensus, Context, Count, Fusion, NonNegative, ParameterError, Positive, Views
from imvc.numerics.linalg import reciprocal, row_squares, scale_columns, side_by_side, unit_rows
from imvc.numerics.nmf import nnls, quadratic_loss
from imvc.numerics.partitions import weighted_means
from imvc.numerics.types import Matrix
from imvc.plugins.classic.centroids import kmeans_start

_SWEEPS = 2
_PLACING_SWEEPS = 50


class JointNmf(Fusion):
    """Factorise non-negative views with their own bases and shared coefficients.

    Akata, Thurau and Bauckhage, "Non-negative Matrix Factorization in Multimodality Data for
    Segmentation and Label Prediction", CVWW 2011. With each view scaled to unit norm,

        min  Σ_v λ_v |X_v - H B_v|²   over H ≥ 0 and B_v ≥ 0, with fixed λ summing to 1.

    The embedding is H, for components of unit length.

    Departures: the paper has two views. Exact coordinate steps replace its multiplicative updates,
    and start from k-means.

    Parameters
    ----------
    weights : list of float or None
        λ, one for each view, in any scale; None makes them equal.
    n_init : int
        Restarts of the k-means that gives the start.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    needs_non_negative = True
    needs_complete = True

    weights: Sequence[Positive] | None = None
    n_init: Count = 3
    max_iter: Count = 300
    tol: NonNegative = 1e-4

    def fit(self, views: Views, context: Context) -> Consensus:
        shares = np.ones(len(views)) if self.weights is None else np.array(self.weights, float)
        if len(shares) != len(views):
            raise ParameterError(f"{self.name!r} has {len(shares)} weights for {len(views)} views.")
        squares = np.array([row_squares(view.values).sum() for view in views])
        factors = np.sqrt(shares / shares.sum() * reciprocal(squares))
        self.factors_ = np.repeat(factors, [view.n_features for view in views])
        values = self._joined(views)
        total = float(row_squares(values).sum())
        coefficients = kmeans_start(views, context, self.n_init).T
        basis = weighted_means(values, coefficients.T)

        def step() -> float:
            nonlocal basis, coefficients
            coefficients = nnls(basis @ basis.T, (values @ basis.T).T, coefficients, _SWEEPS)
            gram, cross = coefficients @ coefficients.T, coefficients @ values
            basis = nnls(gram, cross, basis, _SWEEPS)
            return total + quadratic_loss(gram, cross, basis)

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        self.basis_ = unit_rows(basis)
        return self.apply(views)

    def apply(self, views: Views) -> Consensus:
        cross = (self._joined(views) @ self.basis_.T).T
        found = nnls(self.basis_ @ self.basis_.T, cross, np.zeros(cross.shape), _PLACING_SWEEPS)
        return Consensus(embedding=np.ascontiguousarray(found.T))

    def _joined(self, views: Views) -> Matrix:
        joined = side_by_side([view.values for view in views])
        if isinstance(joined, np.ndarray):
            return np.multiply(joined, self.factors_, out=joined)
        return scale_columns(joined, self.factors_)
