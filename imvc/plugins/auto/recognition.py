"""Tell from its values alone what a view holds, whatever constant they were multiplied by."""

from typing import NamedTuple

import numpy as np

from imvc import View
from imvc.numerics.linalg import column_moments, dense, reciprocal
from imvc.numerics.types import Array, Matrix
from imvc.numerics.undetected import has_undetected
from imvc.plugins.auto.reduction import SLIGHT_FLOOR, is_noise

_N_PROBE_ROWS = 400
_N_PROBE_COLUMNS = 500
_N_LEVELLED_ROWS, _N_LEVELLED_COLUMNS = 30, 5_000
_FEW_COLUMNS = 10
_ANTIBODY_PANEL = 300
_FEW_LEVELS = 5
SKEWED_ABOVE = 0.3


class Contents(NamedTuple):
    """What a view holds, in words, and the name of the stage that prepares it."""

    description: str
    preparation: str


def recognize(view: View) -> Contents:
    """Return what the view holds."""
    values, entries = view.values, positive_entries(view.values)
    if view.categories or not len(entries) or values.min() < 0:
        return _measurements(values)
    steps, probe = entries / entries.min(), _probe(values)
    if steps.max() == 1 and not probe.all():
        return Contents("0/1 events", "events")
    if view.n_features <= _FEW_COLUMNS:
        return _measurements(values)
    if log_factor(values):
        return Contents("logged counts", "log-renormalize")
    if isinstance(values, np.ndarray) and has_undetected(values):
        return Contents("log intensities, with 0 for undetected", "fill-zeros")
    skew = float(np.median(skewness(probe)))
    totals = values[:_N_PROBE_ROWS].sum(axis=1)
    independent = np.linalg.norm(column_moments(values[:_N_PROBE_ROWS])[1])
    is_whole = are_whole(steps)
    # Molecules differ in abundance by orders of magnitude; no word comes often in every text.
    is_abundant = values.mean(axis=0).max() > 3 * np.quantile(entries, 0.05)
    is_text = not isinstance(values, np.ndarray) and not is_abundant
    if skew > SKEWED_ABOVE and totals.std() < 0.2 * independent and not is_text:
        return Contents("proportions", "hellinger")
    if not isinstance(values, np.ndarray) and not (is_whole and is_abundant):
        return Contents("sparse counts, as of words or peaks", "damped-tfidf")
    is_wide, is_ordinal = view.n_features > _ANTIBODY_PANEL, is_categorical(values)
    # Counts have a long tail, where intensities and ratings have a ceiling.
    has_tail = skew > 0.5 and entries.max() > 2.5 * np.quantile(entries, 0.9)
    if has_tail and is_whole and (is_wide or not is_ordinal or not isinstance(values, np.ndarray)):
        if not is_wide and np.mean(probe > 0) > 0.8:
            return Contents("counts in few columns, as of antibodies", "log-ratios")
        return Contents("counts of varying depth", "log-normalize")
    if skew > 1 and view.n_features > 10 * _FEW_COLUMNS and _spread(probe) > 30:
        return Contents("abundances", "log-normalize")
    return _measurements(values)


def log_factor(values: Matrix) -> float | None:
    """Return c if ``exp(c * values) - 1`` are counts, each row in a unit of its own; else None.

    Whatever the base and the size factors, a row's two lowest levels are one count and two. They
    give c, and the next two levels test it.
    """
    rows = dense(values[:_N_LEVELLED_ROWS, :_N_LEVELLED_COLUMNS])
    means = values[:, :_N_LEVELLED_COLUMNS].mean(axis=0)
    # An empty cell holds its column's mean.
    levels = [np.unique(row[(row > 0) & ~np.isclose(row, means)])[:4] for row in rows]
    if 2 * len(levels := [each for each in levels if len(each) == 4]) < len(rows):
        return None
    lowest, units = np.array(levels), np.geomspace(1e5, 0.02, 4_000)
    ratios = np.log1p(2 * units) / np.log1p(units)
    found = np.log1p(np.interp(lowest[:, 1] / lowest[:, 0], ratios, units, np.nan, np.nan))
    if 2 * np.isnan(found).sum() > len(found):
        return None
    factor = float(np.nanmedian(found / lowest[:, 0]))
    counts = np.expm1(np.minimum(factor * lowest, 50))
    errors = abs(counts - counts[:, :1] * np.arange(1, 5)).max(axis=1)
    return factor if np.mean(errors < 0.1 * counts[:, 0]) > 0.5 else None


def has_mixed_units(values: Matrix) -> bool:
    """Tell whether the columns' deviations differ too much for them to share a unit."""
    return _spread(_probe(values), 0.25) > 15


def are_components(values: Matrix) -> bool:
    """Tell whether the columns fall in variance and are uncorrelated, as principal components are.

    Both hold within chance for a subset of the rows too.
    """
    if not isinstance(values, np.ndarray) or values.shape[1] <= 3:
        return False
    probe = _probe(values)
    deviations = column_moments(probe)[1]
    if probe.min() >= 0 or deviations[0] <= 1.1 * np.median(deviations):
        return False
    fall = np.corrcoef(np.arange(len(deviations)), np.argsort(-deviations))[0, 1]
    # Fisher's z of Spearman's correlation, in standard errors.
    is_ordered = np.arctanh(0.999 * fall) * np.sqrt(len(deviations) - 3) > 3.5
    return bool(is_ordered and is_noise(probe, SLIGHT_FLOOR))


def is_categorical(values: Matrix) -> bool:
    """Tell whether a good part of the columns take only a few values."""
    if not isinstance(values, np.ndarray):
        return True
    n_steps = np.count_nonzero(np.diff(np.sort(_probe(values), axis=0), axis=0), axis=0)
    return bool(4 * np.sum((n_steps > 0) & (n_steps < _FEW_LEVELS)) > np.sum(n_steps > 0))


def skewness(values: Matrix) -> Array:
    """Return the skewness of some of the varying columns."""
    probe = _probe(values)
    varies = column_moments(probe)[1] > 0
    return _skews(probe[:, varies] if varies.any() else probe)


def lognormal_columns(values: Array) -> Array:
    """Return the positive columns that a square root leaves skewed, and a logarithm does not."""
    columns, rows = np.flatnonzero(values.min(axis=0) > 0), values[:_N_PROBE_ROWS]
    columns = columns[_skews(np.sqrt(rows[:, columns])) > 1.5]
    return columns[abs(_skews(np.log(rows[:, columns]))) < 0.75]


def are_whole(steps: Array) -> bool:
    """Tell whether values, in units of the smallest, are whole numbers as counts are."""
    return bool(steps.max() < 1e9 and np.allclose(steps, steps.round(), rtol=0, atol=1e-6))


def positive_entries(values: Matrix) -> Array:
    """Return some rows' positive values, but for empty cells, which hold their column's mean."""
    means = values.sum(axis=0) / values.shape[0]
    rows = values[:_N_PROBE_ROWS]
    if isinstance(rows, np.ndarray):
        step = 1 + rows.shape[1] // _N_PROBE_COLUMNS
        entries, means = rows[:, ::step], means[::step]
    else:
        entries, means = rows.data, means[rows.indices]
    return entries[(entries > 0) & (abs(entries - means) > 1e-9 * means)]


def _skews(rows: Array) -> Array:
    means, deviations = column_moments(rows)
    standard = (rows - means) * reciprocal(deviations)
    return (standard * standard * standard).mean(axis=0)


def _probe(values: Matrix) -> Array:
    return dense(values[:_N_PROBE_ROWS][:, :: 1 + values.shape[1] // _N_PROBE_COLUMNS])


def _spread(probe: Array, low_share: float = 0.05) -> float:
    deviations = column_moments(probe)[1]
    if not deviations.any():
        return 1.0
    low, high = np.quantile(deviations[deviations > 0], [low_share, 0.95])
    return float(high / low)


def _measurements(values: Matrix) -> Contents:
    if are_components(values):
        return Contents("principal components", "given-components")
    is_mixed = has_mixed_units(values)
    return Contents("mixed units" if is_mixed else "values on one scale, such as logs", "unskew")
