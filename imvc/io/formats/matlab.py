"""Read MATLAB files: SciPy reads up to version 7, and h5py version 7.3."""

import io
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io.matlab import loadmat, matfile_version

from imvc.core.errors import DataError, missing_extra
from imvc.core.memory import require_memory
from imvc.io.contents import Contents
from imvc.io.formats.variables import interpret
from imvc.io.options import ReadOptions

MAX_DEPTH = 8
_MATRIX, _COMPRESSED = 14, 15
_TAG_PROBE = 1024


def read_matlab(path: Path, options: ReadOptions) -> Contents:
    """Read the views, labels and masks among a file's variables."""
    contents = interpret(path, load_matlab(path), options, either_way=True)
    if spare := path.stat().st_size - _length(path):
        contents.notes.append(f"{path}: left out {spare:,} bytes after its last variable.")
    return contents


def _length(path: Path) -> int:
    """Return where the last variable of a version 5 to 7 file ends, and check that all will fit."""
    size, expanded = path.stat().st_size, 0
    with path.open("rb") as file:
        if matfile_version(file)[0] != 1:
            return size
        file.seek(0)
        tag, end = struct.Struct("<II" if file.read(128).endswith(b"IM") else ">II"), 128
        while len(start := file.read(_TAG_PROBE)) >= tag.size:
            kind, length = tag.unpack_from(start)
            if kind not in (_MATRIX, _COMPRESSED):
                break
            if kind == _COMPRESSED:
                inner = zlib.decompressobj().decompress(start[tag.size :], tag.size)
                expanded += tag.unpack(inner)[1]
            end = file.seek(end + tag.size + length)
    require_memory(expanded, str(path), "Save fewer variables in it.")
    return min(end, size) if end > 128 else size


def load_matlab(path: Path) -> dict[str, Any]:
    """Return the variables by name: cells as lists, and a struct's fields as ``name.field``."""
    length = _length(path)
    with path.open("rb") as file:
        is_hdf5 = matfile_version(file)[0] == 2
        file.seek(0)
        whole = file if length == path.stat().st_size else io.BytesIO(file.read(length))
        found = {} if is_hdf5 else loadmat(whole, spmatrix=False)
    if not is_hdf5:
        return _flat({k: _plain(v, path, 0) for k, v in found.items() if not k.startswith("__")})
    try:
        import h5py
    except ImportError as error:
        raise missing_extra(f"Reading {path}, a MATLAB 7.3 file,", "hdf5") from error
    with h5py.File(path, "r") as root:
        return _flat(_from_hdf5(root, path, 0))


def _flat(variables: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in variables.items():
        is_struct = isinstance(value, dict)
        flat |= _flat(value, f"{prefix}{name}.") if is_struct else {prefix + name: value}
    return flat


def _check_depth(depth: int, path: Path) -> None:
    if depth > MAX_DEPTH:
        raise DataError(
            f"{path} nests cells or structs more than {MAX_DEPTH} deep. Save the views in one cell."
        )


def _plain(value: Any, path: Path, depth: int) -> Any:
    _check_depth(depth, path)
    if sparse.issparse(value):
        value = sparse.csc_array(value)
        value.check_format(full_check=True)
    elif value is None or type(value) is not np.ndarray:
        return None  # A MATLAB object, such as a table or a function.
    elif value.dtype.names and value.size == 1:
        return {name: _plain(value[name].item(), path, depth + 1) for name in value.dtype.names}
    elif value.dtype.names:
        return [_plain(np.asarray(each), path, depth + 1) for each in value.ravel(order="F")]
    elif value.dtype == object:
        return [_plain(each, path, depth + 1) for each in value.ravel(order="F")]
    return value


def _from_hdf5(node: Any, path: Path, depth: int) -> Any:
    import h5py

    _check_depth(depth, path)
    if "MATLAB_sparse" in node.attrs:
        parts = [node[key][()] if key in node else np.zeros(0, int) for key in ("data", "ir", "jc")]
        shape = (int(node.attrs["MATLAB_sparse"]), len(parts[2]) - 1)
        indices = [part.astype(np.int64) for part in parts[1:]]
        return _plain(sparse.csc_array((parts[0], *indices), shape=shape), path, depth)
    if isinstance(node, h5py.Group):
        own = (name for name in node if isinstance(node.get(name, getlink=True), h5py.HardLink))
        return {name: _from_hdf5(node[name], path, depth + 1) for name in own if name[0] != "#"}
    if node.attrs.get("MATLAB_empty") or "MATLAB_object_decode" in node.attrs or node.external:
        return None
    require_memory(node.nbytes, str(path), "Save fewer variables in it.")
    if h5py.check_ref_dtype(node.dtype):
        return [_from_hdf5(node.file[each], path, depth + 1) for each in node[()].ravel()]
    values = np.asarray(node[()]).T
    if node.attrs.get("MATLAB_class") in (b"char", "char"):
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in values])
    return values
