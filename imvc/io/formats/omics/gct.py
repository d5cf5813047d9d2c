"""Read GCT 1.2 and 1.3, whose second line counts the rows, columns and annotations."""

from collections.abc import Sequence
from pathlib import Path

from imvc.core.errors import DataError, examples
from imvc.io.contents import Contents
from imvc.io.formats.omics import matrices
from imvc.io.formats.text import read_table
from imvc.io.options import ReadOptions
from imvc.io.tables.headers import Head, Row


def read_gct(path: Path, options: ReadOptions) -> Contents:
    """Read the matrix, without the annotations of its rows and columns."""
    stated: list[int] = []

    def find_head(rows: Sequence[Row], origin: str) -> Head | None:
        filled = matrices.filled_rows(rows, origin, 3)
        version, counts, names = (matrices.names_in(rows[row]) for row in filled[:3])
        if version not in (["#1.2"], ["#1.3"]) or not all(map(str.isdecimal, counts)):
            raise DataError(
                f"{origin} is not a GCT file, which begins with #1.2 or #1.3 and a line of counts. "
                "If it is a plain table, end its name in .tsv."
            )
        about_rows, about_columns = map(int, counts[2:4] or (int(version == ["#1.2"]), 0))
        stated[:] = int(counts[0]), int(counts[1]), 1 + about_rows
        if len(filled) <= 3 + about_columns:
            return None
        head = matrices.matrix_head(filled[2 + about_columns] + 1, names, 1 + about_rows, origin)
        if above := [rows[row][0] for row in filled[3 : 3 + about_columns]]:
            head.notes.append(f"{origin}: left out {examples(above, 12)}, which annotate samples.")
        return head

    grid = matrices.by_features(read_table(path, options, find_head), stated[2])
    if list(grid.values.shape) != stated[:2]:
        raise DataError(
            f"{path} says that it is {stated[0]:,} x {stated[1]:,}, and holds "
            f"{grid.values.shape[0]:,} x {grid.values.shape[1]:,}. If it is cut short, copy it "
            "again; if it was edited, correct its second line."
        )
    return matrices.samples_in_columns(grid)
