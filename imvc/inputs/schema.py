"""What a model remembers of its input, so that new samples reach the stages in the same form."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from imvc.core.data import View, Views
from imvc.core.errors import DataError, ImvcWarning, examples, suggest
from imvc.core.kinds import Kind
from imvc.core.memory import require_memory
from imvc.inputs.categories import indicators, level_names
from imvc.inputs.cells import text_array
from imvc.inputs.grid import Grid
from imvc.inputs.table import Table
from imvc.numerics.linalg import SPARSE_BELOW, dense, to_csr
from imvc.numerics.types import Array, Matrix

_MAX_CELLS_TO_DENSIFY = 50_000_000
_WIDE_ABOVE = 200
# By chance, a stream's first few rows of a view may have no other view. Later chunks link it.
_STRAY_ROWS = 20
_MOST_ABSENT = 0.1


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
    def of(cls, view: View) -> ViewSchema:
        """Describe a training view."""
        values, means, is_sparse = view.values, None, sparse.issparse(view.values)
        if view.kind is Kind.FEATURES and view.n_observed:
            means = _column_means(values)
            cells = view.n_observed * view.n_features
            filled = (
                np.count_nonzero(values != 0)
                if isinstance(values, np.ndarray)
                else values.count_nonzero()
            )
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

    def updated(self, view: View) -> ViewSchema:
        """Return this description, completed by `view` if that holds a stream's first rows."""
        return (
            replace(self.of(view), categories=self.categories)
            if self.is_unseen and view.n_observed
            else self
        )

    def convert(self, view: View, keep_sparse: bool = False) -> View:
        """Give a view what stages rely on: read-only float64 values with no NaN.

        They have the training view's storage, unless `keep_sparse` spares wide, sparse ones.
        """
        is_spared = keep_sparse and sparse.issparse(view.values) and view.n_features > _WIDE_ABOVE
        if self.is_sparse or is_spared:
            rows = to_csr(view.values)
            rows.sum_duplicates()
            rows.eliminate_zeros()
            if self.means is not None:
                empty = np.isnan(rows.data)
                rows.data[empty] = self.means[rows.indices[empty]]
            return replace(view, values=rows)
        values = np.ascontiguousarray(dense(view.values), dtype=np.float64).view()
        if self.means is not None and np.isnan(values.sum()):
            values = np.where(np.isnan(values), self.means, values)
        values.flags.writeable = False
        return replace(view, values=values)

    def match_columns(self, view: View | None) -> View:
        """Put a new view's columns in the training order; None gives a view with no rows."""
        if view is None or not view.n_observed:
            # It keeps its kind, so that it passes by the same stages as it did in training.
            values, rows = np.empty((0, self.n_features)), np.empty(0, dtype=np.intp)
            return View(self.name, values, rows, Kind(self.kind))
        if self.kind != Kind.FEATURES or view.kind is not Kind.FEATURES:
            raise DataError(
                f"View {self.name!r} is precomputed, so it cannot place new samples. "
                "Predict from feature views, or fit again on all the samples."
            )
        values, names = view.values, view.feature_names
        if self.feature_names is None or names is None:
            if view.n_features != self.n_features:
                raise DataError(
                    f"View {self.name!r} has {view.n_features:,} columns, and the model was "
                    f"fitted on {self.n_features:,}."
                )
        elif not np.array_equal(names, self.feature_names):
            if self.categories:
                values, names = self._with_trained_levels(view)
            order = _find_columns(self.feature_names, names)
            self._refuse_repeated(view.feature_names)
            values = self._in_order(values, order)
        return View(
            self.name, values, view.rows, Kind.FEATURES, self.feature_names, self.categories
        )

    def prepare(self, grid: Grid) -> Grid:
        """Make a new table read like the training one, however few rows it has."""
        grid = replace(grid, name=self.name, origin=grid.label)
        if self.feature_names is None:
            return grid
        known = source_columns(self)
        if grid.unlisted_are_zero:
            grid = _with_zero_columns(grid, self.feature_names)
        names = {column: grid.column_name(column) for column in range(grid.values.shape[1])}
        words = {name.casefold() for name in self.categories}
        grid = replace(
            grid, categorical=frozenset(n for n in names.values() if n.casefold() in words)
        )
        if grid.feature_names is not None:
            return grid.without_columns(c for c in grid.texts if names[c].casefold() not in known)
        return grid

    def _in_order(self, values: Matrix, order: Array) -> Matrix:
        """Take these columns. A few may be absent, which `order` marks by -1."""
        absent = np.flatnonzero(order < 0)
        if not absent.size:
            return values[:, order]
        names: Any = self.feature_names
        lacks = (
            f"View {self.name!r} lacks {len(absent):,} of the {len(order):,} columns that the "
            f"model was fitted on: {examples(names[absent])}."
        )
        if len(absent) > _MOST_ABSENT * len(order):
            raise DataError(
                f"{lacks} At most {_MOST_ABSENT:.0%} may be absent. Add them, even if empty, or "
                "fit again on the columns that both have."
            )
        warnings.warn(f"{lacks} They count as empty cells.", ImvcWarning, stacklevel=2)
        if not sparse.issparse(values):
            values = values[:][:, order]
            values[:, absent] = np.nan
            return values
        shape = values.shape[0], len(absent)
        require_memory(24.0 * shape[0] * shape[1], "Filling the absent columns", "Add them.")
        empty = sparse.csr_array(np.full(shape, np.nan, values.dtype))
        order[absent] = values.shape[1] + np.arange(len(absent))
        return sparse.hstack([values, empty], format="csr")[:, order]

    def _refuse_repeated(self, names: Any) -> None:
        """Columns of one name can be told apart only if all columns keep their order."""
        trained: Any = self.feature_names
        is_exact = len({*trained} & {*names}) >= len(_folded(trained) & _folded(names))
        spelling = str if is_exact else str.casefold
        own, new = ([spelling(name) for name in each] for each in (trained, names))
        counts, wanted = Counter(own) | Counter(new), set(own)
        repeated = [name for name in trained if counts[spelling(name)] > 1]
        if repeated and [name for name in new if name in wanted] != own:
            raise DataError(
                f"View {self.name!r} has several columns named "
                f"{examples(dict.fromkeys(repeated))}, and its columns are not those of training "
                "in the same order, so nothing says which is which. Put them in that order, or "
                "make the names differ and fit again."
            )

    def _with_trained_levels(self, view: View) -> tuple[Array, Any]:
        """Encode each categorical column again, with the levels that training saw."""
        values, names = dense(view.values), list(view.feature_names)  # type: ignore[arg-type]
        own = {name.casefold(): (name, levels) for name, levels in view.categories.items()}
        position = {name.casefold(): column for column, name in enumerate(names)}
        exact = {name: column for column, name in enumerate(names)}
        blocks, added = [], []
        for column, levels in self.categories.items():
            if column.casefold() in own:
                name, found = own[column.casefold()]
                block = values[:, [exact[each] for each in level_names(name, found)]]
                cells: Any = [
                    found[row.argmax()] if row.max(initial=0) > 0 else "" for row in block
                ]
            elif column.casefold() in position:
                cells = text_array(values[:, position[column.casefold()]])
            else:
                continue
            code = {level.casefold(): number for number, level in enumerate(levels)}
            code |= {level: number for number, level in enumerate(levels)} | {"": -1}
            codes = np.array([code.get(c, code.get(c.casefold(), len(levels))) for c in cells])
            if unseen := sorted({cells[row] for row in np.flatnonzero(codes == len(levels))}):
                warnings.warn(
                    f"View {self.name!r}, column {column!r}: the model has not seen "
                    f"{examples(unseen)}, which counts as none of {examples(levels)}.",
                    ImvcWarning,
                    stacklevel=2,
                )
            blocks.append(indicators(codes, len(levels)))
            added += level_names(column, levels)
        return np.hstack([*blocks, values]), added + names


def match_views(schema: Sequence[ViewSchema], views: Views) -> Views:
    """Arrange new samples like the training data: the same views, with the same columns."""
    matched = find_views(schema, views.views, range(len(views)), len(views))
    found = {each.name: view for each, view in zip(matched, views, strict=True)}
    return views.with_views(each.match_columns(found.get(each.name)) for each in schema)


def find_views(
    schema: Sequence[ViewSchema], views: Sequence[View | Table], slots: Sequence[int], n_slots: int
) -> list[ViewSchema]:
    """Tell which training view each new one is: by its columns, its name or its slot in a list."""
    trained = [source_columns(each) for each in schema]
    is_renamed = {view.name for view in views} != {each.name for each in schema}
    is_listed = is_renamed and n_slots == len(schema)
    found: dict[str, ViewSchema] = {}
    for view, slot in zip(views, slots, strict=True):
        columns, is_unnamed = source_columns(view), view.name.removeprefix("view_").isdigit()
        fitting = [
            each
            for each, known in zip(schema, trained, strict=True)
            if (known <= columns if known and columns else each.n_features == view.values.shape[1])
        ]
        same = [each for each in schema if each.name == view.name]
        similar = [each for each in fitting if each.name.casefold() in view.name.casefold()]
        whole = [each for each in fitting if columns and source_columns(each) == columns]
        listed = [schema[slot]] if is_listed else []
        # A name that the user gave comes first. One that stands for a position yields to columns.
        clues = [whole, fitting if columns else [], listed, same] if is_unnamed else [same]
        longest = sorted(similar, key=lambda each: -len(each.name))[:1]
        clues += [whole, longest, fitting, list(schema)]
        match = next((clue[0] for clue in clues if len(clue) == 1), None)
        if match is None:
            shared = [len(known & columns) / max(len(known), 1) for known in trained]
            match = schema[int(np.argmax(shared))] if max(shared) > 0.5 and not fitting else None
        if match is None or match.name in found:
            names = [each.name for each in schema]
            raise DataError(
                f"View {view.name!r} does not match exactly one of the model's views "
                f"({', '.join(names)}).{suggest(view.name, names)} Name it like the one it is."
            )
        found[match.name] = match
    return list(found.values())


def source_columns(view: ViewSchema | View | Table) -> set[str]:
    """Return the names, in lower case, of a view's columns before words were encoded."""
    if view.feature_names is None:
        return set()
    encoded = {name for item in view.categories.items() for name in level_names(*item)}
    return {name.casefold() for name in {*view.feature_names, *view.categories} - encoded}


def was_one_view(schema: Sequence[ViewSchema], grid: Grid) -> bool:
    """Tell whether a model learned from several of these types of features as a single view."""
    if not schema or grid.feature_types is None or grid.feature_names is None:
        return False
    kinds, names = grid.feature_types, [name.casefold() for name in grid.feature_names]
    parts = [{n for n, k in zip(names, kinds, strict=True) if k == kind} for kind in set(kinds)]
    trained = map(source_columns, schema)
    return any(known <= set(names) and not any(known <= p for p in parts) for known in trained)


def _with_zero_columns(grid: Grid, wanted: Array) -> Grid:
    names: Any = grid.feature_names
    absent = wanted[~np.isin(wanted.astype(str), names.astype(str))]
    zeros = sparse.csr_array((grid.values.shape[0], len(absent)))
    values = sparse.hstack([grid.values, zeros], format="csr")
    return replace(grid, values=values, feature_names=np.append(names, absent))


def convert(schema: list[ViewSchema], views: Views, keep_sparse: bool = False) -> Views:
    """Convert every view for the stages."""
    pairs = zip(schema, views, strict=True)
    return views.with_views(each.convert(view, keep_sparse) for each, view in pairs)


def check_seen(schema: list[ViewSchema], views: Views) -> None:
    """Refuse to place samples by a view of which the model has learned nothing."""
    for each, view in zip(schema, views, strict=True):
        if each.is_unseen and view.n_observed:
            raise DataError(
                f"No chunk so far has had view {each.name!r}, so it cannot place samples. "
                "Leave it out, or first pass samples that have it to partial_fit."
            )


def check_newcomers(schema: list[ViewSchema], chunk: Views) -> None:
    """Refuse a chunk that has only views which are new to the stream."""
    if chunk.mask[:, [not each.is_unseen for each in schema]].any():
        return
    for each, view in zip(schema, chunk, strict=True):
        if view.n_observed > _STRAY_ROWS:
            raise DataError(
                f"View {each.name!r} is new to the stream, and nothing links it to the clusters. "
                "First pass a chunk in which some samples have both it and an earlier view."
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
        ids = [examples(views.sample_ids[view.rows[:1]]) for view in views]
        listed = " and ".join(
            f"({', '.join(names[group == g])}, with IDs such as {ids[np.argmax(group == g)]})"
            for g in range(n_groups)
        )
        raise DataError(
            f"These groups of views share no sample: {listed}. Nothing links their clusters. "
            "Check that the sample IDs agree, or cluster each group alone."
        )


def _folded(names: Any) -> set[str]:
    return set(map(str.casefold, names))


def _find_columns(wanted: Array, names: Sequence[str] | Array) -> Array:
    """Return each wanted name's position, or -1. Repeated names pair up in order."""
    orders = []
    for spelling in (str, str.casefold):
        positions = defaultdict(list)
        for column in reversed(range(len(names))):
            positions[spelling(names[column])].append(column)
        orders.append(np.array([(positions[spelling(name)] or [-1]).pop() for name in wanted]))
        if orders[-1].min() >= 0:
            break
    return min(orders, key=lambda order: np.sum(order < 0))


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
