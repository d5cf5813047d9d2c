"""One view's linear rule for telling clusters apart, and its scores for rows left out in turn.

Scores have a row per cluster and a column per sample: NumPy is slow along a short last axis.
"""

import numpy as np
from scipy import sparse

from imvc.numerics.linalg import one_hot
from imvc.numerics.types import Array, Sparse


def gaussian_rule(values: Array, labels: Array, k: int, ridge: float) -> tuple[Array, Array, Array]:
    """Fit Gaussians with one covariance; return slopes, offsets and the held-out scores.

    ``slopes @ row + offsets`` are a new row's log-likelihoods, up to a constant. With many columns
    for its rows, such a rule confirms any labels that it was fitted to. A held-out score therefore
    takes the row out of its cluster's mean and out of the covariance (Sherman-Morrison).
    """
    n, d = values.shape
    own = labels, np.arange(n)
    sizes = np.bincount(labels, minlength=k).astype(values.dtype)
    means = one_hot(labels, k).T.astype(values.dtype) @ values / np.maximum(sizes, 1)[:, None]
    residuals = values - means.take(labels, axis=0)
    within = residuals.T @ residuals / n
    floor = 1e-5 * np.mean(means**2) + 1e-20
    precision = np.linalg.inv(within + (ridge * within.trace() / d + floor) * np.eye(d))
    precision = precision.astype(values.dtype)
    slopes = means @ precision
    between = slopes @ means.T
    lengths = between.diagonal()

    # For a row x with residual r: spread = r'Pr, cross = (x - mean)'Pr, distances = |x - mean|².
    spread = np.einsum("ij,ij->i", residuals @ precision, residuals)
    toward = slopes @ residuals.T
    cross = (spread + toward[own]) - toward
    inflation = (sizes / np.maximum(sizes - 1, 1))[labels]
    distances = cross * (2 + cross * (inflation / np.maximum(n - inflation * spread, 0.05 * n)))
    distances += (lengths[:, None] - 2 * between + lengths).take(labels, axis=1)
    distances -= spread
    distances[own] *= inflation**2
    if (alone := np.flatnonzero(sizes[labels] == 1)).size:
        distances[labels[alone], alone] = np.median(distances[:, alone], axis=0)
    # The mean of a small cluster is uncertain, which lengthens every distance from it.
    allowance = spread.mean() / (2 + 2 * np.maximum(sizes, 2))
    return slopes, (allowance - lengths) / 2, (allowance[:, None] - distances) / 2


def count_rule(counts: Sparse, labels: Array, k: int) -> tuple[Array, Array]:
    """Fit a multinomial to each cluster of sparse rows; return slopes and held-out scores.

    This hears the rare columns that principal scores drop. A column's counts are smoothed towards
    the clusters' overall shares.
    """
    totals = counts.T @ one_hot(labels, k).astype(counts.dtype)
    smoothing = k * counts.data.mean()
    shares = totals.sum(axis=0) / totals.sum() + 1e-9
    slopes = np.log(totals / shares + smoothing)
    own = np.repeat(labels, np.diff(counts.indptr))
    cells = counts.indices.astype(np.intp) * k + own
    rest = np.maximum(totals.take(cells) - counts.data, 0)
    change = counts.data * (np.log(rest / shares[own] + smoothing) - slopes.take(cells))
    changes = sparse.csr_array((change, counts.indices, counts.indptr), shape=counts.shape)
    scores = np.ascontiguousarray((counts @ slopes).T)
    scores[labels, np.arange(len(labels))] += changes.sum(axis=1)
    return slopes.T, scores


def probabilities(scores: Array) -> Array:
    """Turn each column of log-likelihoods into probabilities."""
    odds = np.exp(np.maximum(scores - scores.max(axis=0), -40))
    odds /= odds.sum(axis=0)
    return odds
