"""Regularised canonical correlation analysis of any number of complete views."""

from collections.abc import Sequence

import numpy as np

from imvc.numerics.eigen import dense_top_eigen, principal_axes, top_eigen
from imvc.numerics.linalg import reciprocal
from imvc.numerics.types import Array, Matrix


def canonical_maps(
    matrices: Sequence[Matrix], n_components: int, ridge: float, max_rank: int
) -> tuple[list[Array], list[Array]]:
    """Return each view's mean and its map A, so that its scores are ``(matrix - mean) @ A``.

    The maps maximise the summed covariances between different views' scores, subject to
    ``sum(A.T @ (scatter + ridge * largest eigenvalue of scatter * I) @ A) = I``, within each
    view's `max_rank` leading principal components. One view gives its principal components.

    The `matrices` hold the same samples in the same order. Each A is (n_features, `n_components`),
    or narrower if the views' ranks add up to less.
    """
    means = [np.asarray(matrix.sum(axis=0)) / matrix.shape[0] for matrix in matrices]
    whiteners, whitened = [], []
    for matrix, mean in zip(matrices, means, strict=True):
        sizes, axes = principal_axes(matrix, max_rank, centre=mean)
        # What centring leaves of a constant view is rounding, which whitening would magnify.
        varies = sizes > 1e-7 * np.sqrt(matrix.shape[0] * (mean @ mean))
        whiteners.append(axes * varies * reciprocal(np.sqrt(sizes**2 + ridge * sizes[0] ** 2)))
        whitened.append(matrix @ whiteners[-1] - mean @ whiteners[-1])
    owners = np.repeat(np.arange(len(matrices)), [part.shape[1] for part in whitened])
    stacked = np.hstack(whitened)
    products = stacked.T @ stacked
    if sum(part.any() for part in whitened) > 1:
        products[owners[:, None] == owners] = 0
    _, directions = (dense_top_eigen if len(owners) < 1000 else top_eigen)(products, n_components)
    return means, [whitener @ directions[owners == v] for v, whitener in enumerate(whiteners)]
