"""Find the columns that could hold a table's IDs: in a file, a DataFrame or a Parquet part."""

import re
from collections.abc import Collection
from enum import IntEnum

import numpy as np

from imvc.inputs.cells import looks_numeric
from imvc.inputs.grid import Grid
from imvc.inputs.ids import names_ids

PROBED_ROWS = 1000
_PROBED_COLUMNS = 1000
_FEATURE_NAME = re.compile(
    r"(hugo|hgnc|mgi|entrez|ensembl|external)?[ _.-]?(gene|feature|probe([ _.]?set)?|protein|mirna"
    r"|transcript|metabolite|symbol|otu|asv|taxon|cpg|variable|term|peak)s?"
    r"[ _.-]?(id|name|symbol)?s?|id_ref|(ensembl|entrez)([ _.]?id)?"
    r"|(tracking|target)_id|composite.element.ref",
    re.I,
)


class Clue(IntEnum):
    """Why a column might hold IDs, from the weakest reason to the strongest."""

    NUMBERS = 1  # It is first, and its numbers all differ; so may a measurement's.
    WORDS = 2  # Its words all differ; so may free text's.
    COUNTER = 3  # It is first, has no name, and counts the rows.
    INDEX = 4  # It is first, has no name, and holds other whole numbers.
    LABEL = 5  # Its name says so, or it is first and holds words that mostly differ.
    STATED = 6


def names_features(column: str) -> bool:
    """Tell whether a column's name says that the rows are features."""
    return _FEATURE_NAME.fullmatch(column) is not None


def id_columns(
    grid: Grid, stated: str | None = None, first: bool = False, skipped: Collection[str] = ()
) -> list[tuple[int, Clue]]:
    """Return the position of each column that might hold IDs, and why, the likeliest first.

    The user may have `stated` the column's name, or that it is the `first`.
    """
    n_rows, n_columns = grid.values.shape
    if not n_columns:
        return []
    if known := grid.positions([stated] if stated else []) or [0] * (first or grid.has_index):
        return [(known[0], Clue.STATED)]
    columns = sorted({0, *grid.texts}) if len(grid.texts) <= _PROBED_COLUMNS else [0]
    top = grid.only_rows(np.arange(n_rows) < PROBED_ROWS)
    clues = [(c, _clue(top, c)) for c in columns if grid.column_name(c) not in skipped]
    return sorted(((column, clue) for column, clue in clues if clue), key=lambda each: -each[1])


def _clue(grid: Grid, column: int) -> Clue | None:
    name, cells = grid.column_name(column), list(filter(None, grid.column_text(column)))
    is_named = names_ids(name) or (column <= 1 and names_features(name))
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
        return Clue.COUNTER if counts and not grid.is_frame else Clue.INDEX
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
