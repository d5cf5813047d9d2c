"""Fill a sample's missing feature views from the views that it has."""

from typing import Any

import numpy as np
from scipy import sparse

from imvc import Completion, Context, Count, Positive, View, Views, require_memory
from imvc.numerics.eigen import principal_axes
from imvc.numerics.gaussian import condition, fit_joint_gaussian
from imvc.numerics.graphs import neighbor_graph
from imvc.numerics.linalg import (
    column_moments,
    dense,
    reciprocal,
    scale_columns,
    scale_rows,
    scatter_rows,
)
from imvc.numerics.neighbors import nearest_neighbors
from imvc.numerics.types import Array, Matrix


def _learn_codes(values: Matrix, n_components: int) -> dict[str, Array]:
    """Find the maps between a view and its principal scores, whose total variance is 1."""
    means, deviations = column_moments(values)
    n, d = values.shape
    for scales in [np.ones(d)] if sparse.issparse(values) else [deviations, np.ones(d)]:
        factors = reciprocal(scales)
        scaled = scale_columns(values, factors)
        sizes, axes = principal_axes(scaled, n_components, centre=means * factors)
        # Columns no more correlated than noise, such as principal scores, keep their variances.
        if d <= 10 or sizes[0] > np.sqrt(n) + np.sqrt(d):
            break
    size = np.linalg.norm(sizes) / np.sqrt(values.shape[0]) or 1.0
    return {
        "means": means,
        "encoder": axes * factors[:, None] / size,
        "decoder": axes.T * scales * size,
    }


def _padded_codes(views: Views, codecs: list[dict[str, Array]]) -> tuple[Array, Array]:
    """Return all views' scores side by side, zero where missing, and each column's view."""
    codes = [
        scatter_rows(v.values @ c["encoder"] - c["means"] @ c["encoder"], v.rows, views.n_samples)
        for v, c in zip(views, codecs, strict=True)
    ]
    return np.hstack(codes), np.repeat(np.arange(len(codes)), [c.shape[1] for c in codes])


class GaussianFill(Completion):
    """Fill missing rows with their conditional mean under one Gaussian over all views.

    The Gaussian is fitted to each view's principal scores by expectation-maximisation. The
    completed views are dense, in the units that they came in.

    Parameters
    ----------
    n_components : int
        The most principal components of a view.
    ridge : float
        Added to each score's variance, as a share of its view's mean.
    n_rounds : int
        Rounds of expectation-maximisation.
    max_total : int or None
        The most components of all views together. Each missing pattern costs the cube of that.
    """

    n_components: Count = 50
    ridge: Positive = 0.3
    n_rounds: Count = 3
    max_total: Count | None = None

    def fit(self, views: Views, context: Context) -> Views:
        width = self.n_components
        if self.max_total is not None:
            width = min(width, max(self.max_total // len(views), 1))
        self.codecs_ = [_learn_codes(view.values, width) for view in views]
        padded, owners = _padded_codes(views, self.codecs_)
        ridge = self.ridge / np.bincount(owners)[owners]
        self.precision_ = fit_joint_gaussian(padded, views.mask, owners, ridge, self.n_rounds)
        return self.apply(views)

    def apply(self, views: Views) -> Views:
        require_memory(
            8.0 * views.n_samples * sum(view.n_features for view in views),
            "Filling the views densely",
            "Put the stage 'pca' before 'gaussian-fill', or use 'neighbor-fill'.",
        )
        padded, owners = _padded_codes(views, self.codecs_)
        codes, _ = condition(padded, views.mask, owners, self.precision_, means_only=True)
        completed, bounds = [], owners.searchsorted(np.arange(len(views) + 1))
        for column, (view, codec) in enumerate(zip(views, self.codecs_, strict=True)):
            missing = ~views.mask[:, column]
            values = dense(scatter_rows(view.values, view.rows, views.n_samples))
            values[missing] = (
                codes[missing, bounds[column] : bounds[column + 1]] @ codec["decoder"]
                + codec["means"]
            )
            completed.append(values)
        return views.completed(completed)


class NeighborFill(Completion):
    """Fill a missing row with the mean of that view over the sample's nearest neighbours.

    Neighbours are sought among the samples that have the view, in the principal scores of one
    other view at a time; the estimates from a sample's observed views are averaged. A sample none
    of whose views overlaps the missing one gets the view's mean. Sparse views stay sparse.

    Parameters
    ----------
    n_neighbors : int
        Neighbours in each observed view.
    n_components : int
        The most principal components of a view.
    """

    keeps_samples = True

    n_neighbors: Count = 5
    n_components: Count = 50

    def fit(self, views: Views, context: Context) -> Views:
        self.codecs_ = [_learn_codes(view.values, self.n_components) for view in views]
        self.codes_, _ = _padded_codes(views, self.codecs_)
        self.mask_, self.donors_ = views.mask, [view.values for view in views]
        return self.apply(views)

    def apply(self, views: Views) -> Views:
        codes, owners = _padded_codes(views, self.codecs_)
        return views.completed(
            self._fill(view, target, views.mask, codes, owners) for target, view in enumerate(views)
        )

    def _fill(self, view: View, target: int, mask: Array, codes: Array, owners: Array) -> Matrix:
        donors, missing = self.donors_[target], ~mask[:, target]
        donor_rows = np.flatnonzero(self.mask_[:, target])
        votes: Any = sparse.csr_array((len(mask), len(donor_rows)))
        for other in range(mask.shape[1]):
            asking = np.flatnonzero(missing & mask[:, other])
            paired = np.flatnonzero(self.mask_[donor_rows, other])
            if len(asking) and len(paired):
                columns = owners == other
                known = self.codes_[donor_rows[paired]][:, columns]
                found, _ = nearest_neighbors(known, self.n_neighbors, codes[asking][:, columns])
                links = neighbor_graph(paired[found], np.ones(found.shape), len(donor_rows))
                votes = votes + scatter_rows(links, asking, len(mask))
        totals = votes.sum(axis=1)
        estimates = scale_rows(votes, reciprocal(totals)) @ donors
        if (unlinked := missing & (totals == 0)).any():
            means = sparse.csr_array(self.codecs_[target]["means"][None])
            estimates = estimates + sparse.csr_array(unlinked[:, None], dtype=float) @ means
        return scatter_rows(view.values, view.rows, len(mask)) + estimates
