"""Read AnnData and MuData files: the matrices that are asked for, and their names."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from anndata.io import read_elem

from imvc.core.memory import require_memory
from imvc.inputs.annotated import Loaded, Modality, feature_types, pick
from imvc.inputs.cells import text_array
from imvc.io.contents import Contents
from imvc.io.options import ReadOptions
from imvc.numerics.types import Array


def read_annotated(path: Path, options: ReadOptions) -> Contents:
    """Read an ``.h5ad`` file, or the modalities of an ``.h5mu`` file."""
    with h5py.File(path, "r") as file:
        if "mod" in file:
            groups = file["mod"]
            order = [name for name in groups.attrs.get("mod-order", ()) if name in groups]
            modalities = [
                _modality(name, groups[name], f"{path}, modality {name!r}")
                for name in dict.fromkeys([*order, *groups])
            ]
        else:
            modalities = [_modality("", file, str(path))]
        grids = pick(modalities, options.select, str(path), file.attrs.get("axis", 0))
    return Contents(list(grids), transpose=False)


def _modality(name: str, group: Any, origin: str) -> Modality:
    def load(key: str, features: str | None) -> Loaded:
        node = group[key]
        arrays = node.values() if isinstance(node, h5py.Group) else [node]
        size = sum(getattr(each, "nbytes", 0) for each in arrays)
        require_memory(size, origin, "Save fewer features in it.")
        values = read_elem(node)
        if hasattr(values, "check_format"):
            values.check_format(full_check=True)
        if features is None:
            return values, None, None
        return values, _index(group[features]), _types(group[features])

    parts: dict[str, Callable[[], Loaded]] = {}
    for part, key, features in (("X", "X", "var"), ("raw", "raw/X", "raw/var")):
        if key in group and getattr(group[key], "shape", ()) is not None:
            parts[part] = partial(load, key, features)
    for folder, columns in (("layers", "var"), ("obsm", None)):
        keys = group[folder] if isinstance(group.get(folder), h5py.Group) else ()
        parts |= {f"{folder}/{key}": partial(load, f"{folder}/{key}", columns) for key in keys}
    return Modality(name, origin, _index(group["obs"]), parts, _types(group["var"]))


def _index(frame: Any) -> Array:
    if isinstance(frame, h5py.Dataset):  # Before anndata 0.7, a table was one array of records.
        return text_array(np.char.decode(frame["index"].astype(bytes)))
    return np.asarray(read_elem(frame[frame.attrs["_index"]]), dtype=object)


def _types(frame: Any) -> Array | None:
    def column(name: str) -> Any:
        if not isinstance(frame, h5py.Group) or name not in frame:
            return None
        levels = frame.get(f"__categories/{name}")  # As anndata 0.7 stored them.
        return read_elem(frame[name]) if levels is None else levels.asstr()[()][frame[name][()]]

    return feature_types(column)


def read_obs(path: Path) -> list[Any]:
    """Return the ``obs`` tables of an ``.h5ad`` file, or of an ``.h5mu`` and its modalities."""
    with h5py.File(path, "r") as file:
        return [read_elem(group["obs"]) for group in (file, *file.get("mod", {}).values())]
