"""How well a partition predicts the samples' values, where some columns are discrete.

Rows with the same levels coincide, so any cut between one column's levels looks perfect. But it
predicts no other column, and adds nothing to the likelihood of a latent class model.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.special import logsumexp

from imvc.core.data import View, Views
from imvc.core.kinds import Kind
from imvc.inputs.categories import MANY_LEVELS
from imvc.model.engine import Run
from imvc.model.separation import weighted_views
from imvc.numerics.centres import discriminant
from imvc.numerics.eigen import principal_axes
from imvc.numerics.linalg import column_moments, dense
from imvc.numerics.types import Array
from imvc.numerics.valleys import has_few_levels

# Rows hardly come close by their levels where many columns vary, or where most are continuous.
_MAX_COLUMNS, _MIN_DISCRETE_SHARE = 200, 0.25
_MAX_AXES = 20
_RIDGE = 0.1


@dataclass(frozen=True, eq=False)
class LatentClasses:
    """A mixture with independent discrete variables, and a Gaussian for the rest of each view.

    Both lists hold pairs of some samples' positions and their values: a variable's level codes in
    `discrete`, and a table in `continuous`.
    """

    discrete: list[tuple[Array, Array]]
    continuous: list[tuple[Array, Array]]

    @classmethod
    def of(cls, views: Views, fused: Run) -> LatentClasses | None:
        """Describe the views that count in a fusion; None if none of them is discrete."""
        discrete, continuous = [], []
        pairs = zip(views, fused.features.measured(), strict=True)
        for view, reduced in compress(pairs, weighted_views(fused.value)):
            values = _leading_columns(view)
            is_discrete = has_few_levels(values)
            if not values.size or is_discrete.mean() < _MIN_DISCRETE_SHARE:
                continuous.append((reduced.rows, dense(reduced.values)))
                continue
            discrete += [(view.rows, codes) for codes in _variables(values[:, is_discrete])]
            if (rest := values[:, ~is_discrete]).size:
                continuous.append((view.rows, rest / rest.std(axis=0)))
        if not discrete:
            return None
        return cls(discrete, [(rows, _leading_scores(values)) for rows, values in continuous])

    def likelihoods(self, labels: Array) -> Array:
        """Return each sample's log-likelihood under the mixture that the others' labels give."""
        k = int(labels.max()) + 1
        is_own = np.arange(k)[:, None] == labels
        total = np.log(is_own.sum(axis=1, keepdims=True) - is_own + 1 / k)
        for rows, codes in self.discrete:
            shares = np.bincount(codes) / len(codes)
            cells = labels[rows] * len(shares) + codes
            table = np.bincount(cells, minlength=k * len(shares)).reshape(k, -1)
            own, sizes = is_own[:, rows], table.sum(axis=1, keepdims=True)
            total[:, rows] += np.log((table[:, codes] - own + shares[codes]) / (sizes - own + 1))
        for rows, values in self.continuous:
            total[:, rows] += _gaussian_scores(values, labels[rows], k)
        return logsumexp(total, axis=0)


def fewest_needed(likelihoods: dict[int, Array]) -> int:
    """Return the smallest number of clusters that is within a standard error of the likeliest."""
    best = max(likelihoods.values(), key=np.mean)
    losses = {k: best - each for k, each in likelihoods.items()}
    return min(k for k, loss in losses.items() if loss.mean() <= loss.std() / np.sqrt(len(loss)))


def _leading_scores(values: Array) -> Array:
    centred = values - values.mean(axis=0)
    # A covariance takes about ten rows for each column.
    return centred @ principal_axes(centred, int(np.clip(len(values) // 10, 1, _MAX_AXES)))[1]


def _gaussian_scores(values: Array, labels: Array, k: int) -> Array:
    found = discriminant(values, labels, k, ridge=_RIDGE)
    assert found.precision is not None
    # The distances discount the centres' errors, which a prediction has to pay for.
    errors = values.shape[1] / np.maximum(np.bincount(labels, minlength=k), 1)
    return (np.linalg.slogdet(found.precision)[1] - found.distances - errors[:, None]) / 2


def _leading_columns(view: View) -> Array:
    """Return the most variable columns, in their order; none unless they hold most variance."""
    if view.kind is not Kind.FEATURES:
        return np.empty((view.n_observed, 0))
    variances = column_moments(view.values)[1] ** 2
    kept = np.sort(np.argsort(-variances, kind="stable")[:_MAX_COLUMNS])
    kept = kept[(variances[kept] > 0) & (2 * variances[kept].sum() > variances.sum())]
    return dense(view.values[:, kept])


def _variables(columns: Array) -> Iterator[Array]:
    """Yield each variable's level codes. Adjacent columns that add up to 1 are one variable's."""
    while columns.size:
        is_whole = np.isclose(columns[:, :MANY_LEVELS].cumsum(axis=1), 1).all(axis=0)
        first, columns = np.hsplit(columns, [is_whole.argmax() + 1])
        yield np.unique(first, axis=0, return_inverse=True)[1]
