"""Read masks: samples x views, true where a view is observed."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from imvc.core.data import Views
from imvc.core.errors import DataError, ParameterError, examples
from imvc.inputs.categories import encode
from imvc.inputs.cells import text_array
from imvc.inputs.frames import to_grid
from imvc.inputs.ids import align
from imvc.io.files import find_reader, read_file, reading
from imvc.io.formats.arrays import load_npy, load_variables
from imvc.io.formats.variables import as_folds, mask_of_absent, take_absent, take_masks
from imvc.io.labels import with_ids
from imvc.io.options import ReadOptions
from imvc.numerics.types import Array


def read_mask(path: str | PathLike[str], views: Views, fold: int | None = None) -> Array:
    """Return one mask from a file. `fold` counts from 1."""
    return pick_fold(read_masks(path, views), fold, path)


def read_masks(path: str | PathLike[str], views: Views) -> Array:
    """Return every fold in a file, as (n_folds, n_samples, n_views) in the order of `views`."""
    return read_folds(Path(path), views.sample_ids, views.names)


def pick_fold(folds: Array, fold: int | None, origin: Any) -> Array:
    """Return the mask numbered `fold`, from 1; by default the first."""
    if fold is not None and fold not in range(1, len(folds) + 1):
        raise ParameterError(f"{origin} holds masks 1 to {len(folds)}; there is no fold {fold!r}.")
    return folds[int(fold or 1) - 1]


def read_folds(path: Path, sample_ids: Array, names: Sequence[str]) -> Array:
    """Return every fold in a file. A table is matched by ID and view name, an array by position."""
    form, shape = find_reader(path)[0].name, (len(sample_ids), len(names))
    if form in ("npy", "npz", "matlab"):
        with reading(path, form):
            variables = {"mask": load_npy(path)} if form == "npy" else load_variables(path)
            only = next(iter(variables.values())) if len(variables) == 1 else None
            if absent := take_absent(variables):
                return mask_of_absent(path, absent, shape)
            folds = take_masks(variables) if only is None else as_folds(only)
        if folds is None:
            raise DataError(f"{path} holds no variable named mask, masks or folds. Rename one.")
    else:
        folds = _from_table(path, sample_ids, names)[None]
    # MATLAB stacks folds last, and some store a mask as views x samples.
    for axes in ((0, 1, 2), (0, 2, 1), (2, 0, 1)):
        if folds.transpose(axes).shape[1:] == shape and folds.size:
            folds = folds.transpose(axes)
            break
    else:
        raise DataError(
            f"{path} is {folds.shape[1]:,} x {folds.shape[2]:,}, and a mask for these files is "
            f"{shape[0]:,} samples x {shape[1]:,} views. Use the mask that was made for them."
        )
    if not np.isin(folds, (0, 1)).all():
        raise DataError(f"{path} is not a mask: it must hold only 1 (observed) and 0 (hidden).")
    return folds.astype(bool)


def _from_table(path: Path, sample_ids: Array, names: Sequence[str]) -> Array:
    grid = to_grid("", read_file(path, ReadOptions()).tables[0])
    table = encode(with_ids(grid, ReadOptions(), has_ids=grid.values.shape[1] == len(names) + 1))
    values, columns = table.values, [] if table.feature_names is None else list(table.feature_names)
    if set(names) <= set(columns):
        values = values[:, [columns.index(name) for name in names]]
    elif set(names) & set(columns):
        raise DataError(
            f"{path} has no column for the view {examples(set(names) - set(columns))}. "
            "Name its columns like the views."
        )
    if table.ids is None:
        return values
    row = {sample: position for position, sample in enumerate(align([table])[0])}
    wanted = text_array(sample_ids)
    if absent := [sample for sample in wanted if sample not in row]:
        raise DataError(f"{path} has no row for the samples {examples(absent)}. Add them.")
    return values[[row[sample] for sample in wanted]]
