"""Recover counts whose columns were centred or scaled, as to z-scores or to the range 0 to 1."""

from typing import Any

import numpy as np
from scipy import sparse

from imvc.numerics.eigen import NARROW_UP_TO
from imvc.numerics.linalg import (
    SPARSE_BELOW,
    as_sparse,
    dense,
    reciprocal,
    scale_columns,
    with_entries,
)
from imvc.numerics.types import Array, Matrix
from imvc.plugins.auto.recognition import are_whole, positive_entries

Rescaling = dict[str, Any]

_N_PROBE_ROWS = 200
_SMALL_UP_TO = 10


def learn_rescaling(values: Matrix) -> Rescaling | None:
    """Return how a mostly empty table's columns were rescaled, or None if they were not.

    A column's floor stands for no count, and its smallest step above that for one. The proof is
    that the other values are whole steps, or that nearly all cells lie on floors other than 0.
    """
    probe = values[:_N_PROBE_ROWS]
    raised = _above(probe, _floors(probe))
    filled = (raised != 0).sum() / np.prod(probe.shape)
    if values.shape[1] <= NARROW_UP_TO or not 0 < filled < 0.5 or raised.min() < 0:
        return None
    entries = positive_entries(values)
    if probe.min() >= 0 and len(entries) and are_whole(entries / entries.min()):
        return None
    floors = _floors(values)
    raised = as_sparse(_above(values, floors))
    # An empty cell holds its column's mean, and is no step.
    is_step = ~np.isclose(raised.data, raised.mean(axis=0)[raised.indices], atol=0)
    factors = dense(with_entries(raised, reciprocal(raised.data * is_step)).max(axis=0))
    is_thin = (factors > 0) & (2 * raised.count_nonzero(axis=0) < raised.shape[0])
    if not (floors[is_thin].any() or np.unique(factors[is_thin]).size > 1):
        # These are events or counts as they were, beside some measurements.
        return None
    multiples = scale_columns(raised, factors).data[is_step]
    is_sparse = bool(filled < SPARSE_BELOW or sparse.issparse(values))
    if _are_counts(multiples, int(factors.astype(bool).sum())) or (is_sparse and np.median(floors)):
        return {"floors": floors, "factors": factors, "is_sparse": is_sparse}
    return None


def as_counts(values: Matrix, rescaling: Rescaling) -> Matrix:
    """Undo what `learn_rescaling` found."""
    steps = scale_columns(_above(values, rescaling["floors"]), rescaling["factors"])
    steps = as_sparse(steps)
    counts = with_entries(steps, np.rint(np.maximum(steps.data, 0)))
    counts.eliminate_zeros()
    return counts if rescaling["is_sparse"] else dense(counts)


def _floors(values: Matrix) -> Array:
    return values.min(axis=0) if isinstance(values, np.ndarray) else np.zeros(values.shape[1])


def _above(values: Matrix, floors: Array) -> Matrix:
    return dense(values) - floors if floors.any() else values


def _are_counts(multiples: Array, n_units: int) -> bool:
    """Tell whether most are small, and those whole. `n_units` of them are 1 by definition."""
    small = multiples[multiples < _SMALL_UP_TO]
    n_whole, n_small = np.sum(abs(small - small.round()) < 0.05) - n_units, len(small) - n_units
    return bool(n_whole > max(0.95 * n_small, (len(multiples) - n_units) / 2))
