"""StabMap: project every sample onto the principal components of a few references."""

from typing import Any

import numpy as np

import imvc
from imvc.numerics.eigen import principal_axes
from imvc.numerics.linalg import TINY, dense, pattern_groups, reciprocal, scatter_rows
from imvc.numerics.types import Array

_MAX_CANDIDATES = 1_000


class StabMap(imvc.Fusion):
    """Describe all samples by the principal components of each of a few patterns of views.

    Ghazanfar, Guibentif and Marioni, "Stabilized mosaic single-cell data integration using unshared
    features", Nature Biotechnology 42, 2024. There is no objective. A reference is a set of views,
    and the samples that have them all give it principal scores. A sample with some of those views
    gets its scores by ridge regression on them. One with none gets them from its own views,
    regressed on the samples that are already placed. All references' scores stand side by side.

    Departures: the authors' data sets are here the patterns of observed views, and the references
    are chosen: the fullest patterns with enough samples, and each view that they leave out. Views
    are scaled once, not in each data set, and the regressions have a ridge. A sample that shares
    no view with a reference gets the mean of its views' predictions. Discriminant axes, which need
    labels, are left out.

    Parameters
    ----------
    n_components : int or None
        Scores for each reference. None is twice the number of clusters.
    max_references : int
        The most patterns to take; those with most samples win.
    ridge : float
        The regressions' penalty, as a multiple of the predictors' mean variance.
    """

    n_components: imvc.Count | None = None
    max_references: imvc.Count = 8
    ridge: imvc.Positive = 0.1

    def fit(self, views: imvc.Views, context: imvc.Context) -> imvc.Consensus:
        width = sum(view.n_features for view in views)
        context.require_memory(8.0 * width * (3 * views.n_samples + self.max_references * width))
        rank = self.n_components or 2 * context.n_clusters
        patterns = references(views.mask, max(20, 5 * context.n_clusters), self.max_references)
        table = _Table(views)
        self.references_ = [self._learn(table, pattern, rank) for pattern in patterns]
        scores = [self._place(table, each)[0] for each in self.references_]
        self.offsets_ = np.concatenate([part.mean(axis=0) for part in scores])
        spreads = np.sqrt([part.var(axis=0).sum() for part in scores])
        self.factors_ = np.repeat(reciprocal(spreads), [part.shape[1] for part in scores])
        return self._side_by_side(scores)

    def apply(self, views: imvc.Views) -> imvc.Consensus:
        table = _Table(views)
        return self._side_by_side([self._place(table, each)[0] for each in self.references_])

    def _side_by_side(self, scores: list[Array]) -> imvc.Consensus:
        return imvc.Consensus(embedding=(np.hstack(scores) - self.offsets_) * self.factors_)

    def _learn(self, table: _Table, pattern: Array, rank: int) -> dict[str, Any]:
        rows = table.cells(table.mask[:, pattern].all(axis=1), pattern)
        means = rows.mean(axis=0)
        rows = rows - means
        reference = {"views": pattern, "means": means, "gram": rows.T @ rows, "bridges": {}}
        reference["axes"] = principal_axes(rows, rank)[1]
        scores, placed = self._place(table, reference)
        while not placed.all():
            linked = table.mask[placed].any(axis=0) & ~pattern
            if not (fresh := set(np.flatnonzero(linked).tolist()) - set(reference["bridges"])):
                break
            for v in sorted(fresh):
                known = placed & table.mask[:, v]
                rows = table.cells(known, np.arange(len(pattern)) == v)
                centred = rows - (means := rows.mean(axis=0))
                weights = self._regress(centred.T @ centred, centred.T @ scores[known])
                reference["bridges"][v] = weights, scores[known].mean(axis=0) - means @ weights
            scores, placed = self._place(table, reference)
        return reference

    def _place(self, table: _Table, reference: dict[str, Any]) -> tuple[Array, Array]:
        """Return the samples' scores in a reference, and which of them could be placed."""
        pattern, gram, axes = reference["views"], reference["gram"], reference["axes"]
        scores, cross = np.zeros((len(table.mask), axes.shape[1])), gram @ axes
        for shared, samples in pattern_groups(table.mask & pattern):
            if shared.any():
                used, weights = np.repeat(shared[pattern], table.widths[pattern]), axes
                if not used.all():
                    weights = self._regress(gram[used][:, used], cross[used])
                scores[samples] = (
                    table.cells(samples, shared) - reference["means"][used]
                ) @ weights
        direct, n_bridges = table.mask[:, pattern].any(axis=1), np.zeros(len(scores))
        for v, (weights, offsets) in reference["bridges"].items():
            far = table.mask[:, v] & ~direct
            scores[far] += table.cells(far, np.arange(len(pattern)) == v) @ weights + offsets
            n_bridges += far
        return scores / np.maximum(n_bridges, 1)[:, None], direct | (n_bridges > 0)

    def _regress(self, gram: Array, cross: Array) -> Array:
        shift = self.ridge * gram.diagonal().mean() + TINY
        return np.linalg.solve(gram + shift * np.eye(len(gram)), cross)


class _Table:
    """All views side by side, with zeros where they are missing."""

    def __init__(self, views: imvc.Views) -> None:
        self.mask, self.widths = views.mask, np.array([view.n_features for view in views])
        padded = [scatter_rows(dense(view.values), view.rows, views.n_samples) for view in views]
        self._values = np.hstack(padded, dtype=float)

    def cells(self, samples: Array, pattern: Array) -> Array:
        return self._values[samples][:, np.repeat(pattern, self.widths)]


def references(mask: Array, min_samples: int, max_count: int) -> Array:
    """Return the fullest patterns that enough samples cover, then each view that they leave out."""
    groups = sorted(pattern_groups(mask), key=lambda group: -len(group[1]))[:_MAX_CANDIDATES]
    patterns = np.array([pattern for pattern, _ in groups])
    sizes = np.array([mask[:, pattern].all(axis=1).sum() for pattern in patterns])
    patterns, sizes = patterns[sizes >= min_samples], sizes[sizes >= min_samples]
    # A boolean product tells whether one pattern has a view that another lacks.
    is_fullest = (~(patterns @ ~patterns.T)).sum(axis=1) == 1
    chosen = patterns[is_fullest][np.argsort(-sizes[is_fullest], kind="stable")[:max_count]]
    return np.vstack([chosen, np.eye(mask.shape[1], dtype=bool)[~chosen.any(axis=0)]])
