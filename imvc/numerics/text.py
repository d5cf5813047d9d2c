"""Weighting for sparse counts, such as words in documents."""

import numpy as np

from imvc.numerics.types import Array, Matrix


def is_counts(values: Matrix) -> bool:
    """Tell whether a view is sparse, non-negative and wide enough to be treated like text."""
    if isinstance(values, np.ndarray):
        return False
    return values.shape[1] > 10 and values.data.min(initial=0) >= 0


def inverse_frequencies(values: Matrix) -> Array:
    """Return each column's smoothed inverse document frequency.

    These are the weights of scikit-learn's ``TfidfTransformer``, in two steps so that a stream can
    add up its `document_frequencies`.
    """
    return invert_frequencies(document_frequencies(values), values.shape[0])


def document_frequencies(values: Matrix) -> Array:
    """Return the number of rows in which each column is not zero."""
    return np.asarray((values != 0).sum(axis=0))


def invert_frequencies(frequencies: Array, n_rows: int) -> Array:
    """Turn `document_frequencies` among `n_rows` rows into `inverse_frequencies`."""
    return np.log((1 + n_rows) / (1 + frequencies)) + 1
