"""Read AnnData and MuData files: each modality's matrix and names, and nothing else."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from anndata.io import read_elem

from imvc.core.errors import DataError
from imvc.core.memory import require_memory
from imvc.inputs.cells import text_array
from imvc.inputs.table import Table
from imvc.io.contents import Contents, selected
from imvc.io.options import ReadOptions


def read_annotated(path: Path, options: ReadOptions) -> Contents:
    """Read ``X`` of an ``.h5ad`` file, or of each modality of an ``.h5mu`` file."""
    with h5py.File(path, "r") as file:
        if "mod" not in file:
            return Contents([_table("", file, str(path))], oriented=True)
        modalities = file["mod"]
        order = [name for name in modalities.attrs.get("mod-order", ()) if name in modalities]
        names = selected(path, dict.fromkeys([*order, *modalities]), options.select)
        tables = [_table(n, modalities[n], f"{path}, modality {n!r}") for n in names]
    return Contents(tables, oriented=True)


def _table(name: str, group: Any, origin: str) -> Table:
    if "X" not in group:
        raise DataError(f"{origin} has no matrix X. Save the layer to cluster as X.")
    matrix = group["X"]
    parts = matrix.values() if isinstance(matrix, h5py.Group) else [matrix]
    require_memory(sum(part.nbytes for part in parts), origin, "Save fewer features in it.")
    values = read_elem(matrix)
    if hasattr(values, "check_format"):
        values.check_format(full_check=True)
    return Table(name, values, _index(group["obs"]), _index(group["var"]), origin=origin)


def _index(frame: Any) -> Any:
    if isinstance(frame, h5py.Dataset):  # Before anndata 0.7, a table was one array of records.
        return text_array(np.char.decode(frame["index"].astype(bytes)))
    return np.asarray(read_elem(frame[frame.attrs["_index"]]), dtype=object)
