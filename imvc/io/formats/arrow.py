"""Read Parquet and Feather files, and turn any Arrow table into a `Grid`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from imvc.core.errors import DataError, examples
from imvc.core.memory import require_memory
from imvc.inputs.grid import Grid
from imvc.inputs.ids import names_ids
from imvc.io.options import ReadOptions
from imvc.numerics.types import Array

# Columns become rows a block at a time, small enough to stay in the processor's cache.
_BLOCK_CELLS = 2**17
_BLOCK_ROWS = 1024


def read_parquet(path: Path, options: ReadOptions) -> list[Grid]:
    """Read a file, or a folder of parts, as one view."""
    from pyarrow import parquet

    if path.is_file():
        with parquet.ParquetFile(path) as file:
            size = 12 * file.metadata.num_rows * file.metadata.num_columns
            require_memory(size, str(path), "Split it, or keep fewer columns.")
            return [_typed(file.read(), path, options)]
    parts = parquet.ParquetDataset(parquet_parts(path))
    table = parts.read()
    # A folder's name such as part=3 says where rows are kept, not what was measured.
    stored = parts.fragments[0].physical_schema.names
    keys = [name for name in table.column_names if name not in stored and name != "view"]
    grid = _typed(table.drop_columns(keys), path, options)
    return [grid.noting(f"left out the partition keys {examples(keys)}.") if keys else grid]


def parquet_parts(folder: Path) -> list[Path]:
    """Return a folder's Parquet files, with part 2 before part 10."""
    parts = [
        part
        for part in folder.rglob("*")
        if part.suffix.lower() in (".parquet", ".pq")
        and part.is_file()
        and not any(name[0] in "._" for name in part.relative_to(folder).parts)
    ]
    if not parts:
        raise DataError(f"{folder} is a folder without Parquet parts. Name the files in it.")
    return sorted(parts, key=lambda part: (part.parent, len(part.name), part.name))


def read_feather(path: Path, options: ReadOptions) -> list[Grid]:
    """Read one view."""
    from pyarrow import feather

    table = feather.read_table(path)
    table.validate(full=True)
    return [_typed(table, path, options)]


def _typed(table: pa.Table, path: Path, options: ReadOptions) -> Grid:
    names, index = table.column_names, []
    # The metadata describes every column, which is slow to decode and rarely needed.
    described = (table.schema.metadata or {}).get(b"pandas", b"")
    if (
        described
        and b'"index_columns": [{"kind": "range", "name": null, "start": 0' not in described
    ):
        index = table.schema.pandas_metadata["index_columns"]
    if index and isinstance(run := index[0], dict):
        numbers = np.arange(run["start"], run["stop"], run["step"])
        index = [run["name"] or ""] if len(numbers) == len(table) else []
        if index:
            table, names = table.append_column(index[0], pa.array(numbers)), names + index
    if index and names[0] != index[0]:
        first = names.index(index[0])
        table = table.select([first, *range(first), *range(first + 1, len(names))])
        names = table.column_names
    names = ["" if name.startswith(("__index_level_", "__null_dask")) else name for name in names]
    whole = [c for c, kind in enumerate(table.schema.types) if pa.types.is_integer(kind)]
    # Whole numbers that may be IDs become text, since a float cannot hold a long one.
    verbatim = [c for c in whole if c == 0 or names[c] == options.id_column or names_ids(names[c])]
    grid = replace(from_arrow(table, str(path), verbatim), feature_names=np.array(names, object))
    return replace(grid, has_index=bool(index and names[0]))


def from_arrow(table: pa.Table, origin: str, verbatim: Any = ()) -> Grid:
    """Copy numbers into one matrix, and keep other columns, and the `verbatim` ones, as text."""
    kinds = table.schema.types
    is_number = {kind: _is_number(kind) for kind in set(kinds)}
    worded = {c for c, kind in enumerate(kinds) if not is_number[kind]}.union(verbatim)
    single = all(kind == pa.float32() for c, kind in enumerate(kinds) if c not in worded)
    dtype = pa.float32() if single else pa.float64()
    texts, columns = {}, table.columns
    for column in worded:
        if pa.types.is_nested(kinds[column]):
            raise DataError(
                f"{origin}: the column {table.column_names[column]!r} holds lists or records. "
                "Give each value a column of its own."
            )
        texts[column] = to_objects(columns[column].cast(pa.large_string()))
        columns[column] = pa.nulls(len(table), dtype)
    columns = [each if each.type == dtype else each.cast(dtype, safe=False) for each in columns]
    values = np.empty(table.shape, np.float32 if single else np.float64)
    step, start = max(_BLOCK_ROWS, _BLOCK_CELLS // max(len(columns), 1)), 0
    for batch in pa.table(columns, names=[""] * len(columns)).to_batches(step):
        values[start : start + len(batch)] = batch.to_tensor(True, row_major=False).to_numpy()
        start += len(batch)
    return Grid("", values, origin=origin, texts=texts)


def to_objects(texts: Any) -> Array:
    """Return Arrow text as an array of trimmed strings. Frequent words are stored once."""
    texts = pc.utf8_trim_whitespace(texts.fill_null(""))
    if 2 * len(texts[:1000].unique()) > len(texts[:1000]):
        return texts.to_numpy(zero_copy_only=False)
    words = texts.unique()
    return words.to_numpy(zero_copy_only=False)[np.asarray(pc.index_in(texts, words), np.intp)]


def _is_number(kind: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
    return any(test(kind) for test in tests)
