"""Scale each view by what its observed rows show. Sparse views are never centred."""

from typing import Any

import numpy as np
from scipy import sparse

from imvc.core.context import Context
from imvc.core.stages import PerView
from imvc.numerics.linalg import (
    column_moments,
    dense,
    reciprocal,
    row_squares,
    scale_columns,
    unit_rows,
)
from imvc.numerics.text import inverse_frequencies, is_counts
from imvc.numerics.types import Array, Matrix


def _affine(values: Matrix, offsets: Array, factors: Array) -> Matrix:
    return scale_columns(values if sparse.issparse(values) else values - offsets, factors)


class UnitRows(PerView):
    """Scale each row to length 1. A one-column view would keep only its sign, so it is left."""

    def map(self, values: Matrix, learned: Any) -> Matrix:
        return unit_rows(values) if values.shape[1] > 1 else values


class Standardize(PerView):
    """Centre each column and divide it by its standard deviation. A constant column becomes 0."""

    def learn(self, values: Matrix, context: Context) -> Any:
        means, deviations = column_moments(values)
        return means, reciprocal(deviations)

    def map(self, values: Matrix, learned: Any) -> Matrix:
        return _affine(values, *learned)


class MinMax(PerView):
    """Map each column to [0, 1]; a sparse view with negative values, to [-1, 1]."""

    def learn(self, values: Matrix, context: Context) -> Any:
        if sparse.issparse(values):
            return 0.0, reciprocal(dense(abs(values).max(axis=0)).ravel())
        low = values.min(axis=0)
        return low, reciprocal(values.max(axis=0) - low)

    def map(self, values: Matrix, learned: Any) -> Matrix:
        return _affine(values, *learned)


class Tfidf(PerView):
    """Weight each column by its smoothed inverse document frequency, then scale rows to 1."""

    def learn(self, values: Matrix, context: Context) -> Any:
        return inverse_frequencies(values)

    def map(self, values: Matrix, learned: Any) -> Matrix:
        return unit_rows(scale_columns(values, learned))


class Normalize(PerView):
    """Bring raw views of any sort to rows of length about 1.

    Sparse non-negative views get TF-IDF. Others are standardised and then, if they have more than
    ten columns, scaled to unit rows; narrower ones keep their geometry, at a mean squared row
    length of 1.
    """

    def learn(self, values: Matrix, context: Context) -> Any:
        if is_counts(values):
            return 0.0, inverse_frequencies(values), True
        means, deviations = column_moments(values)
        factors = reciprocal(deviations)
        size = np.sqrt(row_squares(_affine(values, means, factors)).mean())
        return means, factors / (size or 1), bool(np.count_nonzero(factors) > 10)

    def map(self, values: Matrix, learned: Any) -> Matrix:
        offsets, factors, to_unit_rows = learned
        scaled = _affine(values, offsets, factors)
        return unit_rows(scaled) if to_unit_rows else scaled
