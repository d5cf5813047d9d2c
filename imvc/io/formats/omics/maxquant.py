"""Read MaxQuant's proteinGroups.txt."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from imvc.core.errors import DataError
from imvc.inputs.sentinels import blanked
from imvc.io.contents import Contents
from imvc.io.formats.omics import matrices
from imvc.io.formats.text import read_table
from imvc.io.options import ReadOptions
from imvc.io.tables.headers import Head, Row

_QUANTITIES = ("LFQ intensity ", "Reporter intensity corrected ", "Intensity ")
_FLAGS = ("Reverse", "Potential contaminant", "Contaminant", "Only identified by site")


def read_protein_groups(path: Path, options: ReadOptions) -> Contents:
    """Read one intensity for each sample, without decoys and contaminants. Zero is not measured."""
    flags: list[int] = []

    def find_head(rows: Sequence[Row], origin: str) -> Head:
        position, names = matrices.header_row(rows, origin)
        flags[:] = (column for column, name in enumerate(names) if name in _FLAGS)
        samples, notes = _intensities(names, options.columns, origin)
        kept = [0, *flags, *samples]
        shown = [samples.get(column, names[column]) for column in kept]
        return Head(position + 1, len(names), shown, notes, list(range(1 + len(flags))), kept)

    grid = read_table(path, options, find_head)
    is_flagged = np.array([name[:5] in ("REV__", "CON__") for name in grid.column_text(0)], bool)
    for column in range(1, 1 + len(flags)):
        is_flagged |= grid.column_text(column) == "+"
    grid = matrices.by_genes(grid.only_rows(~is_flagged), 1 + len(flags))
    grid = grid.noting(
        f"left out the decoys, contaminants and proteins known by a site only: "
        f"{is_flagged.sum():,}. An intensity of 0 counts as missing."
    )
    return matrices.samples_in_columns(replace(grid, values=blanked(grid.values, ["0"])))


def _intensities(
    names: list[str], pattern: str | None, origin: str
) -> tuple[dict[int, str], list[str]]:
    """Return the samples' columns with their names, and a note on the choice."""
    if pattern and (found := {c: n for c, n in enumerate(names) if c and re.search(pattern, n)}):
        return found, []
    for start in _QUANTITIES:
        if found := {c: n.removeprefix(start) for c, n in enumerate(names) if n.startswith(start)}:
            return found, [f"{origin}: read the columns '{start}...'; `columns=...` picks others."]
    raise DataError(
        f"{origin} has no intensities of single samples. Pick the columns to read, as in "
        "`columns='iBAQ (.*)'`."
    )
