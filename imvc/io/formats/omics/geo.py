"""Read a GEO series matrix: the table between its lines of metadata."""

from collections.abc import Sequence
from pathlib import Path

from imvc.core.errors import DataError
from imvc.io.contents import Contents
from imvc.io.formats.omics import matrices
from imvc.io.formats.text import read_table
from imvc.io.options import ReadOptions
from imvc.io.tables.headers import Head, Row


def read_series_matrix(path: Path, options: ReadOptions) -> Contents:
    """Read the values, by probe and by sample accession."""
    marks: set[str] = set()

    def is_outside(line: str) -> bool:
        start = line[:40].lstrip('" ')
        marks.update(m for m in ("begin", "end") if start.startswith(f"!series_matrix_table_{m}"))
        return start[:1] == "!" or "begin" not in marks

    def find_head(rows: Sequence[Row], origin: str) -> Head:
        position, names = matrices.header_row(rows, origin)
        return matrices.matrix_head(position + 1, names, 1, origin)

    grid = matrices.by_features(read_table(path, options, find_head, is_outside))
    if "end" not in marks:
        raise DataError(f"{path} is cut short: its table has no end mark. Download it again.")
    if not len(grid.values):
        raise DataError(
            f"{path} describes samples but holds no values, as is usual for sequencing. Use the "
            "series' supplementary table of counts."
        )
    return matrices.samples_in_columns(grid)
