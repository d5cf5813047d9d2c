"""Put samples in an order that follows from their values, so that row order changes nothing."""

import numpy as np
from scipy import sparse

from imvc.core.data import View, Views
from imvc.core.kinds import Kind
from imvc.numerics.linalg import dense, row_squares
from imvc.numerics.types import Array


def canonical_order(views: Views) -> Array:
    """Return a shuffle of the samples that is the same for any input order and any units."""
    keys = np.full((len(views), views.n_samples), np.inf, dtype=np.float32)
    for key, view in zip(keys, views, strict=True):
        # Single precision drops the rounding noise that a row's position adds to a product.
        if view.n_observed:
            key[view.rows] = _fingerprint(view)
    return np.random.default_rng(0).permutation(np.lexsort(keys))


def _fingerprint(view: View) -> Array:
    values = view.values
    if view.kind is not Kind.FEATURES:
        squares = row_squares(values)
        return squares / (squares.max() or 1)
    if sparse.issparse(values):
        low, spread = np.zeros(view.n_features), np.abs(values).sum(axis=0)
    else:
        low = values.min(axis=0)
        spread = values.max(axis=0) - low
    weights = np.random.default_rng(0).random(view.n_features) / np.where(
        spread > 0, spread, np.inf
    )
    return dense(values @ weights) - low @ weights
