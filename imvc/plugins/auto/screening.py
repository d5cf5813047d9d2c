"""Find the few telling columns of a wide table that principal components cannot tell from noise."""

import numpy as np

from imvc.numerics.eigen import principal_axes
from imvc.numerics.linalg import column_moments, reciprocal, row_squares
from imvc.numerics.types import Array

_N_ROWS = 600
_BLOCK_COLUMNS = 1_000
_MAX_COMPARED = 12_000
_N_FACTORS = 3
_SHORTLISTS = (60, 40, 25, 15, 10)


def correlated_columns(values: Array) -> Array:
    """Return the columns that share factors beyond chance, if there are any.

    Columns with a strongly correlated partner are the first guess, which their own factors narrow
    down. Then each column is tested against the factors of the others, with Bonferroni's bound.
    """
    columns = _unit_columns(values[:_N_ROWS])
    n, d = columns.shape
    candidates = _candidates(columns)
    strengths = np.zeros(d)
    strengths[candidates] = _strongest_correlations(columns[:, candidates])
    for size in _SHORTLISTS:
        kept = np.argsort(-strengths)[:size]
        strengths = _explained(columns, kept)
    for _ in range(2):
        # Chance explains a chi-squared amount, whose tail falls as exp(-x / 2).
        kept = np.flatnonzero(n * strengths > 2 * np.log(d) + 8)
        if len(kept) <= _N_FACTORS:
            return kept[:0]
        strengths = _explained(columns, kept)
    return kept


def _unit_columns(values: Array) -> Array:
    means, deviations = column_moments(values)
    # A shared outlier would correlate any two columns.
    clipped = np.clip((values - means) * reciprocal(deviations), -2.5, 2.5).astype(np.float32)
    clipped -= clipped.mean(axis=0)
    return clipped * reciprocal(np.sqrt(row_squares(clipped.T)))


def _candidates(columns: Array) -> Array:
    """Halve the columns by their loadings, until all their pairs are few enough to compare."""
    kept = np.arange(columns.shape[1])
    while len(kept) > _MAX_COMPARED:
        axes = principal_axes(columns[:, kept], 2 * _N_FACTORS, n_power=1)[1]
        kept = kept[np.argsort(-row_squares(axes))[: max(len(kept) // 2, _MAX_COMPARED)]]
    return kept


def _strongest_correlations(columns: Array) -> Array:
    strongest = np.zeros(columns.shape[1], dtype=np.float32)
    for start in range(0, len(strongest), _BLOCK_COLUMNS):
        block = slice(start, start + _BLOCK_COLUMNS)
        correlations = abs(columns[:, block].T @ columns[:, start:])
        np.fill_diagonal(correlations, 0)
        np.maximum(strongest[start:], correlations.max(axis=0), out=strongest[start:])
        np.maximum(strongest[block], correlations.max(axis=1), out=strongest[block])
    return strongest


def _explained(columns: Array, kept: Array) -> Array:
    """Return each column's share of variance on the factors of `kept`, less its own part."""
    sizes, axes = principal_axes(columns[:, kept], _N_FACTORS)
    weights = axes * reciprocal(sizes)
    loadings = columns.T @ (columns[:, kept] @ weights)
    loadings[kept] -= weights
    return row_squares(loadings)
