"""Join Parquet views by ID a bucket at a time, for data that no one machine can hold.

Each piece of each view is dealt into buckets by a hash of its IDs, in a scratch folder. A bucket
then holds every row of its samples, and is joined like any small data set.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from imvc.core.data import Views
from imvc.core.errors import DataError, examples, suggest
from imvc.inputs.id_columns import PROBED_ROWS, Clue, id_columns
from imvc.inputs.ids import normalized
from imvc.inputs.intake import join
from imvc.inputs.sentinels import blanked, refuse_sentinels
from imvc.inputs.table import Table
from imvc.io.files import find_reader, reading
from imvc.io.formats.arrow import UNNAMED_INDEX, from_arrow, parquet_parts, to_typed_grid
from imvc.model.atomic import atomic_path
from imvc.numerics.types import Array

# What an ID and a row's results cost in memory, counted in cells.
_CELLS_PER_ROW = 32
_READ_BUFFER_BYTES = 2**16


@dataclass(frozen=True)
class Piece:
    """Some row groups of one file, the unit in which a view is read."""

    view: int
    path: Path
    row_groups: list[int]


@dataclass(frozen=True)
class PartitionedView:
    """A view's columns, and its size."""

    name: str
    path: Path
    id_column: str
    features: list[str]
    n_rows: int
    is_single: bool

    @property
    def dtype(self) -> type:
        """The type that holds the values."""
        return np.float32 if self.is_single else np.float64

    def table(self, ids: Sequence[Array], values: Sequence[Array]) -> Table:
        """Return blocks of this view's rows as one table."""
        return Table(
            self.name,
            np.concatenate([np.empty((0, len(self.features)), self.dtype), *values]),
            np.concatenate([np.empty(0, dtype=object), *ids]),
            np.array(self.features, dtype=object),
            origin=str(self.path),
        )


@dataclass(frozen=True)
class Buckets:
    """Views, and the scratch folder in which their rows are regrouped into `count` buckets."""

    views: Sequence[PartitionedView]
    scratch: Path
    cells: int
    exact_ids: bool = False
    na_values: Sequence[str] = ()
    keep_values: Sequence[str] = ()

    @property
    def count(self) -> int:
        """The number of buckets that keeps each to about `cells` values."""
        total = sum(view.n_rows * (len(view.features) + _CELLS_PER_ROW) for view in self.views)
        return max(1, math.ceil(total / self.cells))

    def deal(self, task: tuple[int, Piece]) -> list[tuple[int, str]]:
        """Write a numbered piece's rows, by bucket; return each new file's view and name."""
        number, piece = task
        written: list[tuple[int, str]] = []
        for ids, values in _blocks(self.views[piece.view], piece, self.cells):
            # IDs that nearly match meet in one bucket, where the join can notice them.
            keys = np.array(normalized(ids), dtype=object)
            buckets = pd.util.hash_array(keys, categorize=False) % np.uint64(self.count)
            order = np.argsort(buckets, kind="stable")
            bounds = buckets[order].searchsorted(np.arange(self.count + 1, dtype=np.uint64))
            rows = pa.FixedSizeListArray.from_arrays(values[order].ravel(), values.shape[1])
            batch = pa.record_batch({"id": pa.array(ids[order], pa.string()), "values": rows})
            name = f"{number}-{len(written)}.arrow"
            with (
                atomic_path(self.scratch / name) as path,
                pa.ipc.new_file(path, batch.schema) as file,
            ):
                for start, size in zip(bounds, np.diff(bounds), strict=False):
                    file.write_batch(batch.slice(start, size))
            written.append((piece.view, name))
        return written

    def load(self, dealt: Sequence[tuple[int, str]], bucket: int) -> Views | None:
        """Join one bucket's rows from the files that `deal` wrote; None if it has none."""
        ids: list[list[Array]] = [[] for _ in self.views]
        values: list[list[Array]] = [[] for _ in self.views]
        for view, name in dealt:
            with pa.OSFile(str(self.scratch / name)) as file:
                names, rows = pa.ipc.open_file(file).get_batch(bucket).columns
            ids[view].append(names.to_numpy(zero_copy_only=False))
            block = rows.flatten().to_numpy().reshape(-1, rows.type.list_size)
            values[view].append(blanked(block, self.na_values))
        tables = list(map(PartitionedView.table, self.views, ids, values, strict=True))
        del values
        if not any(len(table.values) for table in tables):
            return None
        views = join(tables, exact_ids=self.exact_ids)
        refuse_sentinels(views, [self.keep_values] * len(tables), [t.label for t in tables])
        return views


def survey(
    paths: Sequence[Path], cells: int, id_column: str | None = None, drop: Sequence[str] = ()
) -> tuple[list[PartitionedView], list[Piece]]:
    """Describe each view from its files' footers, and cut it into pieces of about `cells`."""
    views, pieces, seen = [], [], set()
    for position, path in enumerate(paths):
        schemas, n_rows = {}, 0
        with reading(path, "Parquet"):
            parts = parquet_parts(path) if path.is_dir() else [path]
        for part in parts:
            with reading(part, "Parquet"), parquet.ParquetFile(part) as file:
                footer, schema = file.metadata, file.schema_arrow
            if footer.num_rows:
                schemas[part], n_rows = schema, n_rows + footer.num_rows
                n_pieces = math.ceil(footer.num_rows * footer.num_columns / cells)
                runs = np.array_split(range(footer.num_row_groups), n_pieces)
                pieces += [Piece(position, part, run.tolist()) for run in runs if len(run)]
        views.append(_describe(path, schemas, n_rows, id_column, drop))
        seen.update(next(iter(schemas.values())).names)
    if unknown := [name for name in (*drop, *filter(None, [id_column])) if name not in seen]:
        raise DataError(f"No view has a column named {unknown[0]!r}.{suggest(unknown[0], seen)}")
    if len(names := [view.name for view in views]) > len(set(names)):
        raise DataError(f"The views need different names; they are {examples(names, 12)}.")
    return views, pieces


def _describe(
    path: Path, schemas: dict[Path, pa.Schema], n_rows: int, stated: str | None, drop: Sequence[str]
) -> PartitionedView:
    if not schemas:
        raise DataError(f"{path} is empty: it has no samples. Leave it out.")
    first, model = next(iter(schemas.items()))
    id_column = _id_column(path, first, stated)
    index = (model.pandas_metadata or {}).get("index_columns", [])
    skipped = {id_column, *drop, *(level for level in index if isinstance(level, str))}

    def features(schema: pa.Schema) -> list[str]:
        return [n for n in schema.names if n not in skipped and not n.startswith(UNNAMED_INDEX)]

    names, kinds = features(model), set()
    for part, schema in schemas.items():
        if odd := {id_column, *names} ^ {*features(schema), *({id_column} & {*schema.names})}:
            raise DataError(
                f"{part} and {first} differ in the columns {examples(sorted(odd))}. "
                "Give all parts of a view the same columns."
            )
        for name in names:
            kinds.add(kind := schema.field(name).type)
            if not _holds_numbers(kind):
                raise DataError(
                    f"{part}: the column {name!r} holds {kind}, and partitioned views must hold "
                    "numbers. Encode it, or leave it out with `drop=[...]`."
                )
    if not names:
        raise DataError(f"{path} is empty: it has no feature columns. Leave it out.")
    name = find_reader(path)[1]
    return PartitionedView(name, path, id_column, names, n_rows, kinds == {pa.float32()})


def _holds_numbers(kind: pa.DataType) -> bool:
    sorts = ("integer", "floating", "decimal", "boolean", "null")
    return any(getattr(pa.types, f"is_{sort}")(kind) for sort in sorts)


def _id_column(path: Path, part: Path, stated: str | None) -> str:
    with reading(part, "Parquet"), parquet.ParquetFile(part) as file:
        schema = file.schema_arrow
        if stated in schema.names:
            return str(stated)
        top = pa.table(next(file.iter_batches(PROBED_ROWS, use_threads=False)))
    flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
    grid = to_typed_grid(top.select(flat).replace_schema_metadata(schema.metadata), str(path))
    # An unnamed index of numbers is most often a row count that restarts in each part.
    found = [grid.column_name(column) for column, clue in id_columns(grid) if clue >= Clue.LABEL]
    found = [
        name for name in flat if name in found or ("" in found and name.startswith(UNNAMED_INDEX))
    ]
    if len(found) != 1:
        raise DataError(
            f"{path} has no one column that clearly holds the sample IDs, by which partitioned "
            "views are joined. Name it with `id_column=...`."
        )
    return str(found[0])


def _blocks(view: PartitionedView, piece: Piece, cells: int) -> Iterator[tuple[Array, Array]]:
    """Yield a piece's IDs and values, in blocks however large its row groups are."""
    columns = [view.id_column, *view.features]
    size = max(1, cells // (len(columns) + _CELLS_PER_ROW))
    options = {"pre_buffer": False, "buffer_size": _READ_BUFFER_BYTES}
    with reading(piece.path, "Parquet"), parquet.ParquetFile(piece.path, **options) as file:
        for batch in file.iter_batches(size, piece.row_groups, columns, use_threads=False):
            table = pa.table(batch)
            ids = from_arrow(table.select([view.id_column]), str(piece.path), [0]).texts[0]
            if (ids == "").any():
                raise DataError(f"{piece.path} has a row without a sample ID. Give every row one.")
            kind = pa.from_numpy_dtype(view.dtype)
            numbers = [table[name].cast(kind, safe=False) for name in view.features]
            yield ids, from_arrow(pa.table(numbers, view.features), str(piece.path)).values
