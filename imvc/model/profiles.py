"""Summarise a training view, so that a new cohort can be compared with it.

A cohort of one subtype has other means and other correlations than the whole, yet each of its rows
is like some training row. So a profile describes single rows, by statistics on which a few marker
columns have little effect, and keeps the range that each had in training.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from imvc.core.data import View
from imvc.inputs.categories import level_names
from imvc.inputs.schema import ViewSchema
from imvc.numerics.linalg import column_moments, dense, reciprocal, row_squares, with_entries
from imvc.numerics.types import Array, Matrix

MIN_ROWS = 10
_N_ROWS = 1_000
_N_COLUMNS = 256
_N_PAIRING_ROWS = 300
# A range ends at the mean of this many rows, so that it holds no one sample's figure.
_N_EXTREME = 3


class RowStatistics(NamedTuple):
    """Figures that describe each row, or something about each figure. NaN is "cannot be told".

    Attributes
    ----------
    size : the mean logarithm of the absolute values that are not 0
    negative : the share of the values that are not 0 which are negative
    distance : the logarithm of a robust distance from the training means
    pattern : the correlation with the training means, across columns
    """

    size: Any
    negative: Any
    distance: Any
    pattern: Any


@dataclass(frozen=True, eq=False)
class Profile:
    """What a view looked like in training.

    Attributes
    ----------
    means, deviations : arrays of shape (n_features,)
    columns : int array
        The probe columns, from which the rest is computed.
    centres, scales : arrays like `columns`
        What standardises them. Unlike `means` and `deviations`, they stay as a stream goes on.
    partners, signs : arrays like `columns`
        Each one's most correlated other, and the sign of that correlation.
    summary : array of shape (4, 4)
        The low end, high end, mean and deviation of each of the `RowStatistics`.
    repeatability : array of shape (3,)
        How well one half of the rows repeated the other's means, deviations and pairs.
    """

    n_rows: int
    means: Array
    deviations: Array
    columns: Array
    centres: Array
    scales: Array
    partners: Array
    signs: Array
    summary: Array
    repeatability: Array
    skewness: float
    is_whole: bool

    @classmethod
    def of(cls, view: View, schema: ViewSchema) -> Profile | None:
        """Describe a view whose empty cells are still NaN; None if it shows too little."""
        if schema.means is None or view.n_observed < MIN_ROWS:
            return None
        rows = some_rows(view)
        n_first = rows.shape[0] // 2
        halves = moments(rows[:n_first]), moments(rows[n_first:])
        deviations = _pooled(*halves, 0.5)[1]
        deviations[~(deviations > 1e-7 * abs(schema.means))] = 0
        columns = _probe_columns(rows, np.flatnonzero(numeric_columns(schema) & (deviations > 0)))
        if not len(columns):
            return None
        probe = probe_of(rows, columns)
        centres, scales = schema.means[columns], deviations[columns]
        partners, signs, agreement = pair_up(probe)
        first, second = (outline(*half, np.median(scales)) for half in halves)
        # Each row is compared with the means of the others, as a new row will be.
        n_known = (probe == probe).mean(axis=0) * view.n_observed
        others = centres + (centres - probe) / np.maximum(n_known - 1, 1)
        return cls(
            n_rows=view.n_observed,
            means=schema.means.copy(),
            deviations=deviations,
            columns=columns,
            centres=centres,
            scales=scales,
            partners=partners,
            signs=signs,
            summary=_summary(row_statistics(probe, others, scales)),
            repeatability=np.nan_to_num([*correlations(first, second), agreement]),
            skewness=skewness(probe[:_N_PAIRING_ROWS]),
            is_whole=not has_fractions(probe).any(),
        )

    @cached_property
    def ranges(self) -> RowStatistics:
        """For each statistic, its column of `summary`."""
        return RowStatistics(*self.summary.T)

    def updated(self, view: View) -> Profile:
        """Return this profile, widened to cover a stream's further rows."""
        if not view.n_observed:
            return self
        rows, n_rows = some_rows(view, _N_PAIRING_ROWS), self.n_rows + view.n_observed
        share, probe = view.n_observed / n_rows, probe_of(rows, self.columns)
        old, new = self.summary, _summary(row_statistics(probe, self.centres, self.scales))
        means, deviations = _pooled((self.means, self.deviations), moments(rows), share)
        ends = np.fmin(old[0], new[0]), np.fmax(old[1], new[1])
        return replace(
            self,
            n_rows=n_rows,
            means=means,
            deviations=deviations,
            summary=np.array([*ends, *_pooled(old[2:], new[2:], share)]),
            is_whole=self.is_whole and not has_fractions(probe).any(),
        )


Profiles = list[Profile | None] | None


def row_statistics(probe: Array, centres: Array, scales: Array) -> RowStatistics:
    """Describe each row of the probe columns."""
    is_filled, unit = abs(probe) > 0, np.median(scales)
    standard, n_filled = _damped((probe - centres) / scales), is_filled.sum(axis=1)
    with np.errstate(all="ignore"):
        return RowStatistics(
            np.log(np.where(is_filled, abs(probe), 1)).sum(axis=1) / n_filled,
            (probe < 0).sum(axis=1) / n_filled,
            np.log(row_squares(_known(standard)) / (probe == probe).sum(axis=1) + 1e-6) / 2,
            correlations(_damped(probe / unit), _damped(centres / unit)),
        )


def outline(means: Array, deviations: Array, unit: float) -> Array:
    """Return the columns' means and deviations as two rows, in which no column dominates."""
    return _damped(np.array([means, deviations]) / unit)


def correlations(left: Array, right: Array) -> Array:
    """Return the correlation of each row with its counterpart, over the cells that both have."""
    is_known = (left == left) & (right == right)
    counts = np.maximum(is_known.sum(axis=1, keepdims=True), 1).astype(np.float32)
    left, right = (np.where(is_known, each, 0) for each in (left, right))
    left, right = ((x - x.sum(axis=1, keepdims=True) / counts) * is_known for x in (left, right))
    lengths = np.sqrt(row_squares(left) * row_squares(right))
    return np.einsum("ij,ij->i", left, right) / np.where(lengths > 1e-8, lengths, np.nan)


def pair_up(probe: Array) -> tuple[Array, Array, float]:
    """Pair the columns on half of the rows; return `partners`, `signs` and the rest's agreement."""
    n_first = min(len(probe) // 2, _N_PAIRING_ROWS)
    standard = _unit_columns(probe[:n_first])
    products = standard.T @ standard
    np.fill_diagonal(products, 0)
    partners = abs(products).argmax(axis=1)
    signs = np.sign(products[np.arange(len(partners)), partners])
    return partners, signs, pair_agreement(probe[n_first:][:_N_PAIRING_ROWS], partners, signs)


def pair_agreement(probe: Array, partners: Array, signs: Array) -> float:
    """Return the mean correlation of paired columns, each with its expected sign."""
    standard = _unit_columns(probe)
    return float(np.einsum("ij,ij->j", standard, standard[:, partners]) @ signs / len(signs))


def some_rows(view: View, count: int = _N_ROWS) -> Matrix:
    """Return a random few of a view's rows. The first ones may be of one class or batch."""
    chosen = np.random.default_rng(0).choice(view.n_observed, min(count, view.n_observed), False)
    return view.values[chosen]


def probe_of(rows: Matrix, columns: Array) -> Array:
    """Return some columns as a dense array."""
    return np.asarray(dense(rows[:, columns]), dtype=np.float64)


def numeric_columns(schema: ViewSchema) -> Array:
    """Mark the columns that stand for no level of a categorical one."""
    levels = [name for item in schema.categories.items() for name in level_names(*item)]
    if not levels:
        return np.ones(schema.n_features, dtype=bool)
    return ~np.isin(schema.feature_names, levels)  # type: ignore[arg-type]


def moments(values: Matrix) -> tuple[Array, Array]:
    """Return the columns' means and deviations over the cells that are not empty; NaN if none."""
    values = values.astype(np.float64, copy=False)
    if not np.isnan(values.sum()):
        return column_moments(values)
    if not isinstance(values, np.ndarray):
        is_empty = np.isnan(values.data)
        counts = values.shape[0] - np.bincount(values.indices[is_empty], minlength=values.shape[1])
        means = with_entries(values, np.where(is_empty, 0, values.data)).sum(axis=0)
        means = means * reciprocal(counts.astype(float))
        filled = with_entries(values, np.where(is_empty, means[values.indices], values.data))
    else:
        is_empty = np.isnan(values)
        counts = len(values) - is_empty.sum(axis=0)
        means = np.where(is_empty, 0, values).sum(axis=0) * reciprocal(counts.astype(float))
        filled = np.where(is_empty, means, values)
    known = np.where(counts > 0, counts, np.nan)
    deviations = column_moments(filled)[1] * np.sqrt(values.shape[0] / known)
    return np.where(counts > 0, means, np.nan), deviations


def skewness(probe: Array) -> float:
    """Return the median skewness of the columns that vary."""
    means, deviations = moments(probe)
    if not (varies := deviations > 0).any():
        return 0.0
    standard = ((probe - means) * reciprocal(deviations))[:, varies]
    return float(np.median(np.nanmean(standard * standard * standard, axis=0)))


def has_fractions(probe: Array) -> Array:
    """Mark the rows that have a value which is no whole number."""
    return np.asarray((abs(probe - np.rint(probe)) > 1e-3).any(axis=1))


def _probe_columns(rows: Matrix, usable: Array) -> Array:
    """Draw columns by how often they are filled, since most of a sparse view's say nothing."""
    if len(usable) <= _N_COLUMNS:
        return usable
    filled = np.asarray((abs(rows[:_N_PAIRING_ROWS]) > 0).sum(axis=0))[usable] + 0.1
    rng = np.random.default_rng(0)
    return np.sort(rng.choice(usable, _N_COLUMNS, replace=False, p=filled / filled.sum()))


def _damped(values: Array) -> Array:
    """Shrink large values as a logarithm does."""
    single = np.clip(values, -1e30, 1e30).astype(np.float32)
    return np.copysign(np.log1p(abs(single)), single)


def _known(values: Array) -> Array:
    return np.where(values == values, values, 0)


def _unit_columns(probe: Array) -> Array:
    """Standardise the columns, less what all share, since that survives any order of them."""
    means, deviations = moments(probe)
    standard = _known(_damped((probe - means) * reciprocal(deviations)))
    standard -= standard.mean(axis=0)
    standard -= standard.mean(axis=1, keepdims=True) * (deviations > 0)
    return standard * reciprocal(np.linalg.norm(standard, axis=0))


def _summary(statistics: RowStatistics) -> Array:
    summary = np.full((4, len(statistics)), np.nan)
    for position, values in enumerate(statistics):
        if len(known := np.sort(values[np.isfinite(values)])):
            ends = known[:_N_EXTREME].mean(), known[-_N_EXTREME:].mean()
            summary[:, position] = *ends, known.mean(), known.std()
    return summary.round(3)


def _pooled(old: Any, new: Any, share: float) -> tuple[Array, Array]:
    """Join two pairs of means and deviations, of which the new one has this share of the rows."""
    old, new = np.where(np.isnan(old), new, old), np.where(np.isnan(new), old, new)
    step = new[0] - old[0]
    variances = (1 - share) * (old[1] ** 2 + share * step**2) + share * new[1] ** 2
    return old[0] + share * step, np.sqrt(variances)
