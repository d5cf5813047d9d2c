"""Zeros that stand for "not detected" among log intensities, as in proteomics."""

from typing import Any

import numpy as np

from imvc.numerics.eigen import NARROW_UP_TO
from imvc.numerics.linalg import reciprocal, row_squares
from imvc.numerics.types import Array
from imvc.numerics.valleys import clearest_valley

_N_PROBE_ROWS = 400
_N_TESTED = 2_000
_GAP = 3
_SIGNIFICANCE = 0.01


def has_undetected(values: Array) -> bool:
    """Tell whether most columns have zeros, far below measurements that vary."""
    probe = values[:_N_PROBE_ROWS]
    if probe.shape[1] <= NARROW_UP_TO or probe.min() < 0 or np.mean(~probe.all(axis=0)) < 0.25:
        return False
    probe = probe[:, ~probe.all(axis=0) & (np.count_nonzero(probe, axis=0) > 2)]
    deviations = _detected_moments(probe)[1]
    lowest = probe.min(axis=0, where=probe > 0, initial=np.inf)
    return bool(2 * np.sum((deviations > 0) & (lowest > _GAP * deviations)) > len(lowest))


def learn_zeros(values: Array) -> dict[str, Any]:
    """Learn each column's detected mean and share of zeros; a zero's depth is one deviation.

    If the rows fall into groups by their numbers of zeros, then no zero counts as expected.
    """
    means, deviations = _detected_moments(values)
    # The space between two whole numbers is no valley.
    rng, totals = np.random.default_rng(0), np.sum(values[:_N_TESTED] == 0, axis=1, keepdims=True)
    has_groups = clearest_valley(totals + rng.random(totals.shape), rng).p_value() < _SIGNIFICANCE
    rates = np.mean(values == 0, axis=0) * (not has_groups)
    return {"means": means, "rates": rates, "depth": float(np.median(deviations))}


def zeros_filled(values: Array, learned: dict[str, Any]) -> Array:
    """Give each zero its column's mean, and lower all cells by their `surprises`."""
    is_zero = values == 0
    filled = np.where(is_zero, learned["means"], values)
    return filled - learned["depth"] * surprises(is_zero, learned["rates"])


def surprises(is_zero: Array, rates: Array) -> Array:
    """Return the zeros, less what their row's and column's shares predict: depth is no signal."""
    expected = np.outer(is_zero.mean(axis=1), rates / (rates.mean() or 1))
    return is_zero - np.minimum(expected, 1)


def _detected_moments(values: Array) -> tuple[Array, Array]:
    shares = reciprocal(np.count_nonzero(values, axis=0))
    means = values.sum(axis=0) * shares
    deviations = np.sqrt(row_squares(((values - means) * (values != 0)).T) * shares)
    return means, np.where(deviations > 1e-9 * abs(means), deviations, 0)
