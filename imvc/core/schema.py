"""What a model remembers of its input, so that new samples reach the stages in the same form."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from imvc.core.data import View, Views
from imvc.core.errors import DataError, examples, suggest
from imvc.core.kinds import Kind
from imvc.numerics.types import Array, Matrix

SPARSE_BELOW = 0.1
_MAX_CELLS_TO_DENSIFY = 50_000_000


@dataclass(frozen=True, eq=False)
class ViewSchema:
    """One training view: its columns, the means that fill empty cells, and its storage."""

    name: str
    kind: str
    n_features: int
    feature_names: Array | None
    categories: dict[str, Any]
    means: Array | None
    is_sparse: bool

    @classmethod
    def of(cls, view: View) -> "ViewSchema":
        """Describe a training view."""
        values, means, is_sparse = view.values, None, sparse.issparse(view.values)
        if view.kind is Kind.FEATURES and view.n_observed:
            means = _column_means(values)
            cells = view.n_observed * view.n_features
            filled = values.count_nonzero() if is_sparse else np.count_nonzero(values)
            # Storage follows the values, so that a matrix gives one result however it arrives.
            is_sparse = filled < SPARSE_BELOW * cells or (
                is_sparse and cells > _MAX_CELLS_TO_DENSIFY
            )
        names, categories = view.feature_names, dict(view.categories)
        return cls(view.name, view.kind, view.n_features, names, categories, means, bool(is_sparse))

    @property
    def is_unseen(self) -> bool:
        """Whether a stream has brought no row of this view yet."""
        return self.kind == Kind.FEATURES and self.means is None

    def updated(self, view: View) -> "ViewSchema":
        """Return this description, completed by `view` if that holds a stream's first rows."""
        return (
            replace(self.of(view), categories=self.categories)
            if self.is_unseen and view.n_observed
            else self
        )

    def convert(self, view: View) -> View:
        """Give a view what stages rely on: read-only float64 values with no NaN."""
        values = view.values
        if self.is_sparse:
            values = sparse.csr_array(values, dtype=np.float64, copy=True)
            values.sum_duplicates()
            values.eliminate_zeros()
            if self.means is not None:
                empty = np.isnan(values.data)
                values.data[empty] = self.means[values.indices[empty]]
        else:
            values = values.toarray() if sparse.issparse(values) else values
            values = np.ascontiguousarray(values, dtype=np.float64).view()
            if self.means is not None and np.isnan(values.sum()):
                values = np.where(np.isnan(values), self.means, values)
            values.flags.writeable = False
        return replace(view, values=values)

    def match_columns(self, view: View | None) -> View:
        """Put a new view's columns in the training order; None gives a view with no rows."""
        if view is None or not view.n_observed:
            return View(self.name, np.empty((0, self.n_features)), np.empty(0, dtype=np.intp))
        if self.kind != Kind.FEATURES or view.kind is not Kind.FEATURES:
            raise DataError(
                f"View {self.name!r} is precomputed, so it cannot place new samples. "
                "Predict from feature views, or fit again on all the samples."
            )
        values = view.values
        if self.feature_names is None or view.feature_names is None:
            if view.n_features != self.n_features:
                raise DataError(
                    f"View {self.name!r} has {view.n_features:,} columns, and the model was "
                    f"fitted on {self.n_features:,}."
                )
        elif not np.array_equal(view.feature_names, self.feature_names):
            position = {name: column for column, name in enumerate(view.feature_names)}
            if absent := [name for name in self.feature_names if name not in position]:
                raise DataError(
                    f"View {self.name!r} lacks columns that the model was fitted on: "
                    f"{examples(absent)}. Add them; their cells may be empty."
                )
            values = values[:, [position[name] for name in self.feature_names]]
        return View(self.name, values, view.rows, feature_names=self.feature_names)


def match_views(schema: list[ViewSchema], views: Views) -> Views:
    """Arrange new samples like the training data: the same views, with the same columns."""
    names = [each.name for each in schema]
    positional = all(name.removeprefix("view_").isdigit() for name in views.names)
    found: dict[str, View] = {}
    for position, view in enumerate(views):
        if positional and len(views) == len(schema):
            name = _name_by_columns(schema, view) or names[position]
        else:
            name = view.name if view.name in names else _name_by_columns(schema, view) or ""
        if not name or name in found:
            raise DataError(
                f"View {view.name!r} does not match one of the model's views "
                f"({', '.join(names)}).{suggest(view.name, names)} Name it like the one it is."
            )
        found[name] = view
    return views.with_views(each.match_columns(found.get(each.name)) for each in schema)


def convert(schema: list[ViewSchema], views: Views) -> Views:
    """Convert every view for the stages."""
    return views.with_views(map(ViewSchema.convert, schema, views))


def check_seen(schema: list[ViewSchema], views: Views) -> None:
    """Refuse to place samples by a view of which the model has learned nothing."""
    for each, view in zip(schema, views, strict=True):
        if each.is_unseen and view.n_observed:
            raise DataError(
                f"No chunk so far has had view {each.name!r}, so it cannot place samples. "
                "Leave it out, or first pass samples that have it to partial_fit."
            )


def check_fittable(views: Views, n_clusters: int, *, more_to_come: bool = False) -> None:
    """Refuse data from which no method could learn one clustering, even with `more_to_come`."""
    for view in views:
        if not view.n_observed and not more_to_come:
            raise DataError(f"View {view.name!r} is empty: no sample has it. Leave it out.")
    if n_clusters > views.n_samples:
        raise DataError(
            f"{n_clusters:,} clusters were asked for, and there are only "
            f"{views.n_samples:,} samples. Ask for fewer clusters."
        )
    n_groups, group = connected_components(views.mask.T.astype(np.float32) @ views.mask > 0)
    if n_groups > 1 and not more_to_come:
        names = np.array(views.names, dtype=object)
        listed = " and ".join(f"({', '.join(names[group == g])})" for g in range(n_groups))
        raise DataError(
            f"These groups of views share no sample: {listed}. Nothing links their clusters. "
            "Check that the sample IDs agree, or cluster each group alone."
        )


def _name_by_columns(schema: list[ViewSchema], view: View) -> str | None:
    if view.feature_names is None:
        return None
    columns = set(view.feature_names)
    fitting = [s for s in schema if s.feature_names is not None and set(s.feature_names) <= columns]
    return fitting[0].name if len(fitting) == 1 else None


def _column_means(values: Matrix) -> Array:
    means = np.asarray(values.sum(axis=0, dtype=np.float64)) / values.shape[0]
    if (gappy := np.flatnonzero(np.isnan(means))).size:
        part = sparse.csc_array(values[:, gappy], dtype=np.float64)
        empty = np.isnan(part.data)
        column = np.repeat(np.arange(len(gappy)), np.diff(part.indptr))
        sums = np.bincount(column[~empty], part.data[~empty], len(gappy))
        counts = values.shape[0] - np.bincount(column[empty], minlength=len(gappy))
        means[gappy] = sums / np.maximum(counts, 1)
    return means
