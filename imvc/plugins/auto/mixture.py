"""Each view's model of the clusters. A fitted model, a rule, is plain data, so that it is saved.

Scores are log-likelihoods up to a constant, with a row per cluster and a column per sample.
"""

from typing import Any

import numpy as np
from scipy import sparse

from imvc.numerics.centres import discriminant
from imvc.numerics.eigen import NARROW_UP_TO
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import dense, one_hot
from imvc.numerics.text import is_counts
from imvc.numerics.types import Array, Matrix, Sparse
from imvc.plugins.auto.recognition import is_categorical

Rule = dict[str, Any]

_COUNT_WEIGHT = 8.0
_MAX_PARTS = 24
_MIN_PART_SIZE = 8
_SPREAD_PRIOR = 20


class ViewModel:
    """One view's rows, ready to be fitted to any number of labellings."""

    def __init__(self, values: Matrix, fuller: Matrix, ridge: float) -> None:
        has_counts = fuller is not values and is_counts(fuller) and fuller.size > 0
        self.counts = fuller if has_counts else None
        # A cut between a category's levels leaves no variance at all, which Gaussians overrate.
        self.categorical = isinstance(fuller, np.ndarray) and is_categorical(fuller)
        self.origin = np.asarray(values.mean(axis=0), dtype=float)
        centred = dense(values) - self.origin
        self.unit = float(abs(centred).max()) or 1.0
        self.values = (centred / self.unit).astype(np.float32)
        self.gram = self.values.T.astype(float) @ self.values
        self.ridge = ridge + 0.4 * centred.shape[1] / len(centred)

    def fit(self, labels: Array, k: int, *, with_counts: bool = True) -> tuple[Rule, Array]:
        """Fit Gaussians of one shape; return the rule, and the rows' scores when left out in turn.

        In a narrow view, each cluster has a spread of its own. Counts add a multinomial.
        """
        rule, distances, precision = self._gaussians(labels, k, self.ridge)
        if (width := self.values.shape[1]) <= NARROW_UP_TO and not self.categorical:
            own = np.maximum(distances[labels, np.arange(len(labels))], 0)
            shares = np.bincount(labels, own / (own.mean() + 1e-20), k) + _SPREAD_PRIOR
            spreads = (shares / (np.bincount(labels, minlength=k) + _SPREAD_PRIOR))[:, None]
            distances = distances / spreads + width * np.log(spreads)
            rule |= {"spreads": spreads, "origin": self.origin, "precision": precision}
        scores = distances / -2
        if with_counts and self.counts is not None:
            count_slopes, count_scores = multinomial(self.counts, labels, k)
            rule["count_slopes"] = _COUNT_WEIGHT * count_slopes
            scores += _COUNT_WEIGHT * count_scores
        return rule, scores

    def fit_curved(self, labels: Array, k: int, rng: np.random.Generator) -> tuple[Rule, Array]:
        """As `fit`, with a chain of small Gaussians for each cluster, which can take any shape."""
        parts = np.empty_like(labels)
        owners: list[int] = []
        for cluster in range(k):
            members = np.flatnonzero(labels == cluster)
            n_parts = int(np.clip(len(members) // _MIN_PART_SIZE, 1, _MAX_PARTS))
            found = (
                kmeans(self.values[members], n_parts, rng, n_init=1).labels if n_parts > 1 else 0
            )
            parts[members] = len(owners) + found
            owners += [cluster] * n_parts
        rule, distances, _ = self._gaussians(parts, len(owners), 1.0)
        rule["starts"] = np.searchsorted(owners, np.arange(k))
        return rule, np.maximum.reduceat(distances / -2, rule["starts"])

    def _gaussians(self, labels: Array, k: int, ridge: float) -> tuple[Rule, Array, Array]:
        found = discriminant(self.values, labels, k, ridge=ridge, gram=self.gram)
        slopes = found.weights / self.unit
        rule = {"slopes": slopes, "offsets": found.offsets - slopes @ self.origin}
        assert found.precision is not None
        return rule, found.distances, found.precision.astype(float) / self.unit**2


def scores_by(rule: Rule, values: Matrix) -> Array:
    """Return new rows' scores under a rule's Gaussians."""
    scores = rule["slopes"] @ values.T + rule["offsets"][:, None]
    if "starts" in rule:
        return np.maximum.reduceat(scores, rule["starts"])
    if "spreads" in rule:
        centred = values - rule["origin"]
        scores -= np.einsum("ij,ij->i", centred @ rule["precision"], centred) / 2
        return scores / rule["spreads"] - values.shape[1] / 2 * np.log(rule["spreads"])
    return scores


def multinomial(counts: Sparse, labels: Array, k: int) -> tuple[Array, Array]:
    """Fit a multinomial to each cluster of sparse rows; return slopes and held-out scores.

    This uses the rare columns that principal scores drop. A column's counts are smoothed towards
    the clusters' overall shares.
    """
    totals = counts.T @ one_hot(labels, k).astype(counts.dtype)
    smoothing = k * counts.data.mean()
    shares = totals.sum(axis=0) / totals.sum() + 1e-9
    slopes = np.log(totals / shares + smoothing)
    own = np.repeat(labels, np.diff(counts.indptr))
    cells = counts.indices.astype(np.intp) * k + own
    rest = np.maximum(totals.take(cells) - counts.data, 0)
    change = counts.data * (np.log(rest / shares[own] + smoothing) - slopes.take(cells))
    changes = sparse.csr_array((change, counts.indices, counts.indptr), shape=counts.shape)
    scores = np.ascontiguousarray((counts @ slopes).T)
    scores[labels, np.arange(len(labels))] += changes.sum(axis=1)
    return slopes.T, scores
