"""A table between reading and joining, and the columns that could hold its sample IDs."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from imvc.inputs.cells import looks_numeric
from imvc.inputs.grid import Grid
from imvc.inputs.ids import names_ids, normalized
from imvc.io.options import ReadOptions
from imvc.io.tables.headers import names_features
from imvc.numerics.types import Array

_PROBE = 1000


class Clue(IntEnum):
    """Why a column might hold IDs, from the weakest reason to the strongest."""

    NUMBERS = 1  # It is first, and its numbers all differ; so may a measurement's.
    WORDS = 2  # Its words all differ; so may free text's.
    COUNTER = 3  # It is first, has no name, and counts the rows.
    INDEX = 4  # It is first, has no name, and holds other whole numbers.
    LABEL = 5  # Its name says so, or it is first and holds words that mostly differ.
    STATED = 6


@dataclass(frozen=True, eq=False)
class Labels:
    """The labels along one side of a table."""

    cells: Array

    def overlap(self, other: "Labels") -> float:
        """Return the share of the shorter side that the longer one has too, however spelt."""
        short, long = sorted((self, other), key=lambda labels: len(labels.cells))
        if not len(short.cells):
            return 0.0
        probe = short.cells[:: len(short.cells) // _PROBE + 1]
        if (share := len(set(probe).intersection(long.cells)) / len(probe)) >= 0.5:
            return share
        lengths = [{len(str(cell)) for cell in each.cells[-_PROBE:]} for each in (short, long)]
        # Barcodes of two fixed lengths may name the same samples.
        cut = min(map(min, lengths))
        if max(map(len, lengths)) == 1 and lengths[0] != lengths[1] and cut >= 8:
            probe, long = _cut(probe, cut), Labels(_cut(long.cells, cut))
        return sum(key in long._keys for key in normalized(probe)) / len(probe)

    @cached_property
    def _keys(self) -> set[str]:
        return set(normalized(self.cells)) - {""}


def _cut(cells: Array, length: int) -> Array:
    return np.array([str(cell)[:length] for cell in cells], dtype=object)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column that might hold the IDs."""

    column: int
    clue: Clue
    labels: Labels


@dataclass(eq=False)
class Draft:
    """A table whose orientation, and whose ID column if `is_open`, are still to be settled."""

    grid: Grid
    options: ReadOptions
    is_open: bool
    can_turn: bool

    @property
    def corner(self) -> str:
        """The name of the first column, which says what the rows are."""
        return self.grid.column_name(0) if self.is_open else ""

    @cached_property
    def rows(self) -> Labels | None:
        """The likeliest labels of the rows."""
        if not self.is_open:
            return None if self.grid.ids is None else Labels(self.grid.ids)
        return self.candidates[0].labels if self.candidates else None

    @cached_property
    def columns(self) -> Labels | None:
        """The labels of the columns."""
        names = self.grid.feature_names
        return None if names is None else Labels(names[bool(self.is_open and self.rows) :])

    @cached_property
    def candidates(self) -> list[Candidate]:
        """The columns that might hold IDs, the likeliest first."""
        grid, options = self.grid, self.options
        if not self.is_open or options.ids is False or not grid.values.shape[1]:
            return []
        stated = grid.positions([options.id_column] if options.id_column else [])
        if stated := stated or [0] * bool(options.ids or grid.has_index):
            return [Candidate(stated[0], Clue.STATED, Labels(grid.column_text(stated[0])))]
        columns = sorted({0, *grid.texts}) if len(grid.texts) <= _PROBE else [0]
        top = grid.only_rows(np.arange(len(grid.values)) < _PROBE)
        found = [
            Candidate(column, clue, Labels(grid.column_text(column)))
            for column in columns
            if (clue := self._clue(top, column))
        ]
        return sorted(found, key=lambda each: -each.clue)

    def _clue(self, grid: Grid, column: int) -> Clue | None:
        name, cells = grid.column_name(column), list(filter(None, grid.column_text(column)))
        if name in self.options.categorical:
            return None
        is_named = names_ids(name) or (column == 0 and names_features(name))
        if column == 0 and is_named:
            return Clue.LABEL
        if not cells:
            return None
        distinct = len(set(cells))
        blanks = set(grid.notation.missing)
        words = sum(not looks_numeric(cell) and cell not in blanks for cell in cells)
        is_whole = all(cell.lstrip("-").isdigit() for cell in cells)
        is_padded = is_whole and any(len(cell) > 1 and cell[0] == "0" for cell in cells)
        if column == 0 and name == "" and (words or is_padded):
            return Clue.LABEL
        if column == 0 and name == "" and is_whole:
            counts = cells[0] in ("0", "1") and cells == [
                str(int(cells[0]) + row) for row in range(len(cells))
            ]
            return Clue.COUNTER if counts else Clue.INDEX
        if 3 * distinct <= 2 * len(cells):
            return None
        if (is_named and (words or is_whole)) or (
            column == 0 and (2 * words >= len(cells) or is_padded)
        ):
            return Clue.LABEL
        if distinct == len(cells) and column > 0:
            return Clue.WORDS if words == len(cells) else None
        could_count = is_whole and distinct >= 0.95 * len(cells)
        return Clue.NUMBERS if column == 0 and (could_count or name == "") else None
