"""MOFA: Bayesian factor analysis in which each view switches factors on or off."""

import numpy as np
from scipy import sparse

import imvc
from imvc.numerics.joint import joint_scores
from imvc.numerics.linalg import (
    column_moments,
    pattern_groups,
    reciprocal,
    row_squares,
    scale_columns,
)
from imvc.numerics.types import Array, Matrix

_PRIOR = 1e-3  # The shape and rate of the Gamma prior on a noise precision.


class ViewModel:
    """One view, standardised, and the posterior of its loadings.

    Attributes
    ----------
    loadings, variances : arrays of shape (n_features, n_factors)
        W and U.
    relevance : array of shape (n_factors,)
        α. A large one switches the factor off.
    precision : array of shape (n_features,)
        τ.
    """

    def __init__(self, values: Matrix, n_factors: int) -> None:
        self.n_rows, self.is_pooled = values.shape[0], sparse.issparse(values)
        self.means, deviations = column_moments(values)
        self.units = np.sqrt(self._pooled(deviations**2))
        self.values = scale_columns(values, reciprocal(self.units))
        self.squares = self.n_rows * (deviations * reciprocal(self.units)) ** 2
        self.relevance, self.precision = np.ones(n_factors), np.ones(values.shape[1])

    def correlate(self, factors: Array) -> Array:
        """Return Xᵀ Z. Centring Z centres X, which may be sparse."""
        return ((factors - factors.mean(axis=0)).T @ self.values).T

    def update(self, factors: Array, variances: Array) -> float:
        """Maximise the bound over W and U, α and τ in turn; return the view's part of it."""
        gram, cross = factors.T @ factors + np.diag(variances.sum(axis=0)), self.correlate(factors)
        precision = self.precision[:, None]
        # One eigendecomposition solves (τ_j C + diag α) w_j = τ_j r_j for every feature j.
        roots = self.relevance**-0.5
        values, axes = np.linalg.eigh(gram * roots * roots[:, None])
        axes *= roots[:, None]
        self.loadings = (cross @ axes / (values + 1 / precision)) @ axes.T
        self.variances = 1 / (self.relevance + precision * gram.diagonal())
        self.relevance = len(cross) / (row_squares(self.loadings.T) + self.variances.sum(axis=0))
        fit = np.einsum("jk,jk->j", self.loadings @ gram - 2 * cross, self.loadings)
        errors = np.maximum(self.squares + fit + self.variances @ gram.diagonal(), 0)
        shape = self.n_rows / 2 + _PRIOR
        self.precision = shape / (self._pooled(errors) / 2 + _PRIOR)
        divergence = -np.log(self.variances).sum() - len(cross) * np.log(self.relevance).sum()
        return float(shape * (np.log(self.precision) - 1).sum() - divergence / 2)

    def evidence(self) -> tuple[Array, Array, Array]:
        """Return the map and offset from a row to its term of h, and the view's term of G."""
        weighted = self.loadings * self.precision[:, None]
        gram = weighted.T @ self.loadings + np.diag(self.precision @ self.variances)
        weighted *= reciprocal(self.units)[:, None]
        return weighted, self.means @ weighted, gram

    def explained(self, factors: Array) -> Array:
        """Return the share of the view's variance that each factor explains alone."""
        gained = 2 * (self.loadings * self.correlate(factors)).sum(axis=0)
        gained -= row_squares(self.loadings.T) * row_squares(factors.T)
        return np.maximum(gained, 0) * reciprocal(self.squares.sum())

    def _pooled(self, squares: Array) -> Array:
        return np.full(len(squares), squares.mean()) if self.is_pooled else squares


class Mofa(imvc.Fusion):
    """Explain all views by a few factors, each of which acts in some of the views.

    Argelaguet et al., "Multi-Omics Factor Analysis: a framework for unsupervised integration of
    multi-omics data sets", Molecular Systems Biology 14, 2018. A centred row is W_v z plus noise
    of precision τ_j in feature j, with z ~ N(0, I) and column k of W_v ~ N(0, I / α_vk). Missing
    rows are absent from the likelihood. It maximises the variational bound under independent
    Gaussians for all entries of Z and W; the history holds that bound.

    The embedding is Z with each factor scaled by the size of its loadings, so that weak factors
    count little. `imvc_omics.results.factor_analysis` returns Z, W and the variance explained.

    Departures: the likelihood is always Gaussian, single loadings have no spike-and-slab prior, and
    α and τ are point values. Features are standardised. Those of a sparse view share one scale and
    one τ, or the rarest would count most. The means of a sample's factors, and of a feature's
    loadings, are solved together instead of one by one.

    Parameters
    ----------
    n_factors : int or None
        None for 10, or twice the clusters if that is more. Surplus factors shrink to 0.
    max_iter : int
        The most rounds.
    tol : float
        Stop once a round gains less than this for each observed cell.

    Attributes
    ----------
    loadings_ : list of arrays of shape (n_features, n_factors)
        In the units of the stage's input.
    variance_explained_ : array of shape (n_views, n_factors)
        The share of each view that each factor explains alone. The factors are ordered by its sum.
    """

    n_factors: imvc.Count | None = None
    max_iter: imvc.Count = 200
    tol: imvc.NonNegative = 1e-4

    def fit(self, views: imvc.Views, context: imvc.Context) -> imvc.Consensus:
        rank = min(self.n_factors or max(10, 2 * context.n_clusters), views.n_samples)
        models, rows = [ViewModel(view.values, rank) for view in views], [v.rows for v in views]
        scores = joint_scores(
            [m.values / np.sqrt(len(m.means)) for m in models], rows, rank, context.rng
        )
        factors = scores * reciprocal(np.sqrt(np.mean(scores**2, axis=0)))
        for model, observed in zip(models, rows, strict=True):
            model.update(factors[observed], np.zeros((1, rank)))
        groups, bounds = pattern_groups(views.mask), []
        enough = self.tol * sum(view.n_observed * view.n_features for view in views)

        def step() -> float:
            nonlocal factors
            factors, variances = posterior(views, groups, [model.evidence() for model in models])
            bound = (1 + np.log(variances) - factors**2 - variances).sum() / 2
            for model, observed in zip(models, rows, strict=True):
                bound += model.update(factors[observed], variances[observed])
            bounds.append(bound)
            return bound

        context.iterate(
            step,
            max_iter=self.max_iter,
            tol=0,
            until=lambda: len(bounds) > 1 and bounds[-1] - bounds[-2] <= enough,
            name="bound",
        )
        explained = np.array([m.explained(factors[r]) for m, r in zip(models, rows, strict=True)])
        order = np.argsort(-explained.sum(axis=0), kind="stable")
        for model in models:
            model.loadings, model.variances = model.loadings[:, order], model.variances[:, order]
        self.variance_explained_ = explained[:, order]
        self.loadings_ = [model.loadings * model.units[:, None] for model in models]
        self.evidence_ = [model.evidence() for model in models]
        self.sizes_ = np.sqrt(sum(np.mean(model.loadings**2, axis=0) for model in models))
        return self.apply(views)

    def apply(self, views: imvc.Views) -> imvc.Consensus:
        factors, _ = posterior(views, pattern_groups(views.mask), self.evidence_)
        return imvc.Consensus(embedding=factors * self.sizes_)


def posterior(
    views: imvc.Views, groups: list[tuple[Array, Array]], evidence: list[tuple[Array, Array, Array]]
) -> tuple[Array, Array]:
    """Return the means and variances of the samples' factors, given each view's `evidence`."""
    grams = np.array([gram for _, _, gram in evidence])
    means = np.zeros((views.n_samples, grams.shape[1]))
    for view, (weights, offsets, _) in zip(views, evidence, strict=True):
        means[view.rows] += view.values @ weights - offsets
    for pattern, samples in groups:
        precision = np.eye(grams.shape[1]) + grams[pattern].sum(axis=0)
        means[samples] = means[samples] @ np.linalg.inv(precision)
    return means, 1 / (1 + views.mask @ grams.diagonal(axis1=1, axis2=2))
