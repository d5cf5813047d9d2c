"""What the readers of text matrices with samples in columns share."""

import re
from collections.abc import Sequence
from dataclasses import replace

from imvc.core.errors import DataError, examples
from imvc.inputs.grid import Grid
from imvc.io.contents import Contents
from imvc.io.formats import HEADERS
from imvc.io.tables.headers import Head, Row
from imvc.io.tables.margins import names_summaries, without_summary_rows

_MAX_TITLES = 7
_HEADER = re.compile("|".join(HEADERS.values()))


def filled_rows(rows: Sequence[Row], origin: str, fewest: int = 1) -> list[int]:
    """Return the positions of the rows that hold anything."""
    filled = [position for position, row in enumerate(rows) if any(map(str.strip, row))]
    if len(filled) < fewest:
        raise DataError(f"{origin} is cut short: it ends before its table. Copy it again.")
    return filled


def header_row(rows: Sequence[Row], origin: str) -> tuple[int, list[str]]:
    """Return the position and the names of a format's header, below any comments and titles."""
    uncommented = [[] if row and row[0].lstrip()[:1] == "#" else row for row in rows]
    first = filled_rows(uncommented, origin)[:_MAX_TITLES]
    known = [row for row in first if _HEADER.match("\t".join(names_in(rows[row])))]
    position = next(iter(known or (r for r in first if len(names_in(rows[r])) > 2)), first[0])
    return position, names_in(rows[position])


def key(name: str) -> str:
    """Return a column's name without case and punctuation, which R and others change."""
    return re.sub(r"[\W_]", "", name).lower()


def names_in(row: Row) -> list[str]:
    """Return a header's names, without the empty cells at its end."""
    names = [cell.strip() for cell in row]
    while names and not names[-1]:
        names.pop()
    return names


def matrix_head(start: int, names: list[str], first_sample: int, origin: str) -> Head:
    """Describe a table whose columns between the first and the samples' describe the features."""
    described = names[1:first_sample]
    note = f"{origin}: left out {examples(described, 12)}, which describe features."
    verbatim = list(range(min(first_sample, len(names))))
    return Head(start, len(names), names, [note] * bool(described), verbatim)


def by_features(grid: Grid, first_sample: int = 1) -> Grid:
    """Name the rows by the first column, and keep the samples' columns."""
    names = grid.column_text(0)
    grid = replace(grid, ids=names).without_columns(range(min(first_sample, grid.values.shape[1])))
    return grid.only_rows(names != "")


def by_genes(grid: Grid, first_sample: int = 1) -> Grid:
    """Do `by_features` where the rows are genes, proteins or lesions, so that none is a total."""
    grid = by_features(grid, first_sample)
    assert grid.ids is not None
    return without_summary_rows(grid, names_summaries(grid.ids))


def samples_in_columns(grid: Grid) -> Contents:
    """Return the contents of a file that holds this one matrix."""
    return Contents([grid], transpose=True)
