"""Clustering by a regression that selects views and features."""

import numpy as np
from scipy import sparse

from imvc import Consensus, Context, Count, Fusion, NonNegative, Views
from imvc.numerics.conjugate import conjugate_gradients
from imvc.numerics.linalg import (
    column_moments,
    dense,
    multiply,
    polar,
    reciprocal,
    row_squares,
    side_by_side,
    unit_rows,
)
from imvc.numerics.types import Array
from imvc.plugins.classic.centroids import kmeans_start

_SMOOTHING = 1e-12
_SOLVER_STEPS = 4
_SINGLE_ABOVE = 1_000_000
_MAX_GRAM_WIDTH = 2000


class StructuredSparsity(Fusion):
    """Find a cluster indicator that few views, and few features, predict linearly.

    Wang, Nie and Huang, "Multi-View Clustering and Feature Learning via Structured Sparsity",
    ICML 2013. With X the views side by side, and W[v, k] the coefficients of view v for column k,

        min  |X W + 1 b' - F|² + γ1 Σ_k Σ_v |W[v, k]| + γ2 Σ_j |row j of W|   with F'F = I.

    The embedding is F, which is a linear map of X and so serves new samples. The view weights are
    Σ_k |W[v, k]|.

    Departures: F starts from k-means. Each reweighted least-squares problem is lowered by a few
    conjugate gradient steps rather than solved, so no d x d system is factorised.

    Parameters
    ----------
    view_penalty : float
        γ1, in units of the features' root mean squared deviation times the root of n_samples.
    feature_penalty : float
        γ2, in the same units.
    n_init : int
        Restarts of the k-means that gives the start.
    max_iter : int
        The most rounds.
    tol : float
        Stop at this relative change of the objective.
    """

    needs_complete = True

    view_penalty: NonNegative = 0.1
    feature_penalty: NonNegative = 0.02
    n_init: Count = 10
    max_iter: Count = 30
    tol: NonNegative = 1e-5

    def fit(self, views: Views, context: Context) -> Consensus:
        values = side_by_side([view.values for view in views])
        (n, d), (means, deviations) = values.shape, column_moments(values)
        unit = np.sqrt(n * np.mean(deviations**2)) or 1.0
        centred = values / unit if sparse.issparse(values) else (values - means) / unit
        shift = centred.sum(axis=0) / n
        widths = [view.n_features for view in views]
        starts, owners = np.cumsum([0, *widths[:-1]]), np.repeat(np.arange(len(views)), widths)
        diagonal = (n * deviations**2 / unit**2)[:, None]
        gram = None
        if d <= min(n, _MAX_GRAM_WIDTH):
            gram = dense(centred.T @ centred) - n * np.outer(shift, shift)

        if isinstance(centred, np.ndarray) and centred.size > _SINGLE_ABOVE:
            # The rounds are bound by passes over the table, which single precision halves.
            centred = centred.astype(np.float32)
        transposed = (
            np.ascontiguousarray(centred.T) if isinstance(centred, np.ndarray) else centred.T
        )

        def predict(coefficients: Array) -> Array:
            return multiply(centred, coefficients) - shift @ coefficients

        def regress(start: Array | None, ridge: Array | float) -> Array:
            def times(block: Array) -> Array:
                return (
                    multiply(transposed, predict(block)) if gram is None else gram @ block
                ) + ridge * block

            target = multiply(transposed, indicator - indicator.mean(axis=0))
            return conjugate_gradients(
                times, target, diagonal + ridge, start, max_iter=_SOLVER_STEPS
            )

        indicator = unit_rows(kmeans_start(views, context, self.n_init).T).T
        coefficients, intercept = regress(None, 1.0), indicator.mean(axis=0)

        def norms() -> tuple[Array, Array]:
            by_view = np.add.reduceat(coefficients**2, starts)
            return np.sqrt(by_view + _SMOOTHING), np.sqrt(row_squares(coefficients) + _SMOOTHING)

        def step() -> float:
            nonlocal coefficients, indicator, intercept
            by_view, by_feature = norms()
            ridge = self.view_penalty / by_view[owners] + self.feature_penalty / by_feature[:, None]
            coefficients, intercept = regress(coefficients, ridge / 2), indicator.mean(axis=0)
            fitted = predict(coefficients) + intercept
            indicator, (by_view, by_feature) = polar(fitted), norms()
            penalty = self.view_penalty * by_view.sum() + self.feature_penalty * by_feature.sum()
            return float(np.sum((fitted - indicator) ** 2) + penalty)

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        _, sizes, axes = np.linalg.svd(predict(coefficients) + intercept, full_matrices=False)
        whitening = axes.T * reciprocal(sizes * (sizes > 1e-12 * sizes[0])) @ axes
        self.coefficients_ = coefficients @ whitening / unit
        self.intercept_ = intercept @ whitening - means @ self.coefficients_
        return self.apply(views).replace(view_weights=norms()[0].sum(axis=1))

    def apply(self, views: Views) -> Consensus:
        values = side_by_side([view.values for view in views])
        return Consensus(embedding=values @ self.coefficients_ + self.intercept_)
