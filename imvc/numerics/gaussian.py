"""One Gaussian over the columns of all views, fitted with whole views missing."""

import numpy as np

from imvc.numerics.linalg import pattern_groups
from imvc.numerics.types import Array


def fit_joint_gaussian(
    padded: Array, mask: Array, owners: Array, ridge: Array, n_rounds: int
) -> Array:
    """Return the precision of centred data, by expectation-maximisation.

    `padded` has zeros for missing views, `mask` is (n_samples, n_views), `owners` gives each
    column's view, and `ridge` is added to each column's variance.
    """
    shares = mask.mean(axis=0)[owners]
    # Zero rows shrink a view's own block by the share observed; undoing that keeps it definite.
    covariance = padded.T @ padded / len(padded)
    covariance /= np.where(owners[:, None] == owners, shares, np.sqrt(np.outer(shares, shares)))
    precision = np.linalg.inv(covariance + np.diag(ridge))
    for _ in range(n_rounds - 1):
        filled, uncertainty = condition(padded, mask, owners, precision)
        covariance = (filled.T @ filled + uncertainty) / len(padded)
        np.fill_diagonal(covariance, covariance.diagonal() + shares * ridge)
        precision = np.linalg.inv(covariance)
    return precision


def condition(
    padded: Array, mask: Array, owners: Array, precision: Array, *, means_only: bool = False
) -> tuple[Array, Array]:
    """Fill missing views with their conditional means; also sum the conditional covariances.

    With `means_only` that sum is left at 0, which is quicker where the patterns are many.
    """
    filled, uncertainty = padded.copy(), np.zeros_like(precision)
    pull = padded @ precision
    for observed, samples in pattern_groups(mask):
        if (absent := np.flatnonzero(~observed[owners])).size:
            block, cells = precision[absent][:, absent], (samples[:, None], absent)
            if means_only and len(samples) < len(absent):
                filled[cells] = np.linalg.solve(block, -pull[cells].T).T
                continue
            conditional = np.linalg.inv(block)
            filled[cells] = -pull[cells] @ conditional
            if not means_only:
                uncertainty[np.ix_(absent, absent)] += len(samples) * conditional
    return filled, uncertainty
