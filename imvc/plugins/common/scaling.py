"""Scale each view by what its observed rows show. Sparse views are never centred."""

from typing import Any

import numpy as np
from scipy import sparse

from imvc import Context, NonNegative, PerView, require_memory
from imvc.numerics.linalg import (
    column_moments,
    dense,
    reciprocal,
    row_squares,
    scale_columns,
    unit_rows,
)
from imvc.numerics.text import (
    document_frequencies,
    inverse_frequencies,
    invert_frequencies,
    is_counts,
)
from imvc.numerics.types import Array, Matrix


def _affine(values: Matrix, offsets: Array, factors: Array) -> Matrix:
    if sparse.issparse(values):
        return scale_columns(values, factors)
    shifted = values - offsets
    shifted *= factors
    return shifted


class UnitRows(PerView):
    """Scale each row to length 1. A one-column view would keep only its sign, so it is left."""

    def map(self, values: Matrix, learned: Any) -> Matrix:
        return unit_rows(values) if values.shape[1] > 1 else values


class UnitColumns(PerView):
    """Scale each column to length 1, over the training rows. Nothing is centred."""

    def learn(self, values: Matrix, context: Context) -> Any:
        return reciprocal(np.sqrt(row_squares(values.T)))

    def map(self, values: Matrix, learned: Any) -> Matrix:
        return scale_columns(values, learned)


class UnitSum(PerView):
    """Divide a view by one number, so that the magnitudes in a row sum to 1 on average.

    The NMF papers scale the whole view to sum 1. This is that scaling times the number of rows.
    """

    def learn(self, values: Matrix, context: Context) -> Any:
        return float(abs(values).sum() / values.shape[0]) or 1.0

    def map(self, values: Matrix, learned: Any) -> Matrix:
        return values / learned


class StandardizeRows(PerView):
    """Give each row mean 0 and length 1 across its own columns, so that distance is correlation.

    The result is dense. A view of one or two columns would lose its values, so it is left.
    """

    def map(self, values: Matrix, learned: Any) -> Matrix:
        if values.shape[1] <= 2:
            return values
        require_memory(24.0 * values.shape[0] * values.shape[1], "Centring the rows")
        rows = dense(values)
        return unit_rows(rows - rows.mean(axis=1, keepdims=True))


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

    Sparse non-negative views get TF-IDF. Others are standardised to a mean squared row length of
    1. If they have more than ten columns, each row's length is then drawn towards 1; narrower ones
    keep their geometry. In a stream, the statistics cover all rows so far.

    Parameters
    ----------
    offset : float
        Added to a dense view's standardised values before their lengths are levelled.
    softness : float
        A row of squared length q is divided by sqrt((q + softness) / (1 + softness)). 0 gives unit
        rows, which scatter a cluster that lies near the mean among the others.
    """

    version = 2

    offset: NonNegative = 0.0
    softness: NonNegative = 1.0

    @classmethod
    def upgrade(cls, saved_version: int, params: dict[str, Any], learned: dict[str, Any]) -> None:
        params["softness"] = 0.0

    def learn(self, values: Matrix, context: Context) -> Any:
        if is_counts(values):
            return {"n_rows": values.shape[0], "frequencies": document_frequencies(values)}
        means, deviations = column_moments(values)
        return {"n_rows": values.shape[0], "means": means, "deviations": deviations}

    def explain(self, learned: Any) -> str:
        return "sparse counts: TF-IDF" if "frequencies" in learned else "standardised"

    def update(self, values: Matrix, learned: Any) -> Any:
        n_rows = learned["n_rows"] + values.shape[0]
        if "frequencies" in learned:
            frequencies = learned["frequencies"] + document_frequencies(values)
            return {"n_rows": n_rows, "frequencies": frequencies}
        means, deviations = column_moments(values)
        share, shift = values.shape[0] / n_rows, means - learned["means"]
        # A constant column's mean differs between chunks by rounding alone.
        shift[np.abs(shift) <= 1e-11 * np.abs(means)] = 0
        variances = (1 - share) * (learned["deviations"] ** 2 + share * shift**2)
        deviations = np.sqrt(variances + share * deviations**2)
        return {
            "n_rows": n_rows,
            "means": learned["means"] + share * shift,
            "deviations": deviations,
        }

    def map(self, values: Matrix, learned: Any) -> Matrix:
        if "frequencies" in learned:
            weights = invert_frequencies(learned["frequencies"], learned["n_rows"])
            return unit_rows(scale_columns(values, weights))
        means, factors = learned["means"], reciprocal(learned["deviations"])
        if (n_varying := np.count_nonzero(factors)) > 10:
            origin = means - self.offset * learned["deviations"]
            standard = _affine(values, origin, factors)
            if sparse.issparse(standard):
                return unit_rows(standard)
            padding = self.softness * n_varying * (1 + self.offset**2)
            squares = (row_squares(standard) + padding) / (1 + self.softness)
            standard *= reciprocal(np.sqrt(squares))[:, None]
            return standard
        uncentred = np.square(means * factors).sum() if sparse.issparse(values) else 0
        return _affine(values, means, factors / (np.sqrt(n_varying + uncentred) or 1))
