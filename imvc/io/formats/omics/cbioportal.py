"""Read the clinical tables and the matrices of a cBioPortal study."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from imvc.core.errors import examples
from imvc.inputs.categories import FEW_LEVELS
from imvc.io.contents import Contents
from imvc.io.formats.omics import matrices
from imvc.io.formats.text import read_table
from imvc.io.options import ReadOptions
from imvc.io.tables.headers import Head, Row

_TYPES = {"STRING", "NUMBER", "BOOLEAN"}
_ID_COLUMNS = ("PATIENT_ID", "SAMPLE_ID")
_FEATURE_COLUMNS = {
    *("Hugo_Symbol", "Entrez_Gene_Id", "Cytoband", "Composite.Element.REF", "ENTITY_STABLE_ID"),
    *("NAME", "DESCRIPTION", "URL", "TRANSCRIPT_ID", "GENE_SYMBOL", "PHOSPHOSITE", "geneset_id"),
}


def read_clinical(path: Path, options: ReadOptions) -> Contents:
    """Read a table of patients or samples. Codes that it declares as text are categories."""
    declared: list[str] = []

    def find_head(rows: Sequence[Row], origin: str) -> Head:
        position, names = matrices.header_row(rows, origin)
        for row in rows[:position]:
            types = [cell.lstrip("#") for cell in matrices.names_in(row)]
            if len(types) == len(names) and set(types) <= _TYPES:
                declared.extend(n for n, t in zip(names, types, strict=True) if t == "STRING")
        as_typed = {*_ID_COLUMNS, options.id_column, *options.categorical, *declared}
        verbatim = [column for column, name in enumerate(names) if name in as_typed]
        return Head(position + 1, len(names), names, [], verbatim)

    grid = read_table(path, options, find_head)
    codes = {
        grid.column_name(column)
        for column in grid.positions(set(declared).difference(_ID_COLUMNS))
        if 0 < 2 * len(set(grid.texts[column])) <= min(2 * FEW_LEVELS, len(grid.values))
    }
    return Contents([replace(grid, categorical=frozenset(codes))], transpose=False)


def read_matrix(path: Path, options: ReadOptions) -> Contents:
    """Read genes or other entities by samples. A gene without a symbol goes by its Entrez ID."""

    def find_head(rows: Sequence[Row], origin: str) -> Head:
        position, names = matrices.header_row(rows, origin)
        verbatim = [column for column, name in enumerate(names[:8]) if name in _FEATURE_COLUMNS]
        return Head(position + 1, len(names), names, [], verbatim)

    grid = read_table(path, options, find_head)
    names = grid.column_text(0)
    for column in grid.positions(["Entrez_Gene_Id"]):
        names = np.where(np.isin(names, ["", "NA"]), grid.column_text(column), names)
    described = [column for column in grid.positions(_FEATURE_COLUMNS) if column]
    if described:
        listed = examples(map(grid.column_name, described), 8)
        grid = grid.noting(f"left out {listed}, which describe features.")
    grid = replace(grid, texts={**grid.texts, 0: names}, has_index=True)
    return matrices.samples_in_columns(grid.without_columns(described))
