"""Read NumPy and SciPy files. Nothing is ever unpickled."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from imvc.core.errors import DataError
from imvc.core.memory import require_memory
from imvc.inputs.table import Table
from imvc.io.contents import Contents
from imvc.io.formats.variables import interpret
from imvc.io.options import ReadOptions

_ADVICE = "If it should be smaller than that, it is damaged."


def read_npy(path: Path, options: ReadOptions) -> list[Table]:
    """Read one view."""
    return [Table("", load_npy(path))]


def read_npz(path: Path, options: ReadOptions) -> Contents | list[Table]:
    """Read named arrays, or the sparse matrix that ``scipy.sparse.save_npz`` wrote."""
    arrays = load_npz(path)
    if {"format", "shape", "data"} <= arrays.keys():
        return [Table("", _checked(sparse.load_npz(path), path))]
    return interpret(path, arrays, options)


def load_variables(path: Path) -> dict[str, Any]:
    """Return the named arrays of a ``.npz`` or ``.mat`` file."""
    if path.suffix.lower() == ".npz":
        return load_npz(path)
    from imvc.io.formats.matlab import load_matlab

    return load_matlab(path)


def load_npy(path: Path) -> Any:
    """Return the array in a ``.npy`` file."""
    with path.open("rb") as file:
        return _read_array(file, str(path))


def load_npz(path: Path) -> dict[str, Any]:
    """Return the arrays in a ``.npz`` file by name."""
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        require_memory(sum(each.file_size for each in archive.infolist()), str(path), _ADVICE)
        for member in archive.namelist():
            name = member.removesuffix(".npy")
            with archive.open(member) as file:
                arrays[name] = _read_array(file, f"{path}, array {name!r}")
    return arrays


def _read_array(file: Any, origin: str) -> Any:
    try:
        return np.lib.format.read_array(file, allow_pickle=False)
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise DataError(
            f"{origin} holds pickled Python objects, which could run code, so imvc does not load "
            "it. Save numbers as a plain array, and text with .astype(str)."
        ) from error


def _checked(matrix: Any, path: Path) -> Any:
    if sparse.issparse(matrix):
        require_memory(8 * max(matrix.shape), str(path), _ADVICE)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix
