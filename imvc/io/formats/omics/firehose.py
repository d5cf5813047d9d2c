"""Read the Broad Institute's Firehose matrices, and the output of GISTIC."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from imvc.core.errors import DataError, examples
from imvc.inputs.cells import MISSING, looks_numeric
from imvc.io.contents import Contents
from imvc.io.formats.omics import matrices
from imvc.io.formats.text import read_table
from imvc.io.options import ReadOptions
from imvc.io.tables.headers import Head, Row

_GISTIC_COLUMNS = {"genesymbol", "locusid", "geneid", "cytoband", "chromosomearm"}
_LAST_ABOUT_LESIONS = "amplitudethreshold"
_CALLS, _COPY_NUMBERS = "calls", "CN values"


def read_firehose(path: Path, options: ReadOptions) -> Contents:
    """Read a matrix whose second row names a quantity, or several, for each sample."""

    def find_head(rows: Sequence[Row], origin: str) -> Head:
        first, names = matrices.header_row(rows, origin)
        second = first + 1 + matrices.filled_rows(rows[first + 1 :], origin)[0]
        below = matrices.names_in(rows[second])[1:]
        if any(looks_numeric(cell) or cell in MISSING for cell in below):
            return matrices.matrix_head(first + 1, names, 1, origin)
        quantities = list(dict.fromkeys(below))
        if len(set(names)) == len(names):
            return matrices.matrix_head(second + 1, names, 1, origin)
        chosen, notes = _one_of(quantities, options, origin)
        kept = [0, *(column for column, cell in enumerate(below, 1) if cell == chosen)]
        return Head(second + 1, len(names), [names[c] for c in kept], notes, [0], kept)

    return matrices.samples_in_columns(matrices.by_genes(read_table(path, options, find_head)))


def read_gistic(path: Path, options: ReadOptions) -> Contents:
    """Read values by gene, by arm or by lesion."""

    def find_head(rows: Sequence[Row], origin: str) -> Head:
        position, names = matrices.header_row(rows, origin)
        return matrices.matrix_head(position + 1, names, _first_sample(names), origin)

    grid = read_table(path, options, find_head)
    names = list(map(grid.column_name, range(min(grid.values.shape[1], 12))))
    if _LAST_ABOUT_LESIONS in map(matrices.key, names):
        # Each lesion is listed twice: as 0, 1 or 2, and as the change in copy number.
        chosen, notes = _one_of([_CALLS, _COPY_NUMBERS], options, grid.label)
        keys, ending = map(matrices.key, grid.column_text(0)), matrices.key(_COPY_NUMBERS)
        is_value = np.array([key.endswith(ending) for key in keys], bool)
        grid = grid.only_rows(is_value == (chosen == _COPY_NUMBERS))
        grid = replace(grid, notes=(*grid.notes, *notes))
    return matrices.samples_in_columns(matrices.by_genes(grid, _first_sample(names)))


def _first_sample(names: list[str]) -> int:
    names = list(map(matrices.key, names[:12]))
    if _LAST_ABOUT_LESIONS in names:
        return names.index(_LAST_ABOUT_LESIONS) + 1
    return sum(name in _GISTIC_COLUMNS for name in names[:3])


def _one_of(quantities: list[str], options: ReadOptions, origin: str) -> tuple[str, list[str]]:
    """Return the quantity to read, by default the first, and a note on the others."""
    listed = examples(quantities, 8)
    if not options.select:
        return quantities[0], [
            f"{origin} holds {listed}. Read the first; `select=...` picks another."
        ]
    if len(options.select) > 1 or options.select[0] not in quantities:
        raise DataError(f"{origin} holds {listed}. Name one of them with `select=...`.")
    return options.select[0], []
