"""A table whose cells may still be words."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from imvc.inputs.cells import Notation, text_array
from imvc.inputs.table import Table
from imvc.numerics.types import Array


@dataclass(frozen=True, eq=False)
class Grid(Table):
    """A `Table` with text in some cells. `imvc.inputs.categories.encode` makes it all numbers.

    Attributes
    ----------
    texts : mapping
        By column position, an object array. A cell is its text, or where that is None,
        its entry in `values`.
    lines : int array of shape (n_rows,) or None
        Each row's number in its file, for messages.
    categorical : set of str
        Columns that are categories whatever they hold.
    has_index : bool
        Whether the file itself says that the first column labels the rows.
    is_frame : bool
        Whether it was saved from a DataFrame, where even unnamed row numbers are labels.
    feature_types : array of shape (n_features,) or None
        Each column's type, until `by_feature_type` has made a view of each.
    unlisted_are_zero : bool
        Whether a feature that has no column is zero throughout, as in a list of mutations.
    """

    texts: Mapping[int, Array] = field(default_factory=dict)
    lines: Array | None = None
    notation: Notation = field(default_factory=Notation)
    categorical: frozenset[str] = frozenset()
    has_index: bool = False
    is_frame: bool = False
    feature_types: Array | None = None
    unlisted_are_zero: bool = False

    def column_name(self, column: int) -> str:
        """Return a column's name, or its number from 1 if there is no header."""
        return str(column + 1 if self.feature_names is None else self.feature_names[column])

    def positions(self, names: Collection[str]) -> list[int]:
        """Return the positions of the columns that have one of these names."""
        columns, wanted = range(self.values.shape[1] if names else 0), set(names)
        return [column for column in columns if self.column_name(column) in wanted]

    def column_text(self, column: int) -> Array:
        """Return every cell of a column as text."""
        if column not in self.texts:
            return text_array(self.values[:, column])
        cells = self.texts[column]
        if (numeric := np.flatnonzero(np.equal(cells, np.array(None)))).size:
            cells = cells.copy()
            cells[numeric] = text_array(self.values[numeric, column])
        return cells

    def column_numbers(self, column: int) -> tuple[Array, Array]:
        """Return a column's numbers, and where it has words instead."""
        import pyarrow as pa

        numbers = self.values[:, column]
        if column not in self.texts:
            return numbers, np.zeros(len(numbers), dtype=bool)
        cells = pa.array(self.texts[column], pa.large_string())
        parsed, is_word = self.notation.parse(cells)
        return np.where(np.asarray(cells.is_null()), numbers, parsed), is_word

    def place(self, row: int, column: int) -> str:
        """Say where a cell is."""
        where = f"row {row + 1 if self.lines is None else self.lines[row]}, "
        if self.ids is not None:
            sample = f"sample {str(self.ids[row])!r}"
            where = f"{sample}, " if self.lines is None else f"{where[:-2]} ({sample}), "
        return f"{self.label}, {where}column {self.column_name(column)!r}"

    def noting(self, note: str) -> Self:
        """Return this grid with one more note."""
        return replace(self, notes=(*self.notes, f"{self.label}: {note}"))

    def without_columns(self, columns: Iterable[int]) -> Self:
        """Leave out the columns at these positions."""
        kept = np.ones(self.values.shape[1], dtype=bool)
        kept[np.fromiter(columns, np.intp)] = False
        if kept.all():
            return self
        index, position = _index(kept), np.cumsum(kept) - 1
        return replace(
            self,
            values=self.values[:, index],
            feature_names=None if self.feature_names is None else self.feature_names[index],
            texts={int(position[c]): cells for c, cells in self.texts.items() if kept[c]},
        )

    def only_rows(self, kept: Array) -> Self:
        """Keep the rows where `kept` is true."""
        if kept.all():
            return self
        index = _index(kept)
        return replace(
            self,
            values=self.values[index],
            ids=None if self.ids is None else self.ids[index],
            lines=None if self.lines is None else self.lines[index],
            texts={column: cells[index] for column, cells in self.texts.items()},
        )

    def transposed(self) -> Self:
        """Swap rows and columns, and with them IDs and feature names."""
        values = self.values.T.copy() if self.texts else self.values.T
        texts: dict[int, Array] = {}
        for column, cells in self.texts.items():
            values[column], is_word = self.column_numbers(column)
            for row in np.flatnonzero(is_word).tolist():
                if row not in texts:
                    texts[row] = np.full(len(values), None)
                texts[row][column] = cells[row]
        labels: dict[str, Any] = {"ids": self.feature_names, "feature_names": self.ids}
        return replace(self, values=values, texts=texts, lines=None, is_numbered=False, **labels)


def _index(kept: Array) -> Any:
    """Return a slice where one will do, since it takes no copy."""
    where = np.flatnonzero(kept)
    is_run = where.size and where[-1] - where[0] + 1 == where.size
    return slice(where[0], where[-1] + 1) if is_run else where
