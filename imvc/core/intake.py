"""The door: check whatever the user passes as `views`, and convert it to `Views`, once."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from imvc.core.data import View, Views
from imvc.core.errors import DataError, examples
from imvc.core.kinds import Kind
from imvc.numerics.types import Array, Matrix


@dataclass(frozen=True, eq=False)
class Table:
    """One view before joining. A row that is all NaN is a missing view.

    Without `ids`, rows are matched by position. `origin` names the table in messages.
    """

    name: str
    values: Matrix
    ids: Array | None = None
    feature_names: Array | None = None
    kind: Kind = Kind.FEATURES
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    origin: str = ""

    @property
    def label(self) -> str:
        """How messages refer to this table."""
        return self.origin or f"View {self.name!r}"


def as_views(views: Any, mask: Any = None) -> Views:
    """Convert arrays, sparse matrices or DataFrames, in a list or a dict, to `Views`.

    `mask`, of shape (n_samples, n_views), is true where a view is observed.
    """
    if isinstance(views, Views):
        if mask is not None:
            views = views.hide(_checked_mask(mask, views.n_samples, len(views)))
        return _with_everyone_observed(views)
    if hasattr(views, "shape") and len(views.shape) == 2:
        views = [views]
    if isinstance(views, Mapping):
        named = [(str(name), values) for name, values in views.items()]
    elif isinstance(views, Sequence | np.ndarray) and not isinstance(views, str):
        named = [(f"view_{position}", values) for position, values in enumerate(views)]
    else:
        raise DataError(
            "The views must be a list or dict of arrays, sparse matrices or DataFrames; got "
            f"{type(views).__name__}. For files, pass what imvc.read(paths) returns."
        )
    return join([_table(name, values) for name, values in named if values is not None], mask)


def join(tables: Sequence[Table], mask: Any = None) -> Views:
    """Join tables on their IDs, in order of first appearance, or by position if none has IDs."""
    if not tables:
        raise DataError("There are no views. Pass at least one table.")
    sample_ids, positions = _align(tables)
    if mask is not None:
        mask = _checked_mask(mask, len(sample_ids), len(tables))
    views = [
        _view(table, rows, None if mask is None else mask[rows, column], sample_ids)
        for column, (table, rows) in enumerate(zip(tables, positions, strict=True))
    ]
    return _with_everyone_observed(Views(tuple(views), sample_ids))


def _table(name: str, values: Any) -> Table:
    if isinstance(values, Table):
        return values
    ids = columns = None
    # A DataFrame can only exist if pandas is loaded, and arrays should not pay for loading it.
    if (pandas := sys.modules.get("pandas")) and isinstance(values, pandas.DataFrame):
        ids, columns = values.index.to_numpy(), np.array(list(map(str, values.columns)), object)
        values = values.to_numpy(na_value=np.nan)
    try:
        values = sparse.csr_array(values) if sparse.issparse(values) else np.asarray(values)
        if values.dtype.kind not in "biuf":
            values = values.astype(np.float64, casting="unsafe")
    except (TypeError, ValueError) as error:
        raise DataError(f"View {name!r} must hold numbers only: {error}.") from error
    if values.ndim == 1:
        values = values[:, None]
    if values.ndim != 2:
        raise DataError(f"View {name!r} must be samples x features; its shape is {values.shape}.")
    return Table(name, values, ids, columns)


def _align(tables: Sequence[Table]) -> tuple[Array, list[Array]]:
    if all(table.ids is None for table in tables):
        if len({table.values.shape[0] for table in tables}) > 1:
            sizes = ", ".join(f"{t.origin or t.name}: {t.values.shape[0]:,}" for t in tables)
            raise DataError(
                f"Views without sample IDs must have the same number of rows ({sizes}). "
                "Give them IDs, or mark a missing view with a row of NaN."
            )
        everyone = np.arange(tables[0].values.shape[0])
        return everyone, [everyone] * len(tables)
    import pandas as pd

    indexes = []
    for table in tables:
        if table.ids is None:
            raise DataError(
                f"{table.label} has no sample IDs, while other views do. Give all views IDs, "
                "or none to match rows by position."
            )
        index = pd.Index(table.ids)
        if index.has_duplicates:
            raise DataError(
                f"{table.label} has duplicate sample IDs: "
                f"{examples(index[index.duplicated()].unique())}. Keep one row for each sample."
            )
        indexes.append(index)
    codes, sample_ids = pd.factorize(indexes[0].append(indexes[1:]), use_na_sentinel=False)
    return np.asarray(sample_ids), np.split(codes, np.cumsum([len(i) for i in indexes])[:-1])


def _checked_mask(mask: Any, n_samples: int, n_views: int) -> Array:
    mask = np.asarray(mask)
    if mask.shape != (n_samples, n_views):
        raise DataError(
            f"The mask must be samples x views, {(n_samples, n_views)}; its shape is {mask.shape}."
        )
    if mask.dtype != bool and not np.isin(mask, (0, 1)).all():
        raise DataError("The mask must hold only true (observed) and false, or 1 and 0.")
    return np.asarray(mask, dtype=bool)


def _view(table: Table, rows: Array, shown: Array | None, sample_ids: Array) -> View:
    values = table.values
    if values.shape[1] == 0:
        raise DataError(f"{table.label} is empty: it has no feature columns. Leave it out.")
    if values.dtype not in (np.float32, np.float64):
        values = values.astype(np.float64)
    local = np.arange(len(rows)) if shown is None else np.flatnonzero(shown)
    # One product finds the few rows worth a closer look, with no temporary of the view's size.
    with np.errstate(all="ignore"):
        sums = values @ np.ones(values.shape[1], values.dtype)
    suspects = local[~np.isfinite(sums[local])]
    local = np.setdiff1d(local, _blank_rows(table, suspects, sample_ids[rows[suspects]]), True)
    local = local[np.argsort(rows[local], kind="stable")]
    view = View(table.name, values, rows, table.kind, table.feature_names, table.categories)
    if not np.array_equal(local, np.arange(len(rows))):
        return view.select(local, rows[local])
    return view


def _blank_rows(table: Table, suspects: Array, ids: Array) -> Array:
    blank = np.zeros(len(suspects), dtype=bool)
    step = max(1, 2**20 // table.values.shape[1])
    for start in range(0, len(suspects), step):
        block = table.values[suspects[start : start + step]]
        block = block.toarray() if sparse.issparse(block) else block
        if np.isinf(block).any():
            row, column = np.argwhere(np.isinf(block))[0]
            feature = column if table.feature_names is None else table.feature_names[column]
            raise DataError(
                f"{table.label} has an infinite value for sample {str(ids[start + row])!r} in "
                f"column {str(feature)!r}. Replace it with a number, or leave the cell empty."
            )
        blank[start : start + step] = np.isnan(block).all(axis=1)
    return suspects[blank]


def _with_everyone_observed(views: Views) -> Views:
    if not views.counts.all():
        raise DataError(
            f"These samples have no view at all: {examples(views.sample_ids[views.counts == 0])}. "
            "Remove them, or give each at least one observed row."
        )
    return views
