"""Check a precomputed kernel, distance or graph matrix, and line its columns up with its rows."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from imvc.core.errors import DataError
from imvc.core.kinds import Kind
from imvc.inputs.ids import normalized
from imvc.inputs.table import Table
from imvc.numerics.linalg import dense
from imvc.numerics.types import Array, Matrix

# Relative to the largest entry. It allows for a matrix that was saved with few digits.
_ROUNDING = 1e-3


def in_row_order(table: Table) -> Table:
    """Put the columns in the order of the rows, where both are named."""
    n_rows, n_columns = table.values.shape
    if n_rows != n_columns:
        raise DataError(
            f"{table.label} holds precomputed {table.kind}, so it must be square; it is "
            f"{n_rows:,} x {n_columns:,}. Give it a row and a column for each sample."
        )
    values, ids, names = table.values, table.ids, table.feature_names
    if ids is not None and names is not None:
        for rows, columns in ((list(map(str, ids)), names), (normalized(ids), normalized(names))):
            position = {name: column for column, name in enumerate(columns)}
            if len(position) == n_rows and position.keys() == set(rows):
                order = [position[name] for name in rows]
                values = values if order == sorted(order) else values[:, order]
                break
        else:
            # Columns that are merely numbered stand in the order of the rows.
            numbers = [name.lstrip("vxs") for name in columns]
            if not any(numbers == [str(i + s) for i in range(n_rows)] for s in (0, 1)):
                raise DataError(
                    f"{table.label} holds precomputed {table.kind}, but its columns do not name "
                    "the same samples as its rows. Give both the same IDs."
                )
    return replace(table, values=values, feature_names=None)


def observed_block(table: Table, local: Array, ids: Array) -> tuple[Matrix, Array]:
    """Return the symmetric matrix of those rows `local` that hold values, and these rows."""
    values = table.values
    if not np.array_equal(local, np.arange(values.shape[0])):
        values = (
            values[local][:, local] if sparse.issparse(values) else values[np.ix_(local, local)]
        )
    if not sparse.issparse(values) and np.isnan(values).any():
        # Half of a symmetric matrix says it all; a sample with only its diagonal is missing.
        values = np.where(np.isnan(values), values.T, values)
        kept = np.flatnonzero((~np.isnan(values)).sum(axis=1) > ~np.isnan(values.diagonal()))
        values, local = values[np.ix_(kept, kept)], local[kept]
        if table.kind is not Kind.KERNELS:
            np.fill_diagonal(values, np.nan_to_num(values.diagonal(), posinf=np.inf))
    if not local.size:
        return values, local

    def refuse(wrong: Matrix, what: str, fix: str) -> DataError:
        pair = " and ".join(repr(str(ids[local[each[0]]])) for each in wrong.nonzero())
        return DataError(f"{table.label} holds precomputed {table.kind}, but {what} {pair}. {fix}")

    size = max(abs(values.max()), abs(values.min()))
    if not np.isfinite(size):
        cells = dense(values)
        fix = "Fill it in, or leave a missing sample's whole row and column empty."
        raise refuse(~np.isfinite(cells), "has an empty or infinite cell for the samples", fix)
    if table.kind is not Kind.KERNELS and values.min() < -_ROUNDING * size:
        fix = "If it holds similarities, its kind is 'kernels'."
        raise refuse(values < -_ROUNDING * size, "has a negative entry for the samples", fix)
    if table.kind is Kind.DISTANCES and values.diagonal().max() > _ROUNDING * size:
        raise DataError(
            f"{table.label} holds precomputed distances, but its diagonal is not zero. "
            "If it holds similarities, its kind is 'kernels'."
        )
    gap = abs(values - values.T)
    if gap.max() > _ROUNDING * size and table.kind is not Kind.GRAPHS:
        fix = "Check that its rows and columns are in one order."
        raise refuse(gap > _ROUNDING * size, "is not symmetric: see the samples", fix)
    return ((values + values.T) / 2 if gap.max() else values), local
