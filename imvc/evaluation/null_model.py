"""A view as the test for structure sees it, and data like it that has no clusters."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from imvc.core.data import View
from imvc.core.kinds import Kind
from imvc.numerics.eigen import orthonormal, principal_axes
from imvc.numerics.kernels import center_kernel, kernel_eigen
from imvc.numerics.linalg import column_moments, dense, reciprocal, row_squares
from imvc.numerics.types import Array, Matrix
from imvc.numerics.undetected import has_undetected, learn_zeros, zeros_filled
from imvc.numerics.valleys import has_few_levels

_FEW_COLUMNS, _MIN_COLUMNS, _MAX_COLUMNS = 50, 400, 1_000
_MAX_SCREENED = 3_000
_MAX_CELLS = 2_500_000
_MAX_ROWS = 20_000
_N_LEARNED = 500
_MAX_AXES = 10
_MAX_LEADING_SHARE = 0.3
_NARROW = 6
_MAX_JITTERED = 150
_MAX_LEVELS = 10
_MAX_COMMUNALITY = 0.95


@dataclass(frozen=True, eq=False)
class Table:
    """A bounded part of a view, in its own units, with what its preparation depends on.

    `steps` are the distances between a discrete column's levels, and 0 for any other column.
    """

    values: Array
    is_counts: bool
    is_skewed: bool
    steps: Array

    @classmethod
    def of(cls, view: View, rng: np.random.Generator) -> Table:
        """Draw rows at random, and keep the columns that are most correlated with others."""
        if view.kind is not Kind.FEATURES:
            return cls.recognize(_coordinates(view, rng))
        width = min(int(np.clip(view.n_observed, _MIN_COLUMNS, _MAX_COLUMNS)), view.n_features)
        rows = rng.permutation(view.n_observed)[: min(_MAX_CELLS // width, _MAX_ROWS)]
        kept = np.arange(width)
        if width < view.n_features:
            columns, first = _first_look(view, rows, rng)
            kept = columns[_telling_columns(first, width, rng)]
        return cls.recognize(_filled(view.values[np.ix_(rows, kept)], rng))

    @classmethod
    def recognize(cls, values: Array) -> Table:
        """Tell from the first rows what kind of values these are."""
        first = np.sort(values[:_N_LEARNED], axis=0)
        is_whole = (first == np.rint(first)).all(axis=0)
        steps = np.zeros(len(is_whole), np.float32)
        if len(steps) <= _MAX_JITTERED:
            gaps = np.diff(first, axis=0)
            is_discrete = is_whole | has_few_levels(first)
            smallest = gaps.min(axis=0, where=gaps > 0, initial=np.inf)
            steps[is_discrete] = np.nan_to_num(smallest, posinf=0)[is_discrete]
        return cls(values, are_counts(first), _is_skewed(first) and not is_whole.all(), steps)

    def prepared(self, rng: np.random.Generator) -> Array:
        """Return standardised columns, with counts normalised for depth and tails drawn in."""
        values = self.values
        if self.steps.any():
            # The space between two levels is no valley.
            values = values + self.steps * rng.random(values.shape, np.float32)
        if self.is_counts:
            depths = values.sum(axis=1)
            values = np.arcsinh(values * (np.median(depths) * reciprocal(depths))[:, None])
        elif self.is_skewed:
            values = np.arcsinh(values * (3 * reciprocal(values.mean(axis=0))))
        first = np.sort(values[:_N_LEARNED], axis=0)
        low, middle, high = first[(np.array([0.05, 0.5, 0.95]) * len(first)).astype(np.intp)]
        spreads = np.where(high > low, high - low, first[-1] - first[0])
        return _standardized(np.arcsinh((values - middle) * reciprocal(spreads)))


def are_counts(values: Array) -> bool:
    """Tell whether a table holds many columns of counts, and no mere scores or events."""
    is_wide = values.shape[1] > 10 and values.max() > 4
    if not is_wide or values.min() < 0 or (values != np.rint(values)).any():
        return False
    return _is_skewed(values) or _is_skewed(values.mean(axis=0))


def principal_scores(prepared: Array, n_axes: int | None = None) -> Array:
    """Return the scores on `n_axes` axes; by default on those that stand out from noise."""
    n, width = prepared.shape
    if width <= _NARROW:
        return prepared
    sizes, axes = principal_axes(prepared, n_axes or _MAX_AXES, n_power=1)
    if n_axes is None:
        variances, rank = sizes.astype(float) ** 2, np.arange(1, len(sizes) + 1)
        left = np.maximum(row_squares(prepared).sum() - variances.cumsum(), 0)
        rows, columns = np.maximum(n - 1 - rank, 1), np.maximum(width - rank, 1)
        edges = left / (rows * columns) * (np.sqrt(rows) + np.sqrt(columns)) ** 2
        stands_out = (variances > 1.1 * edges) & (rank < min(n, width) - 1)
        axes = axes[:, : max(2, int(np.cumprod(stands_out).sum()))]
    return prepared @ axes


def is_many_sided(scores: Array) -> bool:
    """Tell whether the variance is spread so widely that rows are best compared by direction.

    Scaling rows to one length deepens the valleys between many groups. Along one strong factor,
    it would make two groups of the two ends.
    """
    variances = row_squares(scores.T)
    return len(variances) > _NARROW and variances.max() < _MAX_LEADING_SHARE * variances.sum()


class NullModel:
    """A factor copula: a table's own values, in an order that evenly spread factors give.

    It keeps each column's distribution, ties and zeros included, and the leading correlations. An
    even spread is the continuum in which chance makes valleys most readily. In a narrow table one
    column may hold all the clusters, so there only discrete columns keep their distributions.
    """

    def __init__(self, table: Table, n_factors: int) -> None:
        n, width = table.values.shape
        order = np.argsort(table.values.T, axis=1)
        self.table, self.sorted = table, np.take_along_axis(table.values.T, order, 1)
        is_new = np.diff(self.sorted, axis=1, prepend=-np.inf) > 0
        # Tied values share the mean of their normal scores.
        runs = is_new.cumsum() - 1
        normal = np.tile(ndtri((np.arange(n) + 0.5) / n), width)
        scores = np.empty((width, n), np.float32)
        tied = (np.bincount(runs, normal) / np.bincount(runs))[runs].reshape(width, n)
        np.put_along_axis(scores, order, tied, 1)
        if width <= _NARROW:
            free = is_new.sum(axis=1) > _MAX_LEVELS
            self.sorted[free] = np.linspace(self.sorted[free, 0], self.sorted[free, -1], n, axis=1)
        sizes, axes = principal_axes(_standardized(scores.T), n_factors + 1, n_power=1)
        variances = sizes[:n_factors] ** 2 / n
        noise = max(width - variances.sum(), 0) / max(width - len(variances), 1)
        self.loadings = axes[:, :n_factors] * np.sqrt(np.maximum(variances - noise, 0))
        observed = row_squares(self.loadings)
        # Ties weaken a correlation, so the latent one must be stronger to give the same.
        latent = observed * np.mean(normal[:n] ** 2) * reciprocal(tied.var(axis=1))
        latent = np.minimum(np.minimum(latent, np.maximum(observed, _MAX_COMMUNALITY)), 1)
        self.loadings *= np.sqrt(latent * reciprocal(observed))[:, None]
        self.residuals = np.sqrt(1 - latent).astype(np.float32)

    def draw(self, rng: np.random.Generator, *, is_even: bool = True) -> Table:
        """Return a table of the same size, from evenly spread factors or from normal ones."""
        n, n_factors = self.sorted.shape[1], self.loadings.shape[1]
        shape = n_factors, n
        factors = rng.uniform(-(3**0.5), 3**0.5, shape) if is_even else rng.standard_normal(shape)
        latent = rng.standard_normal(self.sorted.shape, np.float32) * self.residuals[:, None]
        latent += self.loadings @ factors.astype(np.float32)
        values = np.empty_like(self.sorted)
        np.put_along_axis(values, np.argsort(latent, axis=1), self.sorted, 1)
        return replace(self.table, values=values.T)


def has_factor(view: View, rng: np.random.Generator) -> bool:
    """Tell whether a view's leading variance is clearly above that of its shuffled columns."""
    if view.kind is not Kind.FEATURES:
        return False
    table = _first_look(view, rng.permutation(view.n_observed), rng)[1]
    tables = table, replace(table, values=rng.permuted(table.values, axis=0))
    real, shuffled = (principal_axes(t.prepared(rng), 1, n_power=2)[0].sum() for t in tables)
    return bool(real > (1.05 + 1.5 / np.sqrt(len(table.values))) * shuffled)


def _filled(values: Matrix, rng: np.random.Generator) -> Array:
    """Fill each empty cell from another row, since a constant would pile samples up."""
    values = np.array(dense(values), dtype=float)
    empty = np.isnan(values)
    if empty.any():
        rows, columns = np.nonzero(empty)
        picks = rng.random(len(rows)) * (len(values) - empty.sum(axis=0))[columns]
        values[rows, columns] = np.nan_to_num(np.sort(values, axis=0)[picks.astype(int), columns])
    if has_undetected(values):
        values = zeros_filled(values, learn_zeros(values))
    # Single precision would round off a small spread around a large value, or overflow.
    lows, highs = values.min(axis=0), values.max(axis=0)
    values -= np.where(highs - lows < 1e-3 * np.abs(lows), lows, 0)
    sizes = np.maximum(np.abs(lows), np.abs(highs))
    values *= np.where((sizes > 1e12) | (sizes < 1e-12), reciprocal(sizes), 1)
    return values.astype(np.float32)


def _is_skewed(values: Array) -> bool:
    return bool(values.min() >= 0 and np.median(values, 0).sum() < 0.85 * values.mean(0).sum())


def _standardized(values: Array) -> Array:
    centred = values - values.mean(axis=0)
    centred *= reciprocal(np.sqrt(row_squares(centred.T) / len(values)))
    return centred


def _first_look(view: View, rows: Array, rng: np.random.Generator) -> tuple[Array, Table]:
    """Return the most variable columns, and their values in the first of these rows."""
    values = view.values[rows[:_N_LEARNED]]
    deviations = column_moments(values if sparse.issparse(values) else np.nan_to_num(values))[1]
    columns = np.argsort(-deviations, kind="stable")[:_MAX_SCREENED]
    return columns, Table.recognize(_filled(values[:, columns], rng))


def _telling_columns(table: Table, width: int, rng: np.random.Generator) -> Array:
    """Halve the columns in rounds, by their loadings on the leading axes."""
    prepared = table.prepared(rng)
    kept, edge = np.arange(prepared.shape[1]), np.sqrt(prepared.shape).sum()
    while len(kept) > width and prepared.any():
        sizes, axes = principal_axes(prepared, 6, n_power=2)
        if len(kept) == table.values.shape[1] and sizes[0] < 1.1 * edge and not table.is_counts:
            # As a whole it looks like noise, so any clusters lie in a few columns.
            width = _FEW_COLUMNS
        best = np.argsort(-row_squares(axes))[: max(len(kept) // 2, width)]
        kept, prepared = kept[best], prepared[:, best]
    return kept[:width]


def _coordinates(view: View, rng: np.random.Generator) -> Array:
    """Return a precomputed view's principal coordinates, turned so that scaling spares them."""
    some = np.sort(rng.permutation(view.n_observed)[:1_000])
    values = dense(view.select(some, some).values).astype(float)
    kernel = values**2 / -2 if view.kind is Kind.DISTANCES else (values + values.T) / 2
    variances, axes = kernel_eigen(center_kernel(kernel), _NARROW)
    return axes * np.sqrt(variances) @ orthonormal(rng.standard_normal((_NARROW, _NARROW)))
