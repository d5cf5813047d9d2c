"""Read Parquet and Feather files, and turn any Arrow table into a `Grid`."""

import re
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
UNNAMED_INDEX = ("__index_level_", "__null_dask")
_DEFAULT_INDEX = re.compile(
    rb'"index_columns": \[{"kind": "range", "name": null, "start": 0, "stop": \d+, "step": 1}'
)


def read_parquet(path: Path, options: ReadOptions) -> list[Grid]:
    """Read a file, or a folder of parts, as one view."""
    from pyarrow import parquet

    if path.is_file():
        with parquet.ParquetFile(path) as file:
            size = 12 * file.metadata.num_rows * file.metadata.num_columns
            require_memory(size, str(path), "Split it, or keep fewer columns.")
            return [to_typed_grid(file.read(), str(path), options.id_column)]
    parts = parquet.ParquetDataset(parquet_parts(path))
    table = parts.read()
    # A folder's name such as part=3 says where rows are kept, not what was measured.
    stored = parts.fragments[0].physical_schema.names
    keys = [name for name in table.column_names if name not in stored and name != "view"]
    grid = to_typed_grid(table.drop_columns(keys), str(path), options.id_column)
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
        raise DataError(
            f"{folder} holds no Parquet parts, 10x matrix or STAR counts. Name the files in it."
        )
    return sorted(parts, key=lambda part: (part.parent, len(part.name), part.name))


def read_feather(path: Path, options: ReadOptions) -> list[Grid]:
    """Read one view."""
    from pyarrow import feather

    table = feather.read_table(path)
    table.validate(full=True)
    return [to_typed_grid(table, str(path), options.id_column)]


def to_typed_grid(table: pa.Table, origin: str, id_column: str | None = None) -> Grid:
    """Convert a table that pandas may have saved. Its index becomes the first column."""
    described = (table.schema.metadata or {}).get(b"pandas", b"")
    # The metadata describes every column, which is slow to decode and rarely needed.
    index = []
    if described and not _DEFAULT_INDEX.search(described):
        index = table.schema.pandas_metadata["index_columns"]
    labels = _row_labels(table, index, id_column)
    if levels := [name for name in index if name in table.column_names and name != id_column]:
        table = table.drop_columns(levels)
    if labels and labels[0] != id_column:
        table = table.add_column(0, *labels)
    names = table.column_names
    whole = [c for c, kind in enumerate(table.schema.types) if pa.types.is_integer(kind)]
    # Whole numbers that may be IDs become text, since a float cannot hold a long one.
    verbatim = [c for c in whole if c == 0 or names[c] == id_column or names_ids(names[c])]
    grid = replace(from_arrow(table, origin, verbatim), feature_names=np.array(names, object))
    if len(index) > 1 and labels:
        grid = grid.noting(f"its index has {len(index)} levels, and {labels[0]!r} gives the IDs.")
    return replace(grid, has_index=bool(labels and labels[0]), is_frame=bool(described))


def _row_labels(table: pa.Table, index: list[Any], id_column: str | None) -> tuple[str, Any] | None:
    """Return the name and the cells of a DataFrame's index; None if it only counts rows."""
    if index and isinstance(run := index[0], dict):
        numbers = np.arange(run["start"], run["stop"], run["step"])
        levels = {run["name"] or "": pa.array(numbers)} if len(numbers) == len(table) else {}
    else:
        levels = {name: table[name] for name in index if name in table.column_names}
    unique = [name for name, cells in levels.items() if len(cells.unique()) == len(cells)]
    if len(levels) > 1 and id_column not in levels and not unique:
        texts = [cells.cast(pa.string()) for cells in levels.values()]
        return "/".join(levels), pc.binary_join_element_wise(*texts, "/")
    ranked = [name for name in levels if name == id_column] + sorted(
        unique or levels, key=lambda name: not names_ids(name)
    )
    if not ranked:
        return None
    name, cells = "" if ranked[0].startswith(UNNAMED_INDEX) else ranked[0], levels[ranked[0]]
    # Unnamed numbers that repeat are row counts that start again in each part.
    is_count = not name and pa.types.is_integer(cells.type)
    if is_count and (not unique or np.array_equal(cells, np.arange(len(cells)))):
        return None
    return name, cells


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
