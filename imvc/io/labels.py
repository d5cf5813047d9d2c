"""Read a label for each sample."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from imvc.core.errors import DataError, examples, suggest
from imvc.inputs.cells import MISSING, text_array
from imvc.inputs.frames import to_grid
from imvc.inputs.grid import Grid
from imvc.inputs.id_columns import Clue
from imvc.inputs.ids import align
from imvc.io.contents import names_labels
from imvc.io.files import find_reader, read_file, reading
from imvc.io.formats.arrays import load_npy, load_variables
from imvc.io.formats.variables import take_ids, take_labels
from imvc.io.options import ReadOptions
from imvc.io.results.writers import unescape
from imvc.io.tables.draft import Draft
from imvc.io.tables.layout import settle, without_empty_columns


def read_labels(
    path: str | PathLike[str], column: str | None = None, **options: Any
) -> dict[str, str]:
    """Return each sample's label by its ID, both as text. Unlabelled samples are left out.

    Without IDs in the file, samples go by their positions from 0. `column` names the column or
    variable of labels, where there are several. `options` are the fields of `ReadOptions`.
    """
    path = Path(path)
    form = find_reader(path)[0].name
    if form in ("matlab", "npz"):
        with reading(path, form):
            variables = load_variables(path)
        only = next(iter(variables)) if len(variables) == 1 else None
        if (name := column or only) is not None:
            variables = {"labels": variables.get(name)} | _without(variables, name)
        labels, ids = take_labels(variables), take_ids(variables)
        if labels is None:
            raise DataError(f"{path} holds no labels under {column or 'a usual name'!r}.")
        return labels_in(Grid("", np.zeros((len(labels), 1)), ids, texts={0: text_array(labels)}))
    if form == "npy":
        with reading(path, form):
            cells = load_npy(path)
        if cells.size != max(cells.shape, default=0):
            raise DataError(f"{path} must hold one label for each sample; it is {cells.shape}.")
        return labels_in(Grid("", np.zeros((cells.size, 1)), texts={0: text_array(cells.ravel())}))
    contents = read_file(path, ReadOptions().updated(options))
    if isinstance(contents.labels, dict) and column is None:
        return contents.labels
    return labels_in(to_grid("", contents.tables[0]), column, ReadOptions().updated(options))


def _without(variables: dict[str, Any], chosen: str) -> dict[str, Any]:
    return {n: v for n, v in variables.items() if n != chosen and not names_labels(n)}


def labels_in(
    grid: Grid, column: str | None = None, options: ReadOptions | None = None
) -> dict[str, str]:
    """Return the labels in a table of IDs and labels."""
    if grid.ids is None:
        grid = with_ids(grid, options or ReadOptions(), has_ids=grid.values.shape[1] > 1)
    names = [grid.column_name(each) for each in range(grid.values.shape[1])]
    usual = [name for name in names if name.lower() == "cluster" or names_labels(name)]
    fitting = [column] if column else names if len(names) == 1 else usual
    if len(fitting) != 1 or fitting[0] not in names:
        raise DataError(
            f"{grid.label} has the columns {examples(names, 12)}. Name the one that holds the "
            f"labels with `column=...`.{suggest(column, names) if column else ''}"
        )
    labels = unescape(grid.column_text(names.index(fitting[0])))
    blanks = frozenset(MISSING)
    pairs = zip(text_array(align([grid])[0]), labels, strict=True)
    if not (found := {sample: label for sample, label in pairs if label not in blanks}):
        raise DataError(f"{grid.label} holds no labels. Give it a row for each sample.")
    return found


def with_ids(grid: Grid, options: ReadOptions, has_ids: bool) -> Grid:
    """Set a lone table's IDs apart: the column that looks like them, or else the first."""
    grid = without_empty_columns(grid)
    found = Draft(grid, options, True, False).candidates
    is_clear = bool(found) and found[0].clue >= Clue.COUNTER
    if options.ids is None and not (is_clear and has_ids):
        options = options.updated({"ids": has_ids and grid.values.shape[1] > 1})
    return settle([Draft(grid, options, True, False)])[0]
