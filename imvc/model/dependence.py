"""Tell data from its copy with every column shuffled: do any columns vary together?

Clusters of independent columns are cuts through single columns, or chance. A refit may well find
such a cut again, so stability alone does not show this.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincc, ndtr

from imvc.core.data import View, Views
from imvc.core.kinds import Kind
from imvc.numerics.effects import class_effects
from imvc.numerics.linalg import column_moments, dense, reciprocal, row_squares, scatter_rows
from imvc.numerics.types import Array

_SIGNIFICANCE = 1e-3
# So few columns may hold rings, or a single column the groups, and neither makes a correlation.
_NARROW = 3
# Rows, and columns of each view. Most data shows at the first glance; a rare cluster needs rows.
_GLANCES = ((200, 40), (400, 400), (5_000, 60))
_N_MARKERS = 20
_N_PARTNERS = 5
_REMOTE = 4


class _Block(NamedTuple):
    """Some centred columns of a view, with zeros in the rows that lack it."""

    values: Array
    is_observed: Array

    @classmethod
    def of(cls, view: View, is_drawn: Array, columns: Array) -> _Block:
        rows = np.flatnonzero(is_drawn[view.rows])
        values = dense(view.values[:, columns][rows]).astype(float)
        if len(rows):
            means, deviations = column_moments(values)
            # Two lone outliers may meet in one row by chance.
            values = np.clip((values - means) * reciprocal(deviations), -_REMOTE, _REMOTE)
            values -= values.mean(axis=0)
        places, n = is_drawn.cumsum()[view.rows[rows]] - 1, int(is_drawn.sum())
        return cls(scatter_rows(values.astype(np.float32), places, n), np.isin(range(n), places))


def seems_shuffled(views: Views, labels: Array) -> bool:
    """Tell whether nothing refutes that the columns are independent, within and between views."""
    seen = [view for view in views if view.n_observed > 2]
    is_narrow = all(view.n_features <= _NARROW for view in seen)
    if is_narrow or any(view.kind is not Kind.FEATURES for view in seen):
        return False
    return not any(p_value < _SIGNIFICANCE for p_value in _p_values(seen, labels))


def _p_values(views: list[View], labels: Array) -> Iterator[float]:
    """Yield the cheapest tests first, each corrected for the others of its kind."""
    rng = np.random.default_rng(0)
    n_tests = sum(min(position, _N_PARTNERS) + 1 for position in range(len(views)))
    for n_rows, n_columns in _GLANCES:
        is_drawn, blocks = rng.permutation(len(labels)) < n_rows, []
        for view in views:
            blocks.append(_Block.of(view, is_drawn, _some_columns(view, n_columns, rng)))
            for other in blocks[: -_N_PARTNERS - 2 : -1]:
                yield _test_all_pairs(blocks[-1], other) * n_tests
    markers = [_Block.of(view, is_drawn, _markers(view, labels)).values for view in views]
    # They were picked from all columns, so every pair counts as tried.
    yield _test_best_pair(np.hstack(markers)) * sum(view.n_features for view in views) ** 2 / 2


def _some_columns(view: View, count: int, rng: np.random.Generator) -> Array:
    """Draw columns; of a sparse view, those that are most often filled."""
    if isinstance(view.values, np.ndarray):
        return np.sort(rng.permutation(view.n_features)[:count])
    return np.argsort(-np.bincount(view.values.indices, minlength=view.n_features))[:count]


def _markers(view: View, labels: Array) -> Array:
    effects = class_effects(view.values, labels[view.rows], int(labels.max()) + 1)[0]
    return np.argsort(-np.nan_to_num(abs(effects)).max(axis=0))[:_N_MARKERS]


def _test_all_pairs(first: _Block, second: _Block) -> float:
    """Return the p-value of the sum of squared products of columns.

    Its mean and variance under shuffling follow from the columns' second and fourth moments, and
    a gamma distribution with those gives the tail.
    """
    is_shared = first.is_observed & second.is_observed
    if (n := int(is_shared.sum())) < 3:
        return 1.0
    left, right = (each.values[is_shared] for each in (first, second))
    left, right = left - left.mean(axis=0), right - right.mean(axis=0)
    means = np.outer(row_squares(left.T), row_squares(right.T)) / (n - 1)
    fourths = np.outer(row_squares(left.T**2), row_squares(right.T**2)) / n
    variances = 2 * means**2 + np.maximum(fourths - 3 * means**2 / n, 0)
    terms = (left.T @ right) ** 2, means, variances
    found, mean, variance = (float((np.triu(t, 1) if first is second else t).sum()) for t in terms)
    return float(gammaincc(mean**2 / variance, found * mean / variance)) if variance else 1.0


def _test_best_pair(values: Array) -> float:
    """Return the p-value of the clearest correlation, were it the only one tried."""
    squares = values**2
    totals = squares.sum(axis=0)
    # The first is the larger where a few rows make the product, and then the tail is not normal.
    variances = np.maximum(squares.T @ squares, np.outer(totals, totals) / len(values))
    scores = np.triu(abs(values.T @ values) * reciprocal(np.sqrt(variances)), 1)
    return float(2 * ndtr(-float(scores.max())))
