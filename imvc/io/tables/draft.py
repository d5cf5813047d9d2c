"""A table between reading and joining, and the columns that could hold its sample IDs."""

from dataclasses import dataclass
from functools import cached_property

from imvc.inputs.grid import Grid
from imvc.inputs.id_columns import Clue, id_columns
from imvc.inputs.ids import normalized, shared_start
from imvc.io.options import ReadOptions
from imvc.io.tables.looks import stem
from imvc.numerics.types import Array

_PROBE = 1000
# Respelling more labels than this is slow enough to check first whether it could help.
_MANY = 20_000


@dataclass(frozen=True, eq=False)
class Labels:
    """The labels along one side of a table."""

    cells: Array

    def overlap(self, other: Labels) -> float:
        """Return the share of the shorter side that the longer one has too, however spelt."""
        short, long = sorted((self, other), key=lambda labels: len(labels.cells))
        if not len(short.cells):
            return 0.0
        probe = short.cells[:: len(short.cells) // _PROBE + 1]
        if (share := len(set(probe).intersection(long.cells)) / len(probe)) >= 0.5:
            return share
        if (
            len(long.cells) > _MANY
            and len(long._stems) < 10
            and long._stems.isdisjoint(short._stems)
        ):
            return share
        share = sum(key in long._keys for key in normalized(probe)) / len(probe)
        return share or (
            shared_start(long.cells, probe)[1]
            if len(probe) > 2 and len(long.cells) <= _MANY
            else 0.0
        )

    @cached_property
    def _stems(self) -> set[str]:
        return set(map(stem, normalized(self.cells[:: len(self.cells) // _PROBE + 1])))

    @cached_property
    def _keys(self) -> set[str]:
        return set(normalized(self.cells)) - {""}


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

    @property
    def row_title(self) -> str:
        """The name of the column that is likeliest to label the rows."""
        is_named = self.candidates and self.grid.feature_names is not None
        return self.grid.column_name(self.candidates[0].column) if is_named else ""

    @property
    def is_counted(self) -> bool:
        """Whether the rows are labelled by their numbers alone."""
        return bool(self.candidates) and self.candidates[0].clue is Clue.COUNTER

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
        if not self.is_open or options.ids is False:
            return []
        found = id_columns(grid, options.id_column, bool(options.ids), options.categorical)
        return [Candidate(column, clue, Labels(grid.column_text(column))) for column, clue in found]
