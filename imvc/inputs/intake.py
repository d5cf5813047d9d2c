"""The door: check whatever the user passes as `views`, and convert it to `Views`, once."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from inspect import signature
from os import PathLike
from typing import Any

import numpy as np
from scipy import sparse

from imvc.core.data import View, Views
from imvc.core.errors import DataError, examples
from imvc.core.kinds import Kind
from imvc.inputs.annotated import by_feature_type, from_object, is_annotated
from imvc.inputs.batches import obs_column, obs_tables, with_batch
from imvc.inputs.categories import encode_all
from imvc.inputs.frames import has_default_index, is_frame, to_grid
from imvc.inputs.grid import Grid
from imvc.inputs.ids import align, harmonize
from imvc.inputs.precomputed import in_row_order, observed_block
from imvc.inputs.rows import DeferredRows, kept_rows
from imvc.inputs.schema import ViewSchema, find_views, was_one_view
from imvc.inputs.sentinels import blanked, refuse_sentinels
from imvc.inputs.table import Table
from imvc.numerics.types import Array

_BLOCK_CELLS = 2**17
_DEFERRED_ABOVE = 4_096
_MOST_VECTORS = 16
_PROBED_ROWS = 200


def as_views(
    views: Any,
    mask: Any = None,
    *,
    batch: Any = None,
    exact_ids: bool = False,
    normalize_ids: bool = False,
    trim_ids: int | None = None,
    select: Any = (),
    drop: Any = (),
    categorical: Any = (),
    drop_unusable: bool = False,
    na_values: Any = (),
    keep_values: Any = (),
    zero_rows_missing: bool = False,
    like: Sequence[ViewSchema] = (),
    defer: bool = False,
) -> Views:
    """Convert arrays, sparse matrices, DataFrames or AnnData, in a list or a dict, to `Views`.

    Parameters
    ----------
    views : list, dict, MuData or Views
    mask : array or DataFrame of shape (n_samples, n_views)
        True where a view is observed. A DataFrame is matched by ID and by view name.
    batch : list, array, Series, dict or str
        Each sample's batch. A Series or a dict is matched by ID. For AnnData and MuData, also the
        name of a column of ``obs``.
    exact_ids : bool
        Accept IDs that nearly match across views as different samples, and default row numbers
        as IDs.
    select : str or list of str
        The modalities, layers, ``obsm`` entries or feature types to take from AnnData and MuData.
    normalize_ids, trim_ids, drop, categorical, drop_unusable, zero_rows_missing
        As in `imvc.read`.
    na_values, keep_values : value or list
        Values, such as -999, that stand for a missing value; and those that only seem to.
    like : list of ViewSchema
        A model's ``schema_``, so that categorical columns are read as they were in training.
    defer : bool
        For imvc's own use: leave a large dense view's observed rows where they are.
    """
    if isinstance(batch, str):
        named = [] if isinstance(views, Views) else _named(views)
        batch = obs_column(obs_tables([values for _, values in named]), batch)
    if isinstance(views, Views):
        if mask is not None:
            views = views.hide(checked_mask(mask, views.sample_ids, views.names))
        return with_batch(with_everyone_observed(views), batch)
    with _pointing_here():
        slotted = _slotted(views, _listed(select), like)
        slots = [slot for slot, grid in enumerate(slotted) if grid is not None]
        grids = [grid for grid in slotted if grid is not None]
        drop, categorical, na_values = map(_listed, (drop, categorical, na_values))
        _check_names(grids, () if like else drop + categorical)
        if like:
            matched = find_views(like, grids, slots, len(slotted))
            grids = list(map(ViewSchema.prepare, matched, grids, strict=True))
        grids = [with_options(g, drop, categorical, na_values, zero_rows_missing) for g in grids]
        tables = encode_all(grids, [drop_unusable] * len(grids))
        tables = harmonize(tables, normalize_ids, trim_ids)
        joined = join(tables, mask, exact_ids=exact_ids, defer=defer)
        refuse_sentinels(joined, [_listed(keep_values)] * len(tables), [t.label for t in tables])
    if is_frame(batch) and all(table.ids is None for table in tables):
        # Arrays have no IDs for an index to match, even one that happens to hold their positions.
        batch = batch.to_numpy()
    return with_batch(joined, batch)


@contextmanager
def _pointing_here() -> Iterator[None]:
    """Say where a message's keywords go, since the user may have called a model's method."""
    try:
        yield
    except DataError as error:
        if set(re.findall(r"`(\w+)=", str(error))) & set(signature(as_views).parameters):
            error.args = (f"{error} The keyword goes to imvc.as_views, and its result to a model.",)
        raise


def _check_names(grids: Sequence[Grid], names: Sequence[str]) -> None:
    for name in names:
        if not any(grid.positions([name]) for grid in grids):
            raise DataError(f"No view has a column named {name!r}. Check its spelling.")


def with_options(
    grid: Grid,
    drop: Sequence[str],
    categorical: Sequence[str],
    na_values: Sequence[str],
    zero_rows_missing: bool,
) -> Grid:
    """Apply the options that files and Python objects share, to a grid with samples in rows."""
    grid = grid.without_columns(grid.positions(drop))
    return replace(
        grid,
        values=blanked(grid.values, na_values),
        notation=replace(grid.notation, na_values=na_values),
        categorical=grid.categorical.union(categorical),
        zero_rows_missing=zero_rows_missing or grid.zero_rows_missing,
    )


def _listed(values: Any) -> list[str]:
    return [str(each) for each in (values if isinstance(values, list | tuple | set) else [values])]


def _slotted(views: Any, select: Sequence[str], like: Sequence[ViewSchema]) -> list[Grid | None]:
    """Return a grid for each view, and None where a list leaves one out."""
    named = _named(views)
    if select and not any(is_annotated(values) for _, values in named):
        raise DataError("Only AnnData and MuData have parts to select. Pass the views you want.")
    grids: list[Grid | None] = []
    for name, values in named:
        if not is_annotated(values):
            grids.append(None if values is None else to_grid(name, values))
            continue
        for grid in from_object("" if values is views else name, values, select):
            parts = [grid] if was_one_view(like, grid) else by_feature_type(grid)
            grids += [replace(part, name=part.name or name) for part in parts]
    return grids


def _is_one_table(views: Any) -> bool:
    """Tell rows of numbers from a list of views."""
    if not isinstance(views, list | tuple) or not views:
        return isinstance(views, Table) or len(getattr(views, "shape", ())) == 2
    if len(views) > _MOST_VECTORS and all(getattr(each, "ndim", 0) == 1 for each in views):
        raise DataError(
            f"The views are {len(views):,} one-dimensional arrays, which could be samples or "
            "features. Pass np.array(rows) or np.column_stack(columns), or a dict of views."
        )
    return all(
        isinstance(row, list | tuple) and row and (row[0] is None or np.isscalar(row[0]))
        for row in views
    )


def _named(views: Any) -> list[tuple[str, Any]]:
    if is_frame(views) and views.ndim == 2 and views.columns.nlevels == 2:
        owners = views.columns.get_level_values(0)
        views = {
            name: views.loc[:, owners == name].droplevel(0, axis=1) for name in owners.unique()
        }
    if is_annotated(views) or _is_one_table(views):
        views = [views]
    if isinstance(views, Mapping):
        return [(str(name), values) for name, values in views.items()]
    if isinstance(views, Sequence | np.ndarray) and not any(
        isinstance(each, str | PathLike) for each in views
    ):
        return [(f"view_{position}", values) for position, values in enumerate(views)]
    raise DataError(
        "The views must be a list or dict of arrays, sparse matrices or DataFrames; got "
        f"{views!r:.80}. For files, pass what imvc.read(paths) returns."
    )


def join(
    tables: Sequence[Table], mask: Any = None, *, exact_ids: bool = False, defer: bool = False
) -> Views:
    """Join tables on their IDs, in order of first appearance, or by position if none has IDs."""
    if not tables:
        raise DataError("There are no views. Pass at least one table.")
    return with_everyone_observed(assemble(tables, *align(tables, exact_ids), mask, defer=defer))


def assemble(
    tables: Sequence[Table],
    sample_ids: Array,
    positions: Sequence[Array],
    mask: Any = None,
    *,
    defer: bool = False,
) -> Views:
    """Keep each aligned table's observed rows. A sample may be left with no view."""
    if mask is not None:
        mask = checked_mask(mask, sample_ids, [table.name for table in tables])
    views = []
    notes: list[str] = []
    for column, (table, rows) in enumerate(zip(tables, positions, strict=True)):
        if table.values.shape[1] == 0:
            raise DataError(f"{table.label} is empty: it has no feature columns. Leave it out.")
        local = np.arange(len(rows)) if mask is None else np.flatnonzero(mask[rows, column])
        if (np.diff(rows) < 0).any():
            local = local[np.argsort(rows[local])]
        ids = sample_ids if table.ids is None else table.ids
        notes += table.notes
        if table.kind is Kind.FEATURES:
            values = _floats(table.values)
            local = _observed_rows(table, values, local, ids, notes)
            if not np.array_equal(local, np.arange(len(rows))):
                is_large = isinstance(values, np.ndarray) and len(local) > _DEFERRED_ABOVE
                values = (DeferredRows if defer and is_large else kept_rows)(values, local)
        else:
            table = in_row_order(replace(table, values=_floats(table.values)))
            values, local = observed_block(table, local, ids)
        kind, names = table.kind, table.feature_names
        views.append(View(table.name, values, rows[local], kind, names, table.categories))
    return Views(tuple(views), sample_ids, notes=tuple(notes))


def checked_mask(mask: Any, sample_ids: Array, names: Sequence[str]) -> Array:
    """Return a mask as booleans of shape (n_samples, n_views), or refuse it."""
    if is_frame(mask) and mask.ndim == 2:
        if set(mask.columns) == set(names):
            mask = mask[list(names)]
        if mask.index.is_unique and (rows := mask.index.get_indexer(sample_ids)).min() >= 0:
            mask = mask.iloc[rows]
        elif sample_ids.dtype == object and not has_default_index(mask):
            raise DataError("The mask's index must list each sample ID once. Correct it.")
    mask, shape = np.asarray(mask), (len(sample_ids), len(names))
    if mask.shape != shape:
        raise DataError(f"The mask must be samples x views, {shape}; its shape is {mask.shape}.")
    if mask.dtype != bool and not np.isin(mask, (0, 1)).all():
        raise DataError("The mask must hold only true (observed) and false, or 1 and 0.")
    return np.asarray(mask, dtype=bool)


def with_everyone_observed(views: Views) -> Views:
    """Refuse samples that have no view."""
    if not views.counts.all():
        raise DataError(
            f"These samples have no view at all: {examples(views.sample_ids[views.counts == 0])}. "
            f"Remove them, or give each a row in one of: {', '.join(views.names)}."
        )
    return views


def _floats(values: Any) -> Any:
    """Use single precision wherever it holds the values exactly."""
    kind = np.float32 if np.can_cast(values.dtype, np.float32) else np.float64
    values = sparse.csr_array(values) if sparse.issparse(values) else values
    return values.astype(kind, copy=False)


def _observed_rows(table: Table, values: Any, local: Array, ids: Array, notes: list[str]) -> Array:
    # One product finds the few rows worth a closer look, with no temporary of the view's size.
    with np.errstate(all="ignore"):
        sums = (values @ np.linspace(1, 2, values.shape[1], dtype=values.dtype))[local]
    suspects = local[~np.isfinite(sums) | (sums == 0)]
    is_blank, is_zero = np.zeros((2, values.shape[0]), dtype=bool)
    step = len(local) + 1 if sparse.issparse(values) else _BLOCK_CELLS // values.shape[1] + 1
    for start in range(0, len(suspects), step):
        rows = suspects[start : start + step]
        block = values[rows]
        if not sparse.issparse(block) and np.isnan(block).all():
            is_blank[rows] = True
            continue
        if (infinite := abs(block) == np.inf).sum():
            row, column = (each[0] for each in infinite.nonzero())
            feature = column if table.feature_names is None else table.feature_names[column]
            raise DataError(
                f"{table.label} has an infinite value for sample {str(ids[rows[row]])!r} in "
                f"column {str(feature)!r}. Replace it with a number, or leave the cell empty."
            )
        is_blank[rows] = (block != block).sum(axis=1) == values.shape[1]
        is_zero[rows] = (block != 0).sum(axis=1) == 0
    if is_zero.any() and (table.zero_rows_missing or _rarely_zero(values, local[~is_zero[local]])):
        verdict = (
            "They count as missing."
            if table.zero_rows_missing
            else "They count as measured. If the view is missing, use `zero_rows_missing=True`."
        )
        notes.append(f"{table.label}: all values are 0 for {examples(ids[is_zero])}. {verdict}")
    return local[~(is_blank | (is_zero & table.zero_rows_missing))[local]]


def _rarely_zero(values: Any, others: Array) -> bool:
    """Tell whether a row of zeros is odd. Among mutations or copy-number calls, it is not."""
    rows = values[others[:: len(others) // _PROBED_ROWS + 1]]
    entries = rows.data if sparse.issparse(rows) else rows
    are_calls = not ((abs(entries) > 2) | (entries % 1 > 0)).any()
    filled = np.asarray((rows != 0).sum(axis=1))
    return values.shape[1] > 1 and not (are_calls or (filled < min(3, values.shape[1])).any())
