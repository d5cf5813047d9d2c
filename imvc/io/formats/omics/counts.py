"""Read the counts of reads that featureCounts and STAR write."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path, PureWindowsPath

import numpy as np

from imvc.core.errors import DataError, examples
from imvc.inputs.grid import Grid
from imvc.io.contents import Contents
from imvc.io.files import files_in
from imvc.io.formats import STAR_FILES
from imvc.io.formats.omics import matrices
from imvc.io.formats.text import read_table
from imvc.io.options import ReadOptions
from imvc.io.tables.headers import Head, Row, find_head, is_comment

_ALIGNMENT = re.compile(
    r"(Aligned[.\w]*|accepted_hits)?([._-](sort(ed)?|dedup|markdup|rmdup))*"
    r"\.(bam|sam|cram)$",
    re.I,
)
_STRANDS = ["unstranded", "stranded_first", "stranded_second"]


def read_feature_counts(path: Path, options: ReadOptions) -> Contents:
    """Read the counts, and name each sample by its alignment file."""
    first_sample = 6

    def head_of(rows: Sequence[Row], origin: str) -> Head:
        nonlocal first_sample
        position, names = matrices.header_row(rows, origin)
        # Further attributes of the genes may stand between Length and the files.
        first_sample = next((c for c, name in enumerate(names) if _ALIGNMENT.search(name)), 6)
        head = matrices.matrix_head(position + 1, names, first_sample, origin)
        files = list(filter(_ALIGNMENT.search, names))
        if (samples := _sample_names(files)) != files:
            head.notes.append(
                f"{origin}: samples are named without their files' folder and ending."
            )
        short = dict(zip(files, samples, strict=True))
        return replace(head, names=[short.get(name, name) for name in names])

    grid = read_table(path, options, head_of)
    return matrices.samples_in_columns(matrices.by_genes(grid, first_sample))


def _sample_names(files: Sequence[str], ending: re.Pattern[str] = _ALIGNMENT) -> list[str]:
    """Return the last part of the paths that tells them all apart, without the ending."""
    parts = [PureWindowsPath(ending.sub("", file)).parts for file in files]  # Takes / and \.
    for level in range(1, min(map(len, parts), default=0) + 1):
        names = [each[-level].rstrip("._-") for each in parts]
        if len(set(names)) == len(names):
            return names
    return list(files)


def read_star(path: Path, options: ReadOptions) -> Contents:
    """Read a matrix of STAR's counts, or a folder that holds a file of them for each sample."""
    if path.is_file():
        grid = read_table(path, options, partial(_star_head, options=options))
        if grid.feature_names is None or _STRANDS[0] in grid.feature_names:
            raise DataError(
                f"{path} holds STAR's counts of a single sample. Name the folder that holds the "
                "files of all samples, which is read as one view."
            )
        return matrices.samples_in_columns(grid)
    ending = re.compile(STAR_FILES)
    files = sorted(each for each in files_in(path) if ending.search(each.name))
    columns = [_one_sample(file, options) for file in files]
    genes = columns[0].column_text(0)
    for file, column in zip(files, columns, strict=True):
        if not np.array_equal(column.column_text(0), genes):
            raise DataError(
                f"{file} and {files[0]} list other genes. Count against one annotation."
            )
    names = _sample_names([str(file.relative_to(path)) for file in files], ending)
    values = np.column_stack([column.column_numbers(1)[0] for column in columns])
    grid = Grid("", values, genes, np.array(names, dtype=object), origin=str(path))
    if not options.select:
        grid = grid.noting(f"read the counts {_STRANDS[0]!r}; `select=...` picks a strand.")
    return matrices.samples_in_columns(grid.only_rows(genes != ""))


def _star_head(rows: Sequence[Row], origin: str, options: ReadOptions) -> Head:
    """Of the rows above the summaries, the header is the one with the most different cells."""
    above = takewhile(lambda row: matrices.names_in(row[:1]) != ["N_unmapped"], rows)
    variety = [len(set(row)) * (not is_comment(row)) for row in above]
    top = int(np.argmax(variety or [0]))
    return find_head([[]] * top + list(rows[top:]), origin, options)


def _one_sample(path: Path, options: ReadOptions) -> Grid:
    """Return the genes and one column, from STAR's own file or from the GDC's, which has names."""
    wanted = options.select or _STRANDS[:1]

    def head_of(rows: Sequence[Row], origin: str) -> Head:
        start, names = matrices.header_row(rows, origin)
        start, names = (start + 1, names) if _STRANDS[0] in names else (start, ["", *_STRANDS])
        if len(wanted) > 1 or wanted[0] not in names[1:]:
            raise DataError(f"{origin} holds {examples(names[1:], 9)}. Name one with `select=...`.")
        return Head(start, len(names), ["", wanted[0]], [], [0], [0, names.index(wanted[0])])

    return read_table(path, options, head_of)
