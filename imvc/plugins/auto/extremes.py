"""Where a table's values end: its columns' floors, and bounds for wild rows and cells."""

import numpy as np

from imvc.numerics.eigen import NARROW_UP_TO
from imvc.numerics.linalg import column_moments, reciprocal, row_squares
from imvc.numerics.neighbors import nearest_neighbors
from imvc.numerics.types import Array

_REMOTE_BEYOND = 4
_WILD_BEYOND = 2
_N_COMPANIONS = 3


def roots_above(values: Array, floors: Array) -> Array:
    """Return the square roots of how far the values lie above their columns' floors."""
    raised = values - floors
    return np.sqrt(np.maximum(raised, 0, out=raised), out=raised)


def learn_logs(values: Array, columns: Array) -> tuple[Array, Array, Array]:
    """Return these positive columns, their geometric means, and their logarithms' floors."""
    logs = np.log(values[:, columns])
    return columns, np.exp(logs.mean(axis=0)), column_floors(logs - logs.mean(axis=0))


def with_logs(values: Array, columns: Array, units: Array, floors: Array) -> Array:
    """Return a copy with logarithms in some columns, which stay in their own units."""
    logged = values.copy()
    logged[:, columns] = units * np.log(np.maximum(values[:, columns] / units, np.exp(floors)))
    return logged


def column_floors(values: Array) -> Array:
    """Return each column's minimum, rounded down if it is one sample's own: models are shared."""
    lowest, (means, deviations) = values.min(axis=0), column_moments(values)
    steps = deviations / 8
    rounded = means + steps * np.floor((lowest - means) * reciprocal(steps))
    return np.where((values == lowest).sum(axis=0) > _N_COMPANIONS, lowest, rounded)


def cell_limits(values: Array) -> tuple[Array, Array] | None:
    """Return limits far outside each column's bulk, if a table that is not narrow passes them."""
    if values.shape[1] <= NARROW_UP_TO:
        return None
    # Quantiles would put single samples' values into a saved model.
    ordered = np.sort(values[:200], axis=0)
    tail = slice(len(ordered) // 20, len(ordered) // 10 + 2)
    low, high = ordered[tail].mean(axis=0), ordered[::-1][tail].mean(axis=0)
    # A column with no spread in its bulk marks rare samples.
    reach = np.where(high > low, _WILD_BEYOND * (high - low), np.inf)
    low, high = low - reach, high + reach
    return (low, high) if ((values < low) | (values > high)).any() else None


def clipped(values: Array, low: Array, high: Array) -> Array:
    """Clip cells, except in rows where a quarter are wild: those may be a rare cluster."""
    result = np.clip(values, low, high)
    apart = 4 * np.count_nonzero(result != values, axis=1) >= values.shape[1]
    result[apart] = values[apart]
    return result


def row_bounds(values: Array) -> tuple[Array, Array] | None:
    """Return a centre, and column factors under which only lone, remote rows are longer than 1."""
    # A median would put single samples' values into a saved model.
    ordered = np.sort(values[:200], axis=0)
    centre = ordered[len(ordered) // 4 : len(ordered) - len(ordered) // 4].mean(axis=0)
    standard = values - centre
    factors = reciprocal(np.sqrt(row_squares(standard.T)))
    standard *= factors
    lengths = np.sqrt(row_squares(standard))
    reach = _REMOTE_BEYOND * np.quantile(lengths, 0.75)
    remote = np.flatnonzero(lengths > reach)
    if len(remote) > _N_COMPANIONS:
        squared = nearest_neighbors(standard[remote], _N_COMPANIONS)[1][:, -1]
        reach = lengths[remote][squared < reach**2].max(initial=reach)
    return (centre, factors / reach) if 0 < reach < lengths.max() else None
