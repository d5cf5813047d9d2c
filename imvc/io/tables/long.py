"""Turn a long table, with a row for each value, into a table for each view."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from imvc.core.errors import DataError
from imvc.core.memory import require_memory
from imvc.inputs.grid import Grid
from imvc.inputs.ids import names_ids
from imvc.io.options import ReadOptions
from imvc.io.results.writers import unescape
from imvc.numerics.linalg import dense
from imvc.numerics.types import Array

_ROLES = {
    **dict.fromkeys(("view", "modality", "assay"), "view"),
    **dict.fromkeys(("feature", "variable", "gene"), "feature"),
    "value": "value",
    "": "",
}


def is_long(names: Sequence[str]) -> bool:
    """Tell whether these are the columns sample, feature, value and perhaps view."""
    roles = sorted(filter(None, map(_role, names))) if len(names) <= 5 else []
    return roles in (["feature", "sample", "value"], ["feature", "sample", "value", "view"])


def _role(name: str) -> str:
    return _ROLES.get(name.lower(), "sample" if names_ids(name) else "other")


def pivot(grid: Grid, options: ReadOptions) -> list[Grid]:
    """Return a grid for each view, with samples and features in order of first appearance."""
    import pandas as pd

    columns = {_role(grid.column_name(c)): c for c in range(grid.values.shape[1])}
    keys = {role: grid.column_text(c) for role, c in columns.items() if role not in ("", "value")}
    numbers, is_word = grid.column_numbers(columns["value"])
    blanks = np.array([cells == "" for cells in keys.values()])
    is_used = ~(blanks.all(axis=0) & np.isnan(numbers) & ~is_word)
    for role, blank in zip(keys, blanks & is_used, strict=True):
        if blank.any():
            raise DataError(f"{grid.place(blank.argmax(), columns[role])} is empty. Fill it in.")
    view_codes, names = pd.factorize(keys.get("view", np.full(len(numbers), "", dtype=object)))
    grids = []
    for code in np.unique(view_codes[is_used]):
        entries = np.flatnonzero((view_codes == code) & is_used)
        rows, ids = pd.factorize(keys["sample"][entries])
        cols, features = pd.factorize(keys["feature"][entries])
        if (again := pd.Index(rows * len(features) + cols).duplicated()).any():
            entry = again.argmax()
            raise DataError(
                f"{grid.place(entries[entry], columns['value'])}: sample {ids[rows[entry]]!r} "
                f"already has a value for {features[cols[entry]]!r}. Keep one of the two."
            )
        origin = f"{grid.label}, view {names[code]!r}" if names[code] else grid.label
        texts: dict[int, Array] = {}
        for entry in np.flatnonzero(is_word[entries]).tolist():
            if (column := int(cols[entry])) not in texts:
                texts[column] = np.full(len(ids), None)
            texts[column][rows[entry]] = grid.texts[columns["value"]][entries[entry]]
        shape = (len(ids), len(features))
        values, notes = _matrix(numbers[entries], rows, cols, shape, options.absent, origin)
        values = dense(values) if texts else values
        view = Grid(names[code], values, unescape(ids), unescape(features), origin=origin)
        view = replace(view, notes=notes, texts=texts, notation=grid.notation)
        grids.append(replace(view, unlisted_are_zero=sparse.issparse(values)))
    return grids


def _matrix(
    numbers: Array,
    rows: Array,
    cols: Array,
    shape: tuple[int, int],
    absent: str | None,
    origin: str,
) -> tuple[Array, tuple[str, ...]]:
    if absent == "zero":
        return sparse.csr_array((numbers, (rows, cols)), shape=shape), ()
    share = 1 - len(numbers) / (shape[0] * shape[1])
    if absent is None and share > 0.3 and not (numbers == 0).any() and not (numbers < 0).any():
        raise DataError(
            f"{origin} lists no zeros and leaves out {share:.0%} of its cells. Say whether those "
            "are zero or were not measured: `absent='zero'`, or `absent='missing'`."
        )
    require_memory(8 * shape[0] * shape[1], origin, "If absent cells are 0, use `absent='zero'`.")
    values = np.full(shape, np.nan)
    values[rows, cols] = numbers
    note = f"{origin}: unlisted cells count as missing; if they are 0, use `absent='zero'`."
    return values, (note,) if share and absent is None else ()
