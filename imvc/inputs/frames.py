"""Turn one Python object (an array, a DataFrame, an AnnData) into a `Grid`."""

import sys
from typing import Any

import numpy as np
from scipy import sparse

from imvc.core.errors import DataError
from imvc.inputs.cells import text_array
from imvc.inputs.grid import Grid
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
    if hasattr(values, "obs_names"):
        if values.X is None:
            raise DataError(f"{label} has no matrix X. Pass one of its layers instead.")
        ids, names = np.asarray(values.obs_names), text_array(values.var_names)
        return Grid(name, _matrix(values.X[:] if values.isbacked else values.X, label), ids, names)
    if hasattr(values, "to_pandas"):
        values = values.to_pandas()
    if is_frame(values):
        return _from_frame(name, values.to_frame() if values.ndim == 1 else values, origin, label)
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
            "Word columns are encoded when they come in a DataFrame or a table file."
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
    if has_default_index(frame):
        for column in (c for c, each in enumerate(names) if names_ids(each)):
            if len(frame) > 2 and (cells := frame.iloc[:, column]).is_unique:
                if cells.dtype.kind == "f" and (cells % 1).any():
                    continue
                raise DataError(
                    f"{label}: the column {names[column]!r} looks like sample IDs, and DataFrames "
                    f"are joined on their index. Use .set_index({names[column]!r}), or rename "
                    "the column if it is a measurement."
                )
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


def _hashable(cell: Any) -> Any:
    return cell if cell.__hash__ else str(cell)


def has_default_index(values: Any) -> bool:
    """Tell whether a DataFrame's rows are merely numbered from 0."""
    if not is_frame(values) or values.index.name is not None:
        return False
    return getattr(values.index, "start", None) == 0 and values.index.step == 1
