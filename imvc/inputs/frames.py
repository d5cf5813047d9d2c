"""Turn one Python object (an array or a DataFrame) into a `Grid`."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from imvc.core.errors import DataError
from imvc.inputs.cells import text_array
from imvc.inputs.grid import Grid
from imvc.inputs.id_columns import PROBED_ROWS, id_columns
from imvc.inputs.ids import names_ids
from imvc.inputs.table import Table
from imvc.numerics.types import Array, Matrix


def is_frame(values: Any) -> bool:
    """Tell whether this is a pandas DataFrame or Series, without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(values, pandas.DataFrame | pandas.Series)


def to_grid(name: str, values: Any, origin: str = "") -> Grid:
    """Wrap one view, copying nothing that is already a matrix of numbers."""
    label = origin or f"View {name!r}"
    if isinstance(values, Grid):
        return values
    if isinstance(values, Table):
        fields: dict[str, Any] = vars(values) | {"origin": values.origin or origin}
        for key in ("ids", "feature_names"):
            fields[key] = None if fields[key] is None else _objects(fields[key])
        fields["values"] = _matrix(values.values, label)
        return Grid(**fields)
    if hasattr(values, "__dask_graph__"):
        values = values.compute()
    if hasattr(values, "to_pandas"):
        values = values.to_pandas()
    if is_frame(values):
        frame = values.to_frame() if values.ndim == 1 else values
        grid = _from_frame(name, frame, origin, label)
        if frame.index.name is None and frame.index.dtype.kind in "iu":
            _refuse_id_column(grid)
        return replace(grid, is_numbered=has_default_index(frame))
    return Grid(name, _matrix(values, label), origin=origin)


def _objects(items: Any) -> Array:
    items = items if isinstance(items, np.ndarray) else np.fromiter(items, dtype=object)
    return items.astype(object, copy=False)


def _matrix(values: Any, label: str) -> Matrix:
    try:
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        values = values if sparse.issparse(values) else np.asarray(values)
        if values.dtype.kind in "cmMV":
            raise TypeError(f"its type is {values.dtype}")
        if values.dtype.kind not in "biuf":
            values = values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(
            f"{label} must hold real numbers only, in rows of equal length: {error}. "
            "Categorical columns are encoded when they come in a DataFrame or a table file."
        ) from error
    if values.ndim == 1:
        values = values.reshape(-1, 1)
    if values.ndim != 2:
        raise DataError(f"{label} must be samples x features; its shape is {values.shape}.")
    return sparse.csr_array(values) if sparse.issparse(values) else values


def _from_frame(name: str, frame: Any, origin: str, label: str) -> Grid:
    import pandas as pd

    ids, names = frame.index.to_numpy(), np.array(list(map(str, frame.columns.tolist())), object)
    kinds = set(frame.dtypes.tolist())
    if kinds and all(isinstance(kind, pd.SparseDtype) for kind in kinds):
        if all(kind.fill_value == 0 for kind in kinds):
            return Grid(name, _matrix(frame.sparse.to_coo(), label), ids, names, origin=origin)
        frame = frame.sparse.to_dense()
        kinds = set(frame.dtypes.tolist())
    if all(isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in kinds):
        return Grid(name, _matrix(frame.to_numpy(), label), ids, names, origin=origin)
    is_numeric = np.array([kind.kind in "biuf" for kind in frame.dtypes])
    values, texts = np.full(frame.shape, np.nan), {}
    values[:, is_numeric] = frame.iloc[:, is_numeric].to_numpy(np.float64, na_value=np.nan)
    for column in np.flatnonzero(~is_numeric).tolist():
        codes, distinct = pd.factorize(frame.iloc[:, column].map(_hashable, na_action="ignore"))
        texts[column] = np.append(text_array(distinct), "")[codes]
    declared = frozenset(names[[kind == "category" for kind in frame.dtypes]])
    return Grid(name, values, ids, names, origin=origin, texts=texts, categorical=declared)


def _refuse_id_column(grid: Grid) -> None:
    """A DataFrame is joined on its index, so IDs in a column would be ignored, or be a feature."""
    named = [c for c in range(grid.values.shape[1]) if names_ids(grid.column_name(c))]
    if not named or grid.values.shape[0] < 3 or sparse.issparse(grid.values):
        return
    top = grid.only_rows(np.arange(len(grid.values)) < PROBED_ROWS)
    top = replace(top, texts={column: top.column_text(column) for column in named})
    for column, _ in id_columns(top):
        if column in named and len(set(top.texts[column])) == len(top.values):
            if (top.values[:, column] % 1 > 0).any():
                continue
            name = grid.column_name(column)
            raise DataError(
                f"{grid.label}: the column {name!r} looks like sample IDs, and DataFrames are "
                f"joined on their index. Use .set_index({name!r}), or rename the column if it is "
                "a measurement."
            )


def _hashable(cell: Any) -> Any:
    return cell if cell.__hash__ else str(cell)


def has_default_index(values: Any) -> bool:
    """Tell whether a DataFrame's rows are merely numbered from 0."""
    if not is_frame(values) or values.index.name is not None:
        return False
    return values.index.dtype.kind in "iu" and np.array_equal(values.index, np.arange(len(values)))
